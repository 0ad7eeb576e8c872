package naivebayes

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// classifier is what every model has, and its queries.
type classifier struct {
	fitted
	classes    []int
	classCount []float64
	likelihood ops.Likelihood // derived from the saved attributes
}

// Classes returns the labels, in increasing order.
func (c *classifier) Classes() []int { return slices.Clone(c.classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (c *classifier) ClassNames() []string { return slices.Clone(query.OrZero(c.names).Classes) }

// ClassCount returns the total weight of each class's training rows.
func (c *classifier) ClassCount() []float64 { return slices.Clone(c.classCount) }

// Predict returns the likeliest label of each row of x, the least among those that tie.
func (c *classifier) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]int, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]int, error) { return c.predict(ctx, method, input) })
}

// PredictProba returns each row's probabilities, a column for each of Classes.
func (c *classifier) PredictProba(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return c.scores(ctx, method, takes, x, softmax)
}

// PredictLogProba returns the logarithms of PredictProba, which keep their digits where a probability rounds to zero.
func (c *classifier) PredictLogProba(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return c.scores(ctx, method, takes, x, logSoftmax)
}

// PredictJointLogProba returns the logarithm of the probability of each row and class together, a column for each of Classes.
func (c *classifier) PredictJointLogProba(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return c.scores(ctx, method, takes, x, func([]float64) {})
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (c *classifier) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	return query.Score(ctx, method, takes, x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, _ int) ([]int, error) {
		return c.predict(ctx, method, input)
	})
}

func (c *classifier) predict(ctx context.Context, method string, x *data.Matrix) ([]int, error) {
	classes, _, err := c.classify(ctx, method, x, false)
	if err != nil {
		return nil, err
	}
	labels := make([]int, len(classes))
	for row, class := range classes {
		labels[row] = c.classes[class]
	}
	return labels, nil
}

// scores returns each row's joint log probabilities, as finish rewrites them.
func (c *classifier) scores(ctx context.Context, method string, takes query.Input, x mat.Matrix, finish func([]float64)) (*mat.Dense, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		width := len(c.classes)
		if err := valid.HostResult(matrix.Shape{Rows: rows, Cols: width}); err != nil {
			return nil, err
		}
		_, scores, err := c.classify(ctx, method, input, true)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, width, scores), parallel.Blocks(ctx, parallel.Workers(), rows, 1+1<<14/width, func(_, start, end int) {
			for row := start; row < end; row++ {
				finish(scores[row*width:][:width])
			}
		})
	})
}

func (c *classifier) classify(ctx context.Context, method string, x *data.Matrix, keepScores bool) (classes []int32, scores []float64, err error) {
	l, shape := &c.likelihood, matrix.Of(x).Shape()
	lanes := 8.0 // classes that a core scores in the time of reading a value
	if l.Term == ops.TermDeviation {
		lanes = 1
	}
	work := dispatch.Work{
		Scan:  dispatch.ScanOf(shape) + float64(shape.Values())*float64(len(l.Bias))/lanes,
		Syncs: 8, TransferBytes: float64(8*(len(l.Coef)+len(l.Means)) + 4*shape.Rows),
	}
	if keepScores {
		work.TransferBytes += 8 * float64(shape.Rows) * float64(len(l.Bias))
	}
	_, err = backend.Run(ctx, backend.Local(method, x, work), backend.Bayes(), func(b ops.Bayes) (err error) {
		classes, scores, err = b.Classify(l, keepScores)
		return err
	})
	if row := slices.Index(classes, ops.NoClass); err == nil && row >= 0 {
		err = c.impossible(row)
	}
	return classes, scores, err
}

// impossible is the error for a row whose probabilities would be NaN.
func (c *classifier) impossible(row int) error {
	if c.likelihood.Term == ops.TermDeviation {
		return fmt.Errorf("row %d is too far from every class: %w", row, valid.ErrOverflow)
	}
	return fmt.Errorf("%w: row %d has no probability under any class; fit with an alpha above zero", data.ErrInvalidInput, row)
}

func softmax(scores []float64) {
	floats.AddConst(-slices.Max(scores), scores)
	simd.Exp(scores)
	floats.Scale(1/sum(scores), scores)
}

func logSoftmax(scores []float64) {
	peak := floats.MaxIdx(scores)
	floats.AddConst(-scores[peak], scores)
	others := 0.0
	for k, score := range scores {
		if k != peak {
			others += math.Exp(score)
		}
	}
	floats.AddConst(-math.Log1p(others), scores)
}

// sum adds in order. The bits of floats.Sum depend on the alignment of the slice.
func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
