package scorers

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Rows is a model, and the rows to judge it by. It keeps the model's answers, so that metrics share them.
type Rows struct {
	Model   any
	X       *data.Matrix
	Labels  []int      // the right answers of a classifier
	Values  mat.Matrix // those of a regressor, with a column for each target
	Weights []float64

	// Failure is set by an error of the model or the input, as opposed to one of a metric that does not suit them.
	Failure error

	weights    *ops.Weights
	labels     []int
	values     mat.Matrix
	forecast   *forecast
	histograms []histogram
}

// Measure returns a metric. A loss is positive.
func (r *Rows) Measure(ctx context.Context, m Metric) (_ float64, err error) {
	defer hostmemory.Guard().Recover(&err)
	rows, _ := r.X.Dims()
	targets := len(r.Labels)
	if r.Values != nil {
		targets, _ = r.Values.Dims()
	}
	switch {
	case ctx == nil:
		err = valid.ErrNilContext
	case rows == 0:
		err = data.ErrEmpty
	case targets != rows:
		err = &data.ShapeError{What: "length of y", Got: targets, Want: rows}
	default:
		r.weights, err = ops.NewWeights(r.Weights, rows)
	}
	if r.fail(err) != nil {
		return 0, err
	}
	return m.measure(r, ctx)
}

func (r *Rows) fail(err error) error {
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		r.Failure = err
	}
	return err
}

// batchCells bounds the numbers that a classifier works out at once, since it has one for each row and class.
var batchCells = 1 << 24

// eachBatch calls use with consecutive runs of rows, and the number of the first.
func (r *Rows) eachBatch(ctx context.Context, use func(first int, x *data.Matrix) error) error {
	rows, cols := r.X.Dims()
	classes := len(ClassesOf(r.Model))
	if rows*classes <= batchCells {
		return r.fail(use(0, r.X))
	}
	batch := max(1, batchCells/max(classes, cols))
	for first := 0; first < rows; first += batch {
		listed := folds.Range(first, min(first+batch, rows))
		err := folds.WithRows(ctx, r.X, listed, func(x *data.Matrix) error { return use(first, x) })
		if err != nil {
			return r.fail(folds.Renumber(err, listed))
		}
	}
	return nil
}

func (r *Rows) predictLabels(ctx context.Context) ([]int, error) {
	if r.labels != nil {
		return r.labels, nil
	}
	var all []int
	err := r.eachBatch(ctx, func(_ int, x *data.Matrix) error {
		labels, err := predict[[]int](ctx, r.Model, x)
		all = append(all, labels...)
		return err
	})
	if err == nil {
		r.labels = all
	}
	return all, err
}

func (r *Rows) predictValues(ctx context.Context) (mat.Matrix, error) {
	if r.values != nil {
		return r.values, nil
	}
	predicted, err := predictTargets(ctx, r.Model, r.X)
	if err != nil {
		return nil, r.fail(err)
	}
	_, given := r.Values.Dims()
	if _, targets := predicted.Dims(); given != targets {
		return nil, r.fail(&data.ShapeError{What: "number of targets", Got: given, Want: targets})
	}
	r.values = predicted
	return predicted, nil
}

func predictTargets(ctx context.Context, model any, x *data.Matrix) (mat.Matrix, error) {
	if several, ok := model.(interface {
		PredictMulti(context.Context, mat.Matrix) (*mat.Dense, error)
	}); ok {
		if values, err := several.PredictMulti(ctx, x); !errors.Is(err, errors.ErrUnsupported) {
			return values, err
		}
	}
	values, err := predict[[]float64](ctx, model, x)
	if err != nil {
		return nil, err
	}
	return data.FromSlice(len(values), 1, values)
}

func predict[Y any](ctx context.Context, model any, x *data.Matrix) (none Y, _ error) {
	predictor, ok := model.(interface {
		Predict(context.Context, mat.Matrix) (Y, error)
	})
	if !ok {
		return none, lacks(model, fmt.Sprintf("Predict that gives a %T", none))
	}
	return predictor.Predict(ctx, x)
}

func lacks(model any, method string) error {
	return valid.Unsupported(fmt.Sprintf("%v: a %T has no %s", data.ErrInvalidInput, model, method))
}
