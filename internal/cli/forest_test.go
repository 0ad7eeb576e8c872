package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The scores are the least of scikit-learn's for three seeds on the same split, with categories as codes.
func TestForestsScoreRealTablesAsInScikitLearn(t *testing.T) {
	for _, c := range []struct {
		file, estimator, target, metric string
		want                            float64
	}{
		{"penguins.csv", "RandomForestClassifier", "species", "accuracy", 0.9767},
		{"adult.csv.gz", "RandomForestClassifier", "income", "accuracy", 0.8525},
		{"flights.csv.gz", "RandomForestRegressor --set n_estimators=30", "arr_delay", "r2", 0.8765},
	} {
		t.Run(c.file, func(t *testing.T) {
			splitOutside(t, c.file)
			flags := " --backend cpu"
			if c.metric == "r2" { // some flights have no delay to predict
				flags += " --drop-missing"
			}
			expectStatus(t, 0, "fit "+c.estimator+" train.csv --out m --target "+c.target+flags)
			stdout, _ := expectStatus(t, 0, "score m test.csv --json --metric "+c.metric+flags)
			var scores map[string]float64
			require.NoError(t, json.Unmarshal([]byte(stdout), &scores))
			assert.GreaterOrEqual(t, scores[c.metric], c.want)
		})
	}
}

func TestAForestsCountsAndFractionsAreSpeltAsInPython(t *testing.T) {
	workspace(t)
	var rows strings.Builder
	for i := range 30 {
		fmt.Fprintf(&rows, "%d,%d,%d\n", i, i%4, i%2)
	}
	writeText(t, "rows.csv", "a,b,y\n"+rows.String())
	for _, c := range []struct{ estimator, set, shown string }{
		{"Classifier", "n_jobs=-1", `"max_features":"sqrt"`},
		{"Classifier", "max_features=None", `"max_features":1.0`},
		{"Classifier", "max_features=1", `"max_features":1,`},
		{"Classifier", "min_samples_split=0.25", `"min_samples_split":0.25`},
		{"Regressor", "max_depth=None", `"max_features":1.0`},
		{"Regressor", "max_features=log2", `"max_features":"log2"`},
		{"Regressor", "max_samples=1.0", `"max_samples":1.0`},
		{"Regressor", "max_samples=7", `"max_samples":7,`},
	} {
		expectStatus(t, 0, "fit RandomForest"+c.estimator+" rows.csv --target y --out m --backend cpu --set "+c.set)
		stdout, _ := expectStatus(t, 0, "inspect m --json")
		assert.Contains(t, strings.Join(strings.Fields(stdout), ""), c.shown, c.set)
	}
}
