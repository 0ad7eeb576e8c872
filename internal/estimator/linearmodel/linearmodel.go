// Package linearmodel answers the queries of linear models, whose scores are an [ops.Affine] of a row.
package linearmodel

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Scores returns the outputs of an affine map for each row of x, in host memory.
func Scores(ctx context.Context, method string, x *data.Matrix, a ops.Affine) (outputs []float64, err error) {
	shape := matrix.Of(x).Shape()
	work := dispatch.Projection(shape.Rows, shape.Cols, len(a.Bias))
	if shape.Sparse {
		work = transformer.MapWork(shape, len(a.Bias), shape.Cols).Plus(dispatch.Work{TransferBytes: 8 * float64(len(a.Coef))})
	}
	_, err = backend.Run(ctx, backend.Local(method, x, work), backend.Matrix(), func(m ops.Matrix) (err error) {
		outputs, err = m.Project(a)
		return err
	})
	return outputs, err
}

// ScoreMatrix is a whole query whose result is [Scores], with a column for each output.
func ScoreMatrix(ctx context.Context, method string, takes query.Input, x mat.Matrix, a ops.Affine) (*mat.Dense, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		scores, err := Scores(ctx, method, input, a)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, len(a.Bias), scores), nil
	})
}

// ScoresOfRow fills scores for one row, from the output numbered first, with no allocation.
func ScoresOfRow[T matrix.Float](method string, a *ops.Affine, scores []float64, first int, x []T) error {
	end := first + len(scores)
	simd.Affine(scores, x, a.Origin, a.Coef[first*len(x):end*len(x)], a.Bias[first:end])
	if !valid.Finite(scores...) {
		return fmt.Errorf("%s: %w", method, valid.ErrOverflow)
	}
	return nil
}

// Labels returns for each row of x the label with the greatest score, the first of those that tie. A single output is
// the score of the second label against the first.
func Labels(ctx context.Context, method string, x *data.Matrix, a ops.Affine, classes []int) ([]int, error) {
	scores, err := Scores(ctx, method, x, a)
	if err != nil {
		return nil, err
	}
	outputs := len(a.Bias)
	labels := hostmemory.Make[int](len(scores) / outputs)
	return labels, parallel.Blocks(ctx, parallel.Workers(), len(labels), 1+1<<16/outputs, func(_, start, end int) {
		for row := start; row < end; row++ {
			labels[row] = classes[bestClass(scores[row*outputs:][:outputs])]
		}
	})
}

// LabelOfRow is Labels for one row, with no allocation.
func LabelOfRow[T matrix.Float](method string, a *ops.Affine, classes []int, x []T) (int, error) {
	var buffer [32]float64
	outputs := len(a.Bias)
	scores, class, best := buffer[:min(len(buffer), outputs)], 0, math.Inf(-1)
	for first := 0; first < outputs; first += len(scores) {
		// The last block of outputs overlaps the one before, since a shorter one would be summed in another order,
		// and could differ from Labels in the last bit.
		first = min(first, outputs-len(scores))
		if err := ScoresOfRow(method, a, scores, first, x); err != nil {
			return 0, err
		}
		if k := bestClass(scores); len(scores) == 1 {
			class = k
		} else if scores[k] > best {
			class, best = first+k, scores[k]
		}
	}
	return classes[class], nil
}

func bestClass(scores []float64) (class int) {
	if len(scores) == 1 && scores[0] > 0 {
		return 1
	}
	for k, score := range scores {
		if score > scores[class] {
			class = k
		}
	}
	return class
}
