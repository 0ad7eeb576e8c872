package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// Predict returns the label that wins the machines' vote on each row of x. It need not be the likeliest by PredictProba.
func (m *SVCModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	const method = "SVC.Predict"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, rows int) ([]int, error) {
		return m.predict(ctx, method, input, rows)
	})
}

// Score returns the accuracy of Predict against y. It takes [data.WithWeights].
func (m *SVCModel) Score(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (float64, error) {
	const method = "SVC.Score"
	return query.Score(ctx, method, query.OrZero(m).takes(), x, y, opts, metrics.AccuracyScore, func(input *data.Matrix, rows int) ([]int, error) {
		return m.predict(ctx, method, input, rows)
	})
}

// DecisionFunction returns each row's decision values. Two classes have one column, which is positive for the second. More have the
// columns of the setting DecisionFunctionShape.
func (m *SVCModel) DecisionFunction(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	const method = "SVC.DecisionFunction"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) (*mat.Dense, error) {
		if len(m.classes) > 2 && m.settings.DecisionFunctionShape == OneVsOne && classes.WantsScorePerClass(ctx) {
			return nil, errPairs
		}
		return m.tabulate(ctx, method, input, m.decisionColumns(), m.shapeDecisions)
	})
}

// PredictProba returns each row's probabilities, a column for each of Classes. If the model was fitted without Probability, the error
// matches [errors.ErrUnsupported].
func (m *SVCModel) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	const method = "SVC.PredictProba"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) (*mat.Dense, error) {
		if m.probA == nil {
			return nil, errUncalibrated
		}
		return m.tabulate(ctx, method, input, len(m.classes), m.probabilities)
	})
}

const (
	errUncalibrated valid.Unsupported = "the model has no probabilities; fit it with probability set"
	errPairs        valid.Unsupported = `the model's decision values are for pairs of classes; fit it with the decision_function_shape "ovr"`
)

func (m *SVCModel) predict(ctx context.Context, method string, x *data.Matrix, rows int) ([]int, error) {
	labels := hostmemory.Make[int](rows)
	if err := m.decide(ctx, method, x, func(row int, d *decisions) { labels[row] = m.label(d) }); err != nil {
		return nil, err
	}
	return labels, nil
}

// tabulate returns what fill makes of each row's decision values.
func (m *SVCModel) tabulate(ctx context.Context, method string, x *data.Matrix, cols int, fill func([]float64, *decisions)) (*mat.Dense, error) {
	rows, _ := x.Dims()
	if err := valid.HostResult(matrix.Shape{Rows: rows, Cols: cols}); err != nil {
		return nil, err
	}
	result := mat.NewDense(rows, cols, nil)
	if err := m.decide(ctx, method, x, func(row int, d *decisions) { fill(result.RawRowView(row), d) }); err != nil {
		return nil, err
	}
	return result, nil
}

func (m *SVCModel) label(d *decisions) int {
	k := len(m.classes)
	if k == 2 {
		if d.values[0] < 0 {
			return m.classes[0]
		}
		return m.classes[1]
	}
	scratch := d.zeros(2 * k)
	votes := scratch[:k]
	if m.settings.BreakTies {
		oneVsRest(votes, scratch[k:], d.values)
		return m.classes[floats.MaxIdx(votes)]
	}
	eachPair(k, func(machine, first, second int) {
		if d.values[machine] > 0 {
			votes[first]++
		} else {
			votes[second]++
		}
	})
	return m.classes[floats.MaxIdx(votes)]
}

func (m *SVCModel) decisionColumns() int {
	if len(m.classes) > 2 && m.settings.DecisionFunctionShape == OneVsRest {
		return len(m.classes)
	}
	return len(m.intercept)
}

func (m *SVCModel) shapeDecisions(dst []float64, d *decisions) {
	if len(m.classes) == 2 || m.settings.DecisionFunctionShape == OneVsOne {
		copy(dst, d.values)
		return
	}
	clear(dst)
	oneVsRest(dst, d.zeros(len(dst)), d.values)
}

// oneVsRest finds the scores of [OneVsRest]. They and sums start as zeros.
func oneVsRest(scores, sums, values []float64) {
	eachPair(len(scores), func(machine, first, second int) {
		if values[machine] >= 0 {
			scores[first]++
		} else {
			scores[second]++
		}
		sums[first] += values[machine]
		sums[second] -= values[machine]
	})
	for class, sum := range sums {
		scores[class] += sum / (3 * (math.Abs(sum) + 1))
	}
}

// svcLabelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func svcLabelOfRow[T matrix.Float](m *SVCModel, method string, x []T) (label int, err error) {
	err = decideRow(&m.machines, method, x, func(d *decisions) { label = m.label(d) })
	return label, err
}

// svcDecisionsOfRow is DecisionFunction for one row, and runs as PredictRow does. It fills dst, which has a place for each column.
//
//gen:export DecisionFunctionRow
func svcDecisionsOfRow[T matrix.Float](m *SVCModel, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, m.cols, x), query.Dst(method, len(dst), m.decisionColumns())); err != nil {
		return err
	}
	return decideRow(&m.machines, method, x, func(d *decisions) { m.shapeDecisions(dst, d) })
}

// svcProbaOfRow is PredictProba for one row, and runs as PredictRow does. It fills dst, which has a place for each class.
//
//gen:export PredictProbaRow
func svcProbaOfRow[T matrix.Float](m *SVCModel, method string, dst []float64, x []T) error {
	if err := cmp.Or(query.Row(method, m.cols, x), query.Dst(method, len(dst), len(m.classes))); err != nil {
		return err
	}
	if m.probA == nil {
		return fmt.Errorf("%s: %w", method, errUncalibrated)
	}
	return decideRow(&m.machines, method, x, func(d *decisions) { m.probabilities(dst, d) })
}
