package ensemble_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func isolate(t *testing.T, settings ensemble.IsolationForest, x mat.Matrix, opts ...data.FitOption) *ensemble.IsolationForestModel {
	t.Helper()
	m, err := settings.Fit(gputest.CPU(t), x, opts...)
	require.NoError(t, err)
	return m
}

func outlierScores(t *testing.T, m *ensemble.IsolationForestModel, x mat.Matrix) []float64 {
	t.Helper()
	scores, err := m.ScoreSamples(gputest.CPU(t), x)
	require.NoError(t, err)
	return scores
}

func normalCloud(rows, cols int) *mat.Dense {
	r, x := rand.New(rand.NewPCG(5, 6)), mat.NewDense(rows, cols, nil)
	x.Apply(func(int, int, float64) float64 { return r.NormFloat64() }, x)
	return x
}

func TestIsolationForestReferenceCases(t *testing.T) {
	reference.Run(t, "isolation_forest.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) {
			t.Skip("slow on the stand-in; set GPUACCEL_TEST_LONG")
		}
		var p struct {
			Trees         int     `json:"n_estimators"`
			Samples       float64 `json:"max_samples"`
			Features      float64 `json:"max_features"`
			Contamination float64
			Bootstrap     bool
		}
		c.Decode(t, &p)
		samples, sampleFraction := math.Modf(p.Samples)
		features, featureFraction := math.Modf(p.Features)
		m, err := ensemble.IsolationForest{
			NEstimators: p.Trees, MaxSamples: int(samples), SampleFraction: sampleFraction, MaxFeatures: int(features), FeatureFraction: featureFraction,
			Contamination: p.Contamination, Bootstrap: p.Bootstrap,
		}.Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		scores, err := m.ScoreSamples(ctx, c.Matrix(t, "X_test"))
		return reference.Results{
			"score_samples": scores, "offset": {m.Offset()}, "max_samples": {float64(m.MaxSamples())},
			"mean_score": {stat.Mean(outlierScores(t, m, c.Matrix(t, "X")), nil)},
		}, err
	})
}

func TestContaminationIsTheShareOfOutliers(t *testing.T) {
	x := normalCloud(1001, 3)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		m, err := ensemble.IsolationForest{NEstimators: 20, Contamination: 0.05}.Fit(ctx, x)
		require.NoError(t, err)
		scores := outlierScores(t, m, x)
		assert.Equal(t, slices.Sorted(slices.Values(scores))[50], m.Offset())
		decisions, err := m.DecisionFunction(ctx, x)
		require.NoError(t, err)
		labels, err := m.Predict(ctx, x)
		require.NoError(t, err)
		for row, score := range scores {
			require.Equal(t, score-m.Offset(), decisions[row])
			require.Equal(t, map[bool]int{true: -1, false: 1}[score < m.Offset()], labels[row])
		}
	})
}

func TestRowsThatAreAllAlikeAreNoOutliers(t *testing.T) {
	for _, rows := range []int{1, 2, 3, 77, 600} {
		for _, value := range []float64{0.1, math.NaN()} {
			x := mat.NewDense(rows, 2, slices.Repeat([]float64{7, value}, rows))
			for _, contamination := range []float64{0, 0.5} {
				m := isolate(t, ensemble.IsolationForest{NEstimators: 7, Contamination: contamination}, x)
				assert.Equal(t, slices.Repeat([]float64{-0.5}, rows), outlierScores(t, m, x))
				assert.Equal(t, -0.5, m.Offset())
			}
		}
	}
}

func TestIsolationDoesNotDependOnUnits(t *testing.T) {
	x, settings := normalCloud(300, 3), ensemble.IsolationForest{NEstimators: 10}
	scaled := mat.DenseCopyOf(x)
	scaled.Apply(func(_, col int, v float64) float64 { return v * []float64{0x1p470, 0x1p-900, 1}[col] }, x)
	assert.Equal(t, outlierScores(t, isolate(t, settings, x), x), outlierScores(t, isolate(t, settings, scaled), scaled))

	adjacent := mat.NewDense(50, 1, append(slices.Repeat([]float64{1}, 49), math.Nextafter(1, 2)))
	scores := outlierScores(t, isolate(t, settings, adjacent), adjacent)
	assert.Less(t, scores[49], -0.9)
	assert.Greater(t, scores[0], -0.5)
}

func TestIsolationWeightsAreRepeatsWhateverTheirScale(t *testing.T) {
	x, settings := normalCloud(600, 2), ensemble.IsolationForest{NEstimators: 10, Contamination: 0.1}
	var weights, tiny, repeated []float64
	for row := range 600 {
		weights, tiny = append(weights, float64(row%4)), append(tiny, float64(row%4)*1e-200)
		repeated = append(repeated, slices.Repeat(x.RawRowView(row), row%4)...)
	}
	want := isolate(t, settings, mat.NewDense(900, 2, repeated))
	for _, w := range [][]float64{weights, tiny} {
		got := isolate(t, settings, x, data.WithWeights(w))
		assert.Equal(t, outlierScores(t, want, x), outlierScores(t, got, x))
		assert.Equal(t, want.Offset(), got.Offset())
	}
}

func TestIsolationSettingsThatDoNotSuitTheRowsAreNamed(t *testing.T) {
	for field, settings := range map[string]ensemble.IsolationForest{
		"MaxFeatures": {MaxFeatures: 4}, "SampleFraction": {SampleFraction: 0.01}, "MaxSamples": {MaxSamples: 2, SampleFraction: 0.5},
		"Contamination": {Contamination: 0.51}, "FeatureFraction": {FeatureFraction: math.NaN()}, "NEstimators": {NEstimators: 1<<20 + 1},
	} {
		_, err := settings.Fit(gputest.CPU(t), normalCloud(10, 3))
		var bad *data.SettingError
		require.ErrorAs(t, err, &bad, field)
		assert.Equal(t, field, bad.Field)
	}
	assert.Equal(t, 10, isolate(t, ensemble.IsolationForest{MaxSamples: math.MaxInt}, normalCloud(10, 3)).MaxSamples())
}

func TestABadValueInARowThatNoTreeDrawsIsFound(t *testing.T) {
	x := normalCloud(3000, 2)
	x.Set(2345, 1, math.Inf(1))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		_, err := ensemble.IsolationForest{NEstimators: 1, MaxSamples: 2}.Fit(ctx, x)
		var bad *data.ValueError
		require.ErrorAs(t, err, &bad)
		assert.Equal(t, []int{2345, 1}, []int{bad.Row, bad.Col})
	})
}

func TestContributionsToAPathLengthNameTheOddColumn(t *testing.T) {
	m, row := isolate(t, ensemble.IsolationForest{}, normalCloud(500, 4)), []float64{0, 0, 6, 0}
	values := make([]float64, m.NContributions())
	require.NoError(t, m.ContributionsRow(values, row))
	assert.Less(t, values[2], -2.0)
	assert.Positive(t, min(values[0], values[1], values[3]))
	score, err := m.ScoreSamplesRow(row)
	require.NoError(t, err)
	assert.Zero(t, steadyAllocations(func() { _, _ = m.PredictRow(row) }))
	average := 2*(math.Log(255)+0.5772156649) - 2*255./256
	approx.Equal(t, score, -math.Exp2(-(values[0]+values[1]+values[2]+values[3]+values[4])/average), approx.Tolerance{Rel: 1e-7})
}

func BenchmarkIsolationForest(b *testing.B) {
	x := normalCloud(1_000_000, 28)
	for name, contamination := range map[string]float64{"auto": 0, "contamination": 0.01} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := ensemble.IsolationForest{Contamination: contamination}.Fit(b.Context(), x)
				require.NoError(b, err)
			}
		})
	}
}
