package estimators_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
)

// These files have what only the Python module writes. The tests in python/tests compare many more, but need Python.
func TestStoredModelsFromPythonGiveItsAnswers(t *testing.T) {
	for _, name := range []string{"SVC", "BinarySVC", "RidgeCV", "HistGradientBoosting"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "python", name)
			var want struct {
				Records []map[string]any
				Answers []float64
			}
			require.NoError(t, json.Unmarshal(readFile(t, path+".json"), &want))
			again := filepath.Join(t.TempDir(), "again.model")
			require.NoError(t, estimators.Save(again, load[estimators.Model](t, path+".model")))
			records, err := estimators.NewRecordModel(load[estimators.Model](t, again))
			require.NoError(t, err)
			var got []float64
			for _, record := range want.Records {
				p, err := records.Predict(t.Context(), record)
				require.NoError(t, err)
				got = append(got, p.Values...)
				for _, class := range slices.Sorted(maps.Keys(p.Probabilities)) {
					got = append(got, p.Probabilities[class])
				}
			}
			require.NotEmpty(t, got)
			assert.NoError(t, roundOff.Check(got, want.Answers))
		})
	}
}
