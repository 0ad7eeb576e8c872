package estimators_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestPipelinesAndRecordsScoreOutliers(t *testing.T) {
	visits := func(a, b []float64, cities []string) *data.Matrix {
		x, err := data.FromColumns(data.Column("a", a), data.Column("b", b), data.Column("city", cities))
		require.NoError(t, err)
		return x
	}
	ctx, random, normal := gputest.CPU(t), rand.New(rand.NewPCG(5, 6)), make([]float64, 600)
	for i := range normal {
		normal[i] = random.NormFloat64()
	}
	train := visits(normal[:300], normal[300:], slices.Repeat([]string{"north", "north", "south"}, 100))
	test := visits([]float64{0, 5}, []float64{0, -5}, []string{"north", "east"})
	outlierScores := func(m *estimators.IsolationForestModel, x *data.Matrix) []float64 {
		scores, err := m.ScoreSamples(ctx, x)
		require.NoError(t, err)
		return scores
	}
	records := []map[string]any{{"a": 0, "b": 0, "city": "north"}, {"a": 5, "b": -5, "city": "east"}}
	pipeline, err := estimators.Pipe(estimators.TableVectorizer{}, estimators.IsolationForest{}).Fit(ctx, train)
	require.NoError(t, err)
	encoded, err := pipeline.First().Transform(ctx, test)
	require.NoError(t, err)
	want, alone := outlierScores(pipeline.Last(), encoded), fit(ctx, t, estimators.IsolationForest{}, train)

	scores, err := pipeline.ScoreSamples(ctx, test)
	require.NoError(t, err)
	assert.Equal(t, want, scores)
	decisions, err := pipeline.DecisionFunction(ctx, test)
	require.NoError(t, err)
	assert.Equal(t, []float64{want[0] + 0.5, want[1] + 0.5}, decisions)
	row, row32, got := []float64{0, 0, 0}, []float32{0, 0, 0}, [4]float64{}
	got[0], _ = pipeline.ScoreSamplesRow(row)
	got[1], _ = pipeline.ScoreSamplesRow32(row32)
	got[2], _ = pipeline.DecisionFunctionRow(row)
	got[3], _ = pipeline.DecisionFunctionRow32(row32)
	assert.Equal(t, [4]float64{want[0], want[0], decisions[0], decisions[0]}, got)

	for model, scores := range map[any][]float64{pipeline: want, alone: outlierScores(alone, test)} {
		served, err := estimators.NewRecordModel(model)
		require.NoError(t, err)
		for i, label := range []int{1, -1} {
			p, err := served.Predict(ctx, records[i])
			require.NoError(t, err)
			assert.Equal(t, estimators.Prediction{Label: label, ClassName: fmt.Sprint(label), Score: scores[i]}, p)
		}
	}
}
