package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// writeGroups writes three well-separated groups, with a text class and a target of 1 + 2a - c.
func writeGroups(t *testing.T, path string, rows int) {
	random, text := rand.New(rand.NewPCG(1, 2)), "id,a,b,c,kind,y\n"
	for row := range rows {
		x := []float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
		x[row%3] += 20
		text += fmt.Sprintf("r%d,%v,%v,%v,%s,%v\n", row, x[0], x[1], x[2], []string{"oak", "ash", "elm"}[row%3], 1+2*x[0]-x[2])
	}
	writeText(t, path, text)
}

func estimatorNamed(t *testing.T, name string) class {
	t.Helper()
	e, err := findEstimator(name)
	require.NoError(t, err)
	return e
}

func fitGroups(e class) string {
	target := map[estimator.Task]string{estimator.Regression: "--target y ", estimator.Classification: "--target kind "}[e.task]
	if estimator.Describe(e.blank()).Supports.Has(estimator.Target) {
		target = "--target y "
	}
	target += map[string]string{
		"ColumnTransformer":  "--set remainder=StandardScaler ", // its defaults drop every column
		"LocalOutlierFactor": "--set novelty=true ",             // or it takes no new rows
		"SVC":                "--set probability=true ",
		"TSNE":               "--set perplexity=5 ", // which must be less than the number of rows
	}[e.name]
	return "fit " + e.name + " groups.csv --select a,b,c --backend cpu " + target
}

func TestEveryEstimatorFitsSavesAndAnswers(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	writeText(t, "groups.csv", strings.ReplaceAll(readText(t, "groups.csv"), ",-", ",")) // since some estimators take counts
	for _, e := range registry() {
		if estimator.Describe(e.blank()).TakesCorpus() { // which text_test.go has
			continue
		}
		fit := fitGroups(e)
		stdout, _ := expectStatus(t, 0, fit+"--out m")
		expectText(t, stdout, "Fitted "+e.name+" to 30 rows x 3 columns", "ran on CPU", "time")
		expectText(t, succeed(t, "inspect m"), e.name, "feature_names_in a, b, c")
		loaded, err := estimators.Load[estimators.Model]("m")
		require.NoError(t, err)
		assert.IsType(t, e.blank(), loaded)
		m, err := loadModel("m")
		require.NoError(t, err)
		for _, method := range methods {
			if line := method.name + " m groups.csv --backend cpu"; !method.offered(m) {
				refuse(t, exitUsage, line, "has no "+method.name)
			} else if method.name != inverseName {
				assert.Equal(t, 30, strings.Count(succeed(t, line), "\n"), "rows from %s of %s", method.name, e.name)
			}
		}

		// What inspect shows must be what fit takes.
		shown := succeed(t, "inspect m --json")
		var d struct{ Params json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(shown), &d))
		writeText(t, "p.json", string(d.Params))
		expectStatus(t, 0, fit+"--out m --params p.json")
		assert.Equal(t, shown, succeed(t, "inspect m --json"), "%s with its own parameters", e.name)
		if e.task != estimator.Search {
			expectStatus(t, 0, fit+"--result r.parquet --keep id")
			r := tableIn(t, "r.parquet")
			assert.Equal(t, 30, r.NumRows(), e.name)
			require.Greater(t, len(r.Names()), 1, e.name)
			assert.Equal(t, "id", r.Names()[0], e.name)
		}
	}
}

func TestParametersReachTheModel(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	for line, want := range map[string]string{
		"Ridge alpha=0 fit_intercept=False positive=true solver=svd": `{"alpha":0,"fit_intercept":false,"positive":true}`,
		"ElasticNet l1_ratio=0.25 tol=1e-8 max_iter=77":              `"l1_ratio":0.25,"max_iter":77,"positive":false,"tol":1e-8`,
		"ElasticNetCV l1_ratio=[0.5,1] alphas=3 cv=2":                `{"alphas":3,"cv":2,"eps":0.001,"fit_intercept":true,"l1_ratio":[0.5,1],`,
		"LassoCV alphas=(0.5,1)":                                     `{"alphas":[`,
		"LogisticRegression penalty=None":                            `{"C":"inf",`,
		"LogisticRegression penalty=l1 class_weight=balanced":        `"class_weight":"balanced","fit_intercept":true,"l1_ratio":1,`,
		`LogisticRegression class_weight={"oak":3}`:                  `"class_weight":{"oak":3}`,
		`TargetEncoder categories=[[2,"3",null],[],[]] smooth=2`:     `{"categories":[["2","3",""],[],[]],"cv":5,"random_state":0,"shuffle":true,"smooth":2,`,
		"OneHotEncoder drop=if_binary min_frequency=0.01":            `{"categories":"auto","drop":"if_binary","handle_unknown":"error","max_categories":null,"min_frequency":0.01,"sparse_output":"auto"}`,
		"OrdinalEncoder encoded_missing_value=nan":                   `"encoded_missing_value":null,`,
		"PCA n_components=0.9 whiten=true":                           `{"n_components":0.9,"whiten":true}`,
		"MinMaxScaler feature_range=(-1,3)":                          `"feature_range":[-1,3]`,
		"StandardScaler with_mean=false":                             `{"with_mean":false,"with_std":true}`,
		"KNeighborsRegressor metric=minkowski p=1 weights=distance":  `{"metric":"manhattan","n_neighbors":5,"weights":"distance"}`,
		"HDBSCAN min_cluster_size=4 cluster_selection_method=leaf":   `"cluster_selection_method":"leaf","max_cluster_size":null,"metric":"euclidean","min_cluster_size":4,`,
		"UMAP n_epochs=0 min_dist=0 init=random":                     `"min_dist":0,"n_components":2,"n_epochs":0,`,
	} {
		name, settings, _ := strings.Cut(line, " ")
		expectStatus(t, 0, fitGroups(estimatorNamed(t, name))+"--out m --set "+strings.ReplaceAll(settings, " ", " --set "))
		expectText(t, succeed(t, "inspect m --json"), want)
	}
	for line, cause := range map[string]string{
		"LogisticRegression solver=liblinear":        `solver is "liblinear"`,
		"LogisticRegression penalty=l2 l1_ratio=0.5": "means an l1_ratio of 0",
		"LogisticRegression penalty=None C=2":        "C can have no effect",
		`LogisticRegression class_weight={"oka":3}`:  `did you mean "oak"?`,
		"LogisticRegression C=0":                     "C is 0",
		"DBSCAN eps=0":                               "eps is 0",
		"DBSCAN metric=cosine p=1":                   "p is 1",
		"DBSCAN n_jobs=2":                            "GOMAXPROCS",
		"PCA n_components=1.5":                       "n_components is 1.5",
		"PCA n_component=1":                          `did you mean "n_components"?`,
		"MinMaxScaler feature_range=[0,0]":           "two increasing numbers",
	} {
		name, settings, _ := strings.Cut(line, " ")
		refuse(t, exitUsage, fitGroups(estimatorNamed(t, name))+"--set "+strings.ReplaceAll(settings, " ", " --set "), cause)
	}
	refuse(t, exitFailure, fitGroups(estimatorNamed(t, "HDBSCAN"))+"--set min_samples=31", "min_samples is 31, but must be at most 30")
}

func TestModelsThatTheLibrarySavedAnswerTheSame(t *testing.T) {
	folder, err := filepath.Abs("../../estimators/testdata/v1")
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(folder, "*.model"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), len(registry()), "models in %s", folder)
	workspace(t)
	rows := [][]float64{{11, 0.5, -1}, {0, 13, 0.25}, {1, -2, 12.5}} // the categories of the stored encoders
	writeRows(t, "x.npy", rows)
	x, err := estimators.FromRows(rows)
	require.NoError(t, err)
	for _, path := range paths {
		writeText(t, "m", readText(t, path))
		assert.True(t, json.Valid([]byte(succeed(t, "inspect m --json"))), "%s: inspect gave no JSON", path)
		model, err := estimators.Load[any](path)
		require.NoError(t, err)
		if own, ok := model.(estimator.Model); ok && estimator.InputOf(own).Schema().HasText() {
			continue
		}
		switch m := model.(type) {
		case estimators.Predictor[[]float64]:
			want, err := m.Predict(t.Context(), x)
			require.NoError(t, err)
			expectClose(t, numbers(t, succeed(t, "predict m x.npy --backend cpu")), want...)
		case estimators.Predictor[[]int]:
			want, err := m.Predict(t.Context(), x)
			require.NoError(t, err)
			expectClose(t, numbers(t, succeed(t, "predict m x.npy --backend cpu")), reference.Numbers(want)...)
		case estimators.Transformer:
			want, err := m.Transform(t.Context(), x)
			require.NoError(t, err)
			expectClose(t, numbers(t, succeed(t, "transform m x.npy --backend cpu")), reference.Elements(want)...)
		}
	}
}
