package ensemble

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// classifier is trees with an output for each class, or one output for the second of two.
type classifier struct {
	supervised
	classes []int
}

// Classes returns the labels, in increasing order.
func (c *classifier) Classes() []int { return slices.Clone(c.classes) }

// ClassNames returns the text of each label, from label 0, if the model was fitted with [data.WithClassNames].
func (c *classifier) ClassNames() []string { return slices.Clone(query.OrZero(c.names).Classes) }

// Predict returns the likeliest label of each row of x, the least among those that tie.
func (c *classifier) Predict(ctx context.Context, method string, takes query.Input, x mat.Matrix) ([]int, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, _ int) ([]int, error) { return c.labels(ctx, method, input) })
}

// PredictProba returns each row's probabilities, a column for each of Classes.
func (c *classifier) PredictProba(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return c.answerMatrix(ctx, method, takes, x, ops.Probabilities)
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (c *classifier) Score(ctx context.Context, method string, takes query.Input, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	return query.Score(ctx, method, takes, x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, _ int) ([]int, error) {
		return c.labels(ctx, method, input)
	})
}

func (c *classifier) labels(ctx context.Context, method string, x *data.Matrix) ([]int, error) {
	return infer(ctx, &c.trees, method, x, 4, func(b ops.Inference) ([]int, error) { return b.Labels(c.classes) })
}

// labelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func labelOfRow[T matrix.Float](c *classifier, method string, x []T) (int, error) {
	class, err := 0, query.Accepts(c.cols, len(x))
	if err == nil {
		class, err = backend.ClassOfRow(c.engine, x)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return c.classes[class], nil
}

// probaOfRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each class.
//
//gen:export PredictProbaRow
func probaOfRow[T matrix.Float](c *classifier, method string, dst []float64, x []T) error {
	return answerRow(&c.trees, method, ops.Probabilities, dst, x)
}

func (c *classifier) state() []estimator.Attribute {
	return append(c.supervised.state(), estimator.Stored(modelfile.BindInts("classes", &c.classes)), estimator.Derived("classes", c.Classes))
}

func (c *classifier) restore() error {
	if err := c.supervised.restore(); err != nil {
		return err
	}
	switch isPerClass := c.link.Func == ops.IdentityLink || c.link.Func == ops.SigmoidLink || c.link.Func == ops.StepLink; {
	case !classes.AreIncreasing(c.classes):
		return errors.New("the classes must be in increasing order")
	case len(c.classes) != ops.Probabilities.Width(c.outputs()):
		return fmt.Errorf("the trees have %d outputs for %d classes", c.outputs(), len(c.classes))
	case c.link.Scale < 0 || !isPerClass && (c.link.Func != ops.SoftmaxLink || c.outputs() == 1):
		return errors.New("the link does not give probabilities")
	default:
		return estimator.CheckClassNames(c.names, c.classes)
	}
}

// boostedClassifier is a classifier whose scores are log odds.
type boostedClassifier struct{ classifier }

// DecisionFunction returns each row's scores: one column for two classes, the log odds of the second, and otherwise a column
// for each class.
func (b *boostedClassifier) DecisionFunction(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return b.answerMatrix(ctx, method, takes, x, ops.Scores)
}

// decisionOfRow is DecisionFunction for one row, and runs as PredictRow does. It fills dst, which has a place for each
// of its columns.
//
//gen:export DecisionFunctionRow
func decisionOfRow[T matrix.Float](b *boostedClassifier, method string, dst []float64, x []T) error {
	return answerRow(&b.trees, method, ops.Scores, dst, x)
}
