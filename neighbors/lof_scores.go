package neighbors

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// densities is what a row's local outlier factor needs to know of its neighbours, for each training row.
type densities struct {
	kDistances []float64 // to its k-th neighbour
	lrd        []float64 // its local reachability density
}

// leastReach keeps densities finite where all the training rows are equal.
const leastReach = 1e-300

// density returns the local reachability density of a row with these neighbours: one over the mean of their distances, where
// none counts as nearer than its own k-th neighbour.
func (d *densities) density(metric ops.Metric, rows []int32, keys []float64) float64 {
	var sum float64
	for i, row := range rows {
		sum += max(metric.Distance(keys[i]), d.kDistances[row])
	}
	return 1 / max(sum/float64(len(rows)), leastReach)
}

// score returns the negated mean ratio of the neighbours' densities to a row's own. It is exactly -1 if they are equal, and always a
// number that other estimators and metrics take.
func (d *densities) score(rows []int32, density float64) float64 {
	var sum float64
	for _, row := range rows {
		sum += d.lrd[row] / density
	}
	return -min(sum/float64(len(rows)), valid.MaxMagnitude)
}

// scoreOf returns the score of a new row with these neighbours.
func (m *LocalOutlierFactorModel) scoreOf(rows []int32, keys []float64) float64 {
	return m.score(rows, m.density(m.corpus.Metric, rows, keys))
}

// checkNovelty refuses new rows to a fitted model that has not kept its training rows.
func (m *LocalOutlierFactorModel) checkNovelty() error {
	if m.cols == 0 || m.settings.Novelty {
		return nil
	}
	return &data.SettingError{Field: "Novelty", Value: false, Want: "true in the fit, for the model to keep its training rows and score new ones"}
}

// scoreSamples returns the negated local outlier factor of each row of x: near -1 for an ordinary one, and lower for an outlier.
// It needs Novelty. The rows count as new, so a training row would be its own neighbour; NegativeOutlierFactor has those rows' scores.
//
//gen:export ScoreSamples
func (m *LocalOutlierFactorModel) scoreSamples(ctx context.Context, method string, x mat.Matrix) ([]float64, error) {
	return m.scoresLess(ctx, method, x, 0)
}

// decisionFunction returns ScoreSamples less Offset, which is negative for outliers.
//
//gen:export DecisionFunction
func (m *LocalOutlierFactorModel) decisionFunction(ctx context.Context, method string, x mat.Matrix) ([]float64, error) {
	return m.scoresLess(ctx, method, x, m.offset)
}

// predict returns -1 for each row of x that is an outlier, and 1 for the others. It needs Novelty, as ScoreSamples does.
//
//gen:export Predict
func (m *LocalOutlierFactorModel) predict(ctx context.Context, method string, x mat.Matrix) ([]int, error) {
	decisions, err := m.scoresLess(ctx, method, x, m.offset)
	if err != nil {
		return nil, err
	}
	return estimator.OutlierLabels(decisions), nil
}

func (m *LocalOutlierFactorModel) scoresLess(ctx context.Context, method string, x mat.Matrix, offset float64) ([]float64, error) {
	return query.Matrix(ctx, method, m.takes(), x, func(input *data.Matrix, queries int) ([]float64, error) {
		if err := m.checkNovelty(); err != nil {
			return nil, err
		}
		scores := hostmemory.Make[float64](queries)
		return scores, m.eachNearest(ctx, method, input, 0, func(i int, rows []int32, keys, _ []float64) { scores[i] = m.scoreOf(rows, keys) - offset })
	})
}

// scoreOfRow is ScoreSamples for one row, on the calling goroutine, with no log. After the first call it does not allocate.
//
//gen:export ScoreSamplesRow
func scoreOfRow[T matrix.Float](m *LocalOutlierFactorModel, method string, x []T) (score float64, err error) {
	if err := m.checkNovelty(); err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	err = rowNearest(&m.training, method, x, 0, func(rows []int32, keys, _ []float64) { score = m.scoreOf(rows, keys) })
	return score, err
}

// marginOfRow is DecisionFunction for one row, and runs as ScoreSamplesRow does.
//
//gen:export DecisionFunctionRow
func marginOfRow[T matrix.Float](m *LocalOutlierFactorModel, method string, x []T) (float64, error) {
	score, err := scoreOfRow(m, method, x)
	if err != nil {
		return 0, err
	}
	return score - m.offset, nil
}

// verdictOfRow is Predict for one row, and runs as ScoreSamplesRow does.
//
//gen:export PredictRow
func verdictOfRow[T matrix.Float](m *LocalOutlierFactorModel, method string, x []T) (int, error) {
	decision, err := marginOfRow(m, method, x)
	if err != nil {
		return 0, err
	}
	return estimator.OutlierLabel(decision), nil
}
