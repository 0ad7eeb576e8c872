package estimators_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestBoostingTakesATableThroughSearchesCalibrationAndRecords(t *testing.T) {
	var cities []string
	var ages []float64
	var y []int
	for i := range 300 {
		city, age, label := []string{"Lima", "Oslo", "Pune"}[i%3], float64(i*7%50), 0
		if i%10 == 0 {
			age = math.NaN()
		}
		if city == "Oslo" && !(age < 20) {
			label = 1
		}
		cities, ages, y = append(cities, city), append(ages, age), append(y, label)
	}
	x, err := data.FromColumns(data.Column("city", cities), data.Column("age", ages))
	require.NoError(t, err)
	ctx := gputest.CPU(t)

	candidates := []estimators.HistGradientBoostingClassifier{{MaxIter: 1}, {MaxIter: 30, MinSamplesLeaf: 5, MonotonicByName: map[string]int{"age": 1}}}
	search, err := estimators.GridSearch(ctx, candidates, x, y, nil, estimators.NegLogLoss)
	require.NoError(t, err)
	require.Equal(t, 1, search.BestIndex)
	calibrated, err := estimators.CalibratedClassifierCV{Estimator: estimators.Any(candidates[1])}.Fit(ctx, x, y)
	require.NoError(t, err)
	pipeline, err := estimators.PipeSupervised(estimators.TableVectorizer{}, candidates[1]).Fit(ctx, x, y)
	require.NoError(t, err)

	for name, model := range map[string]estimators.Model{"searched": search.BestModel, "calibrated": calibrated, "pipeline": pipeline} {
		records, err := estimators.NewRecordModel(model)
		require.NoError(t, err, name)
		for _, c := range []struct {
			city string
			age  any
			want int
		}{{"Oslo", 40.0, 1}, {"Oslo", nil, 1}, {"Oslo", 3.0, 0}, {"Lima", 40.0, 0}, {"Kyiv", 3.0, 0}} {
			p, err := records.Predict(ctx, map[string]any{"city": c.city, "age": c.age})
			require.NoError(t, err, name)
			assert.Equal(t, c.want, p.Label, "%s: %+v", name, c)
		}
	}
}
