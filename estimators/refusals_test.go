package estimators_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// These take no matrix through Fit or a model's query, so each needs a guard of its own.
func TestFunctionsOfLabelsAndSplitsRefuseWhatCannotFit(t *testing.T) {
	const rows = 1 << 21
	ctx, labels, values := gputest.CPU(t), make([]int, rows), make([]float64, rows)
	labels[0] = 1
	encoder, err := estimators.LabelEncoder{}.FitLabels(ctx, []string{"a", "b"})
	require.NoError(t, err)
	wide, err := data.FromCSR(1, rows, []int{0, 1}, []int32{0}, []float64{1})
	require.NoError(t, err)
	hostmemory.Pretend(t, 2<<20)
	for name, call := range map[string]func() (any, error){
		"F1Score":             func() (any, error) { return metrics.F1Score(labels, labels, metrics.Macro) },
		"ROCAUCScore":         func() (any, error) { return metrics.ROCAUCScore(labels, values) },
		"AdjustedRandScore":   func() (any, error) { return metrics.AdjustedRandScore(labels, labels) },
		"Take":                func() (any, error) { return estimators.Take(values, labels) },
		"GroupKFold":          func() (any, error) { return estimators.GroupKFold{NSplits: 2}.Split(labels) },
		"KFold":               func() (any, error) { return estimators.KFold{}.Split(1 << 27) },
		"leave-one-out":       func() (any, error) { return estimators.KFold{NSplits: 5000}.Split(5000) },
		"TrainTestSplit":      func() (any, error) { return estimators.TrainTestSplit{}.Split(1 << 27) },
		"TimeSeriesSplit":     func() (any, error) { return estimators.TimeSeriesSplit{NSplits: 4999}.Split(5000) },
		"LabelEncoder.Decode": func() (any, error) { return encoder.Decode(ctx, labels) },
		"NameColumns":         func() (any, error) { return data.NameColumns(wide, "a") },
		"CrossValPredictProba": func() (any, error) {
			return estimators.CrossValPredictProba(ctx, estimators.LogisticRegression{}, wide, labels, nil)
		},
	} {
		_, err := call()
		require.ErrorAs(t, err, new(*data.MemoryError), name)
	}
}
