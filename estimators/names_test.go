package estimators_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

func namedRows(t *testing.T, names []string, rows ...[]float64) *data.Matrix {
	x, err := data.FromRows(rows)
	require.NoError(t, err)
	return matrix.WithSchema(x, schema.OfNumbers(names))
}

// The first release's command wrote these files, from tall thin oaks and short stout ashes.
func TestNamesInTheFirstReleasesFilesAreUsedAndKept(t *testing.T) {
	for _, name := range []string{"LogisticRegression", "ClassifierPipeline"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "named", name+".model")
			for range 2 {
				model, err := estimators.Load[interface {
					estimators.Model
					estimators.Predictor[[]int]
					FeatureNamesIn() []string
					ClassNames() []string
				}](path)
				require.NoError(t, err)
				assert.Equal(t, []string{"height", "girth"}, model.FeatureNamesIn())
				assert.Equal(t, []string{"ash", "oak"}, model.ClassNames())
				for _, x := range []mat.Matrix{
					namedRows(t, []string{"girth", "age", "height"}, []float64{1, 50, 9}, []float64{9, 50, 1}),
					mat.NewDense(2, 2, []float64{9, 1, 1, 9}),
				} {
					labels, err := model.Predict(t.Context(), x)
					require.NoError(t, err)
					assert.Equal(t, []int{1, 0}, labels)
				}
				path = filepath.Join(t.TempDir(), "again.model")
				require.NoError(t, estimators.Save(path, model))
			}
			encoded, err := os.ReadFile(path)
			require.NoError(t, err)
			var names modelfile.Names
			require.NoError(t, modelfile.Decode(encoded, modelfile.Contents{Estimator: name, Params: new(any), Attributes: new(any), Names: &names}))
			assert.Equal(t, modelfile.Names{Columns: []string{"height", "girth"}, Targets: []string{"kind"}, Classes: []string{"ash", "oak"}}, names,
				"the outermost header, which is all that the first release reads")
		})
	}
}

// The command fitted this pipeline to examples/serve/subscribers.csv. Its schema has an unused id, a date's format and categories.
func TestAStoredModelOfATableAnswersTheSame(t *testing.T) {
	path := filepath.Join("testdata", "named", "Table.model")
	model := load[estimators.Model](t, path)
	assert.Equal(t, readFile(t, path), marshal(t, model), "saving it again does not give the same file")
	records, err := estimators.NewRecordModel(model)
	require.NoError(t, err)
	p, err := records.Predict(t.Context(), map[string]any{"joined": "03/04/2024", "plan": "basic", "monthly_fee": nil, "support_calls": 6, "autopay": false})
	require.NoError(t, err)
	approx.Equal(t, 0.002977947613586204, p.Probabilities["no"], approx.Tolerance{Rel: 1e-12})
}

func TestClassNamesMustCoverTheLabels(t *testing.T) {
	x := mat.NewDense(2, 1, []float64{0, 1})
	_, err := estimators.LogisticRegression{}.Fit(t.Context(), x, []int{0, 2}, estimators.WithClassNames([]string{"a", "b"}))
	assert.ErrorContains(t, err, "class names for 0 to 1")
	_, err = estimators.KNeighborsClassifier{NNeighbors: 1}.Fit(t.Context(), x, []int{0, 1}, estimators.WithClassNames([]string{"a", "a"}))
	assert.ErrorContains(t, err, "a name twice")
}

func TestLaterBatchesAndIndexesMatchByName(t *testing.T) {
	first, swapped := namedRows(t, []string{"a", "b"}, []float64{0, 10}, []float64{2, 30}), namedRows(t, []string{"b", "a"}, []float64{29, 4})
	settings := cluster.MiniBatchKMeans{NClusters: 1}
	model, err := settings.PartialFit(t.Context(), nil, first)
	require.NoError(t, err)
	model, err = settings.PartialFit(t.Context(), model, swapped)
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 23}, model.ClusterCenters().RawRowView(0))
	assert.Equal(t, []string{"a", "b"}, model.FeatureNamesIn())

	index, err := estimators.NearestNeighbors{}.Index(t.Context(), first)
	require.NoError(t, err)
	defer index.Close()
	found, err := index.KNeighbors(t.Context(), swapped, 1)
	require.NoError(t, err)
	assert.Equal(t, []int{1}, found.Indices)
}

func TestRanksShareOneSchema(t *testing.T) {
	fit := func(shards ...*data.Matrix) ([][]string, []error) {
		names := make([][]string, len(shards))
		return names, testranks.New(t, len(shards)).Run(func(c data.Communicator) error {
			model, err := estimators.KMeans{NClusters: 1}.Fit(t.Context(), shards[c.Rank()], data.WithCommunicator(c))
			names[c.Rank()] = model.FeatureNamesIn()
			return err
		})
	}
	x := namedRows(t, []string{"a", "b"}, []float64{1, 2})
	names, errs := fit(nil, x, x)
	assert.Equal(t, make([]error, 3), errs)
	assert.Equal(t, [][]string{{"a", "b"}, {"a", "b"}, {"a", "b"}}, names)

	_, errs = fit(x, namedRows(t, []string{"b", "a"}, []float64{2, 1}))
	for _, err := range errs {
		assert.ErrorContains(t, err, "the columns of X on rank 1 differ from those on rank 0")
	}
}
