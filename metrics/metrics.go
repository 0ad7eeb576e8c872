// Package metrics scores predictions, clusterings and embeddings, as scikit-learn's functions of the
// same names do.
//
// The truth comes first. Input that leaves a score undefined is an error that matches
// [data.ErrInvalidInput]; no function returns NaN.
//
// A function with no context makes a pass or a sort on the CPU, whatever the mode, and its option is
// [data.WithWeights]. One with a context measures every pair of rows, and its option is [data.WithProgress].
// It is dispatched as an estimator's call is, and gives the same bits on the GPU as on the CPU.
package metrics

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// ErrUndefined matches the error for sound input that has no score, as when a ROC curve is asked of rows of one class.
// Such an error matches [data.ErrInvalidInput] too. Cross-validation goes on past a split that gives one.
var ErrUndefined = errors.New("the score is undefined")

type undefinedError struct{ error }

func (e undefinedError) Unwrap() []error { return []error{e.error, ErrUndefined} }

// name puts the function's name before its error.
func name(function string, err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", function, *err)
	}
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", data.ErrInvalidInput, fmt.Sprintf(format, args...))
}

// paired checks that the truth has rows and the other input as many, and returns their weights.
func paired(rows int, other string, otherRows int, opts []data.FitOption) (*ops.Weights, error) {
	given := data.Options(opts...)
	switch {
	case given.Communicator != nil:
		return nil, ranks.ErrRefused
	case rows == 0:
		return nil, fmt.Errorf("%w: yTrue has no rows", data.ErrEmpty)
	case otherRows != rows:
		return nil, &data.ShapeError{What: "number of rows in " + other, Got: otherRows, Want: rows}
	case given.Progress != nil:
		return nil, invalid("it does not report progress; leave out WithProgress")
	default:
		return ops.NewWeights(given.Weights, rows)
	}
}

func matrixOf(input string, x mat.Matrix) (*data.Matrix, error) {
	m, err := data.FromMatrix(x)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input, err)
	}
	return m, nil
}

func onHost(ctx context.Context, input string, x mat.Matrix) (matrix.Host, error) {
	m, err := matrixOf(input, x)
	if err != nil {
		return matrix.Host{}, err
	}
	return matrix.Of(m).Host(ctx)
}

func column(values []float64) matrix.Host { return matrix.HostOf(len(values), 1, 1, values) }

// weightedMean adds in short fixed blocks, so it is accurate and the same for any number of workers.
// A row of no weight is not evaluated.
func weightedMean(rows int, weights *ops.Weights, value func(row int) float64) float64 {
	const block, blocksAtOnce = 256, 128
	sums, totals := make([]float64, parallel.CeilDiv(rows, block)), make([]float64, parallel.CeilDiv(rows, block))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(sums), blocksAtOnce, func(_, first, last int) {
		for i := first; i < last; i++ {
			var sum, total float64
			for row := i * block; row < min((i+1)*block, rows); row++ {
				if w := weights.At(row); w > 0 {
					sum += float64(w * value(row))
					total += w
				}
			}
			sums[i], totals[i] = sum, total
		}
	})
	return floats.SumCompensated(sums) / floats.SumCompensated(totals)
}
