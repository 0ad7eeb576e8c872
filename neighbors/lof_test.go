package neighbors_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestLocalOutlierFactorReference(t *testing.T) {
	reference.Run(t, "local_outlier_factor.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			NNeighbors    int `json:"n_neighbors"`
			Metric        data.Metric
			Contamination float64
		}
		c.Decode(t, &p)
		m := fitLOF(ctx, t, neighbors.LocalOutlierFactor{NNeighbors: p.NNeighbors, Metric: p.Metric, Contamination: p.Contamination, Novelty: true}, c.Matrix(t, "X"))
		scores, err := m.ScoreSamples(ctx, c.Matrix(t, "X_test"))
		require.NoError(t, err)
		decisions, err := m.DecisionFunction(ctx, c.Matrix(t, "X_test"))
		require.NoError(t, err)
		labels, err := m.Predict(ctx, c.Matrix(t, "X_test"))
		return reference.Results{
			"negative_outlier_factor": m.NegativeOutlierFactor(), "offset": {m.Offset()}, "n_neighbors": {float64(m.NNeighbors())},
			"fit_predict": reference.Numbers(m.Labels()), "score_samples": scores, "decision_function": decisions, "predict": reference.Numbers(labels),
		}, err
	})
}

func fitLOF(ctx context.Context, t *testing.T, settings neighbors.LocalOutlierFactor, x mat.Matrix) *neighbors.LocalOutlierFactorModel {
	t.Helper()
	m, err := settings.Fit(ctx, x)
	require.NoError(t, err)
	return m
}

func copiesOf(count int, values ...float64) []float64 { return slices.Repeat(values, count) }

// besideCopies is inputs whose last row is the only outlier.
func besideCopies() map[string][]float64 {
	random, spread := rand.New(rand.NewPCG(1, 1)), make([]float64, 60)
	for i := range spread {
		spread[i] = float64(i)/10 + random.Float64()/20 - 3
	}
	tenth := 0.1
	return map[string][]float64{
		"rows beside the copies": slices.Concat(copiesOf(30, 0), []float64{0.1, 0.2, 0.25, 100}),
		"copies among others":    slices.Concat(spread, copiesOf(30, 0.5), []float64{20}),
		"few distinct values":    slices.Concat(copiesOf(12, 1, 2, 3), []float64{100}),
		"one other row":          slices.Concat(copiesOf(30, 0), []float64{5}),
		"copies up to rounding":  slices.Concat(spread, copiesOf(4, 0.3, tenth+0.2, 0.3-5e-17), []float64{20}),
		"two heaps of those":     slices.Concat(copiesOf(15, 0.3, tenth+0.2), []float64{0.4, 0.5, 0.55, 100}),
	}
}

func TestLocalOutlierFactorBesideCopies(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for name, values := range besideCopies() {
			n, settings := len(values), neighbors.LocalOutlierFactor{NNeighbors: 8, Novelty: true}
			m := fitLOF(ctx, t, settings, mat.NewDense(n, 1, values))
			scores := m.NegativeOutlierFactor()
			assert.Greater(t, slices.Min(scores[:n-1]), -1.5, "%s: the worst of the other rows", name)
			assert.Equal(t, -1, m.Labels()[n-1], "%s: the outlier, which scores %v", name, scores[n-1])
			again, err := m.ScoreSamples(ctx, mat.NewDense(2, 1, []float64{values[n-5], 1e3}))
			require.NoError(t, err)
			assert.True(t, again[0] > -1.5 && again[1] < scores[n-1], "%s: a new copy and a farther row score %v", name, again)

			offsets, indices := []int{0}, []int(nil)
			stored := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v == 0 })
			for _, v := range values {
				if v != 0 {
					indices = append(indices, 1)
				}
				offsets = append(offsets, len(indices))
			}
			sparse, err := data.FromCSR(n, 3, offsets, indices, stored)
			require.NoError(t, err)
			assert.Equal(t, scores, fitLOF(ctx, t, settings, sparse).NegativeOutlierFactor(), "%s: sparse", name)
			for _, unit := range []float64{0x1p-300, 0x1p300} {
				scaled := mat.NewDense(n, 1, floats.ScaleTo(make([]float64, n), unit, values))
				assert.Equal(t, scores, fitLOF(ctx, t, settings, scaled).NegativeOutlierFactor(), "%s: in units of %v", name, unit)
			}
		}
	})
}

// Multiples of a row are copies under the cosine, though rounding gives them many directions.
func TestLocalOutlierFactorBesideMultiples(t *testing.T) {
	const multiples, others, cols = 150, 40, 6
	random := rand.New(rand.NewPCG(2, 2))
	rows := make([][]float64, multiples+others+1)
	for i := range rows {
		length := 1 + random.Float64()
		for col := range cols {
			v := 1 + float64(col)/7
			if i >= multiples {
				v += random.NormFloat64() / 20
			}
			rows[i] = append(rows[i], length*v)
		}
	}
	rows[multiples+others][0] = -9
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, isFloat32 := range []bool{false, true} {
			x := reference.InPrecision(t, rows, isFloat32)
			scores := fitLOF(ctx, t, neighbors.LocalOutlierFactor{NNeighbors: 3, Metric: data.Cosine}, x).NegativeOutlierFactor()
			approx.Slices(t, copiesOf(multiples, -1), scores[:multiples], approx.Tolerance{Abs: 0.2}, "float32 %v", isFloat32)
			assert.Greater(t, slices.Min(scores[:multiples+others]), -10.0, "float32 %v", isFloat32)
			assert.Less(t, scores[multiples+others], -100.0, "float32 %v", isFloat32)
		}
	})
}

func TestLocalOutlierFactorOfEqualRows(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, values := range [][]float64{copiesOf(2, 0.3), append(copiesOf(30, 0.3), 0.3+5e-17)} {
			m := fitLOF(ctx, t, neighbors.LocalOutlierFactor{Contamination: 0.2, Novelty: true}, mat.NewDense(len(values), 1, values))
			assert.Equal(t, copiesOf(len(values), -1), m.NegativeOutlierFactor())
			assert.NotContains(t, m.Labels(), -1)
			labels, err := m.Predict(ctx, mat.NewDense(3, 1, []float64{0.3, 0.31, 1e144}))
			require.NoError(t, err)
			assert.Equal(t, []int{1, -1, -1}, labels)
		}
	})
}

func TestLocalOutlierFactorWithoutNovelty(t *testing.T) {
	ctx, x := gputest.CPU(t), mat.NewDense(6, 1, []float64{0, 1, 2, 3, 4, 50})
	file, err := fitLOF(ctx, t, neighbors.LocalOutlierFactor{NNeighbors: 2}, x).MarshalBinary()
	require.NoError(t, err)
	assert.NotContains(t, string(file), "x64", "the training rows are in the file")
	m := new(neighbors.LocalOutlierFactorModel)
	require.NoError(t, m.UnmarshalBinary(file))
	assert.Equal(t, []int{1, 1, 1, 1, 1, -1}, m.Labels())
	assert.Equal(t, []int{6, 1, 2}, []int{m.NSamplesFit(), m.NFeaturesIn(), m.NNeighbors()})
	_, err = m.Predict(ctx, x)
	assert.ErrorContains(t, err, "LocalOutlierFactor.Predict: Novelty")
	_, err = m.ScoreSamplesRow([]float64{1})
	assert.ErrorContains(t, err, "LocalOutlierFactor.ScoreSamplesRow: Novelty")

	_, err = neighbors.LocalOutlierFactor{}.Fit(ctx, x.Slice(0, 1, 0, 1))
	assert.ErrorContains(t, err, "one row")
	_, err = neighbors.LocalOutlierFactor{Metric: data.InnerProduct}.Fit(ctx, x)
	assert.ErrorContains(t, err, "Metric")
}

func TestLocalOutlierFactorOfARowDoesNotAllocate(t *testing.T) {
	gputest.SkipUnderRace(t)
	m := fitLOF(gputest.CPU(t), t, neighbors.LocalOutlierFactor{Novelty: true}, mat.NewDense(4, 1, []float64{0, 1, 2, 4}))
	row := []float32{3}
	assert.Zero(t, testing.AllocsPerRun(5, func() { _, _ = m.PredictRow32(row) }))
}
