package scorers

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// echo is a classifier of three classes whose probabilities are its input. It records its largest call.
type echo struct{ most int }

func (*echo) Classes() []int { return []int{0, 1, 2} }

func (e *echo) PredictProba(_ context.Context, x mat.Matrix) (*mat.Dense, error) {
	rows, _ := x.Dims()
	e.most = max(e.most, rows)
	for row := range rows {
		if x.At(row, 0) < 0 {
			return nil, &data.ValueError{Input: "X", Row: row, Value: x.At(row, 0)}
		}
	}
	return mat.DenseCopyOf(x), nil
}

func (e *echo) Predict(ctx context.Context, x mat.Matrix) (labels []int, _ error) {
	proba, err := e.PredictProba(ctx, x)
	for row := 0; err == nil && row < proba.RawMatrix().Rows; row++ {
		labels = append(labels, floats.MaxIdx(proba.RawRowView(row)))
	}
	return labels, err
}

func setBatchCells(t *testing.T, cells int) {
	usual := batchCells
	t.Cleanup(func() { batchCells = usual })
	batchCells = cells
}

func TestBatchesGiveTheMetricsOfAllTheRows(t *testing.T) {
	setBatchCells(t, 12)
	gputest.Check(t, 100, func(rt *rapid.T) {
		y := append(rapid.SliceOfN(rapid.IntRange(0, 2), 0, 30).Draw(rt, "y"), 0, 1, 2)
		weights := append(rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 2.5}), len(y)-3, len(y)-3).Draw(rt, "weights"), 1, 1, 1)
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.1, 0.4, 0.5, 1}), 3*len(y), 3*len(y)).Draw(rt, "proba")
		x, err := data.FromSlice(len(y), 3, values)
		require.NoError(rt, err)
		model, weighted := new(echo), data.WithWeights(weights)
		rows := &Rows{Model: model, X: x, Labels: y, Weights: weights}
		expect := func(name string) func(float64, error) {
			return func(want float64, err error) {
				require.NoError(rt, err)
				metric, _ := Named(name)
				got, err := rows.Measure(t.Context(), metric)
				require.NoError(rt, err)
				approx.Equal(rt, want, got, approx.Tolerance{Abs: 1e-13}, name)
			}
		}
		predicted, _ := new(echo).Predict(t.Context(), x)
		expect("accuracy")(metrics.AccuracyScore(y, predicted, weighted))
		expect("neg_log_loss")(metrics.LogLoss(y, x, nil, weighted))
		expect("roc_auc")(metrics.ROCAUCScoreOVR(y, x, nil, metrics.Macro, weighted))
		expect("roc_auc_ovr_weighted")(metrics.ROCAUCScoreOVR(y, x, nil, metrics.Weighted, weighted))
		var mean float64
		for class := range 3 {
			isClass := make([]int, len(y))
			for row, label := range y {
				if label == class {
					isClass[row] = 1
				}
			}
			precision, err := metrics.AveragePrecisionScore(isClass, mat.Col(nil, class, x), weighted)
			require.NoError(rt, err)
			mean += precision / 3
		}
		expect("average_precision")(mean, nil)
		assert.LessOrEqual(rt, model.most, 4, "the rows in a batch")
	})
}

func TestAnErrorInABatchNamesItsRowInTheWhole(t *testing.T) {
	setBatchCells(t, 12)
	values := make([]float64, 30)
	values[3*9] = -1
	x, err := data.FromSlice(10, 3, values)
	require.NoError(t, err)
	rows := &Rows{Model: new(echo), X: x, Labels: make([]int, 10)}
	metric, _ := Named("roc_auc")
	_, err = rows.Measure(t.Context(), metric)
	var bad *data.ValueError
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, 9, bad.Row)
	assert.Equal(t, err, rows.Failure)
}

func TestKeysRiseWithTheProbability(t *testing.T) {
	var keys []float64
	for _, logit := range []float64{math.Inf(-1), -1e300, -2000, -800, -1, 0, 0.6, math.Ln2, 0.8, 40, 41, 800, 2000, 1e300} {
		dst := make([]float64, 3)
		softmaxKeys(dst, []float64{0, logit, 0})
		keys = append(keys, dst[1])
	}
	assert.False(t, floats.HasNaN(keys))
	assert.IsIncreasing(t, keys)
}
