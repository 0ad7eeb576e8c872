package cli

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// resolvedParams returns an estimator's parameters as inspect would show them after a fit.
func resolvedParams(t *testing.T, name string, given map[string]any) map[string]any {
	p, err := newPlan(name, given)
	require.NoError(t, err)
	require.NoError(t, p[0].spec.ResolveSettings(t.Context(), 1000))
	return object(p[0].params.current())
}

func TestScikitLearnsDefaultParamsMeanOurDefaults(t *testing.T) {
	var dumps map[string]string
	require.NoError(t, json.Unmarshal([]byte(readText(t, filepath.Join(reference.Root(t), "testdata/cases/default_params.json"))), &dumps))
	differences := map[string]map[string]any{
		"OneHotEncoder": {"sparse_output": true}, // ours is sparse only if that is smaller
		"RidgeCV":       {"leave_one_out": true}, // ours has five folds

		"HistGradientBoostingClassifier": {"tol": json.Number("1e-7")}, // ours shrinks with a small loss
		"HistGradientBoostingRegressor":  {"tol": json.Number("1e-7")},
	}
	for _, e := range registry() {
		if e.name == "TableVectorizer" || e.name == "UMAP" { // which scikit-learn lacks
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			require.Contains(t, dumps, e.name, "run testdata/generate/default_params.py")
			path := filepath.Join(t.TempDir(), "params.json")
			writeText(t, path, dumps[e.name])
			given, err := readParams(path, nil)
			require.NoError(t, err)
			assert.Equal(t, resolvedParams(t, e.name, differences[e.name]), resolvedParams(t, e.name, given))
		})
	}
}

func TestWhatIsNotOfferedTakesOnlyItsDefault(t *testing.T) {
	_, err := newPlan("AgglomerativeClustering", map[string]any{"connectivity": []any{}})
	require.ErrorContains(t, err, "connectivity is [], but must be null")
	assert.Contains(t, estimatorNamed(t, "AgglomerativeClustering").help(), "compute_distances, connectivity=null")
	_, err = newPlan("SVC", map[string]any{"probability": "yes"})
	require.EqualError(t, err, `probability is "yes", but must be true or false`)
}

func TestPythonsConstantsAreRespelledOutsideStrings(t *testing.T) {
	assert.JSONEq(t, `{"C": "inf", "low": "-inf", "gap": null, "words": ["NaN", "a \" Infinity"], "dtype": "float32"}`,
		string(fromPython([]byte(`{"C": Infinity, "low": -Infinity, "gap": NaN, "words": ["NaN", "a \" Infinity"], "dtype": "<class 'numpy.float32'>"}`))))
}

func TestAStepThatIgnoresAParameterDoesNotMakeItAmbiguous(t *testing.T) {
	p, err := newPlan("PCA,Lasso", map[string]any{"tol": json.Number("0.5")})
	require.NoError(t, err)
	assert.Equal(t, 0.5, object(p[1].params.current())["tol"])
	_, err = newPlan("PCA,Ridge", map[string]any{"tol": json.Number("0.5")})
	require.NoError(t, err)
	_, err = newPlan("PCA,Ridge", map[string]any{"tol": "small"})
	require.ErrorContains(t, err, `tol is "small"`)
}
