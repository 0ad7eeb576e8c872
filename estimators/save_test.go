package estimators_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/importer"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

var addFiles = flag.Bool("add-model-files", false, "write the version 1 files that are missing; existing ones never change")

const storedRows, storedCols = 40, 3

var askedRows = []float64{11, 0.5, -1, 0, 13, 0.25, 1, -2, 12.5}

// fitters fits every kind of model, under its name in a file: each estimator with its defaults, and the pipelines.
func fitters(ctx context.Context) map[string]func(testing.TB) estimators.Model {
	features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 2})
	all := map[string]any{
		"Pipeline": estimators.Pipe(features, estimators.KMeans{NClusters: 3}),
		"ColumnTransformer": estimators.ColumnTransformer{Remainder: "passthrough", Transformers: []estimators.ColumnStep{
			{Name: "reduced", Transformer: features, Columns: []string{"x2", "x0"}}, {Name: "scaled", Transformer: estimators.MinMaxScaler{}, Columns: []string{"x0"}},
		}},
		"RegressorPipeline":  estimators.PipeSupervised(features, estimators.Ridge{}),
		"ClassifierPipeline": estimators.PipeSupervised(features, estimators.LogisticRegression{}),

		"CalibratedClassifierCV": estimators.CalibratedClassifierCV{Estimator: estimators.Any(estimators.LogisticRegression{}), CV: estimators.KFold{NSplits: 2}},
	}
	for _, model := range catalog.Models() {
		spec := estimator.Describe(model)
		all[spec.Name] = spec.Settings
	}
	all["LocalOutlierFactor"] = estimators.LocalOutlierFactor{Novelty: true} // without which it takes no new rows
	fitters := map[string]func(testing.TB) estimators.Model{}
	for name, settings := range all {
		fitters[name] = func(t testing.TB) estimators.Model { return fitAny(ctx, t, settings) }
	}
	for name, objective := range map[string]string{"ImportedClassifier": "binary sigmoid:0.5", "ImportedRegressor": "poisson"} {
		fitters[name] = func(t testing.TB) estimators.Model {
			model, err := importer.Read[estimators.Model](ctx, strings.NewReader(fmt.Sprintf(lightGBMModel, objective)), importer.Options{})
			require.NoError(t, err)
			return model
		}
	}
	return fitters
}

// lightGBMModel has a split on categories, and one that takes zero for missing.
const lightGBMModel = `tree
version=v4
num_tree_per_iteration=1
max_feature_idx=2
objective=%s
feature_names=Column_0 Column_1 Column_2

Tree=0
num_leaves=3
num_cat=1
split_feature=1 0
split_gain=3 1
threshold=0 5
decision_type=1 4
left_child=-1 -2
right_child=1 -3
leaf_value=0.75 -0.5 0.125
leaf_count=10 20 10
internal_count=40 30
cat_boundaries=0 1
cat_threshold=1

end of trees
`

// fitAny calls the method Fit, with whichever targets it takes.
func fitAny(ctx context.Context, t testing.TB, settings any) estimators.Model {
	x, classes, y := threeGroups(t, storedRows, storedCols)
	method, args := reflect.ValueOf(settings).MethodByName("Fit"), []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(countsIfNeeded(settings, x))}
	if _, encodes := method.Type().Out(0).MethodByName("Categories"); encodes { // which must have seen the values that it is asked about
		args[1] = reflect.ValueOf(mat.NewDense(storedRows, storedCols, slices.Repeat(askedRows, storedRows)[:storedRows*storedCols]))
	}
	if estimator.DescribeTransformer(settings).TakesCorpus() {
		args[1] = reflect.ValueOf(storedCorpus("Red fish, blue fish", "one fish", "Ο ΔΡΟΜΟΣ is red"))
	}
	for _, targets := range []any{classes, y} {
		if method.Type().In(2) == reflect.TypeOf(targets) {
			args = append(args, reflect.ValueOf(targets))
		}
	}
	results := method.Call(append(args, reflect.ValueOf(data.WithTarget(y))))
	err, _ := results[1].Interface().(error)
	require.NoError(t, err)
	return results[0].Interface().(estimators.Model)
}

// countsIfNeeded returns x, or its absolute values for an estimator that refuses negative ones.
func countsIfNeeded(settings any, x mat.Matrix) mat.Matrix {
	switch settings.(type) {
	case *estimators.MultinomialNB, *estimators.ComplementNB:
		var counts mat.Dense
		counts.Apply(func(_, _ int, v float64) float64 { return max(v, -v) }, x)
		return &counts
	default:
		return x
	}
}

func storedCorpus(documents ...string) *data.Matrix {
	x, _ := data.FromDocuments(documents)
	return x
}

func storedFile(name string) string { return filepath.Join("testdata", "v1", name) }

// answers is what a model says about some new rows, by each method that it has.
func answers(ctx context.Context, model estimators.Model) (all []float64, err error) {
	x, _ := data.FromSlice(3, storedCols, askedRows)
	if own, ok := model.(estimator.Model); ok && estimator.InputOf(own).Schema().HasText() {
		x = storedCorpus("two red fish fish", "", "δρομος")
	}
	note := func(values []float64, failure error) { all, err = append(all, values...), errors.Join(err, failure) }
	if m, ok := model.(estimators.Predictor[[]float64]); ok {
		note(m.Predict(ctx, x))
	}
	if m, ok := model.(estimators.Predictor[[]int]); ok {
		labels, err := m.Predict(ctx, x)
		note(reference.Numbers(labels), err)
	}
	if m, ok := model.(estimators.Transformer); ok {
		mapped, err := m.Transform(ctx, x)
		if note(nil, err); err == nil && matrix.SchemaOf(x).HasText() { // a million hashed columns are too many to list
			_, indices, values, err := data.ToCSR[float64](ctx, mapped)
			note(append(reference.Numbers(indices), values...), err)
		} else if err == nil {
			note(reference.Elements(mapped), nil)
		}
	}
	if m, ok := model.(*estimators.NearestNeighborsModel); ok {
		found, err := m.KNeighbors(ctx, x, 2)
		note(found.Distances, err)
	}
	if m, ok := model.(interface{ Labels() []int }); ok {
		note(reference.Numbers(m.Labels()), nil)
	}
	switch m := model.(type) {
	case *estimators.IsolationForestModel, *estimators.UMAPModel: // their stored answers end here
	case interface {
		estimator.Model // and not a pipeline, which has the method whatever its last step
		ScoreSamples(context.Context, mat.Matrix) ([]float64, error)
	}:
		note(m.ScoreSamples(ctx, x))
	case interface{ Embedding() *data.Matrix }:
		note(reference.Elements(m.Embedding()), nil)
	case *estimators.SVCModel:
		decisions, err := m.DecisionFunction(ctx, x)
		if note(nil, err); err == nil {
			note(reference.Elements(decisions), nil)
		}
	}
	return all, err
}

func TestAModelFromTheGPUAnswersTheSameFromAFileOnTheCPU(t *testing.T) {
	gpu, path := gputest.GPU(t), filepath.Join(t.TempDir(), "model")
	for name, fit := range fitters(gpu) {
		t.Run(name, func(t *testing.T) {
			model := fit(t)
			want, err := answers(gpu, model)
			require.NoError(t, err)
			require.NotEmpty(t, want)
			require.NoError(t, estimators.Save(path, model))
			got, err := answers(gputest.CPU(t), load[estimators.Model](t, path))
			require.NoError(t, err)
			approx.Slices(t, want, got, approx.Tolerance{})
		})
	}
}

// Every later release must read these files whole, and answer as the release that wrote them did.
func TestVersion1Files(t *testing.T) {
	ctx := gputest.CPU(t)
	for name, fit := range fitters(ctx) {
		t.Run(name, func(t *testing.T) {
			modelPath, answersPath := storedFile(name+".model"), storedFile(name+".json")
			if _, err := os.Stat(modelPath); *addFiles && errors.Is(err, fs.ErrNotExist) {
				model := fit(t)
				values, err := answers(ctx, model)
				require.NoError(t, err)
				text, err := json.Marshal(values)
				require.NoError(t, err)
				require.NoError(t, estimators.Save(modelPath, model))
				require.NoError(t, os.WriteFile(answersPath, append(text, '\n'), 0o600))
			}
			require.FileExists(t, modelPath, "for a new estimator, run go test ./estimators -run Version1 -add-model-files")
			var want []float64
			require.NoError(t, json.Unmarshal(readFile(t, answersPath), &want))
			model := load[estimators.Model](t, modelPath)
			got, err := answers(ctx, model)
			require.NoError(t, err)
			assert.NoError(t, roundOff.Check(got, want))
			assert.Equal(t, readFile(t, modelPath), marshal(t, model), "saving it again does not give the same file")
		})
	}
}

// These files are from before the scalers had a PartialFit.
func TestOldScalersAreContinuedOrRefused(t *testing.T) {
	ctx, batch := gputest.CPU(t), mat.NewDense(1, storedCols, []float64{100, 0, 0})
	_, err := estimators.StandardScaler{}.PartialFit(ctx, load[*estimators.StandardScalerModel](t, storedFile("StandardScaler.model")), batch)
	assert.ErrorContains(t, err, "a release that had no PartialFit")
	old := load[*estimators.MinMaxScalerModel](t, storedFile("MinMaxScaler.model"))
	continued, err := old.Settings().PartialFit(ctx, old, batch)
	require.NoError(t, err)
	assert.Equal(t, old.DataMin(), continued.DataMin())
	assert.Equal(t, append([]float64{100}, old.DataMax()[1:]...), continued.DataMax())
	assert.Equal(t, old.NSamplesSeen()+1, continued.NSamplesSeen())
}

func TestLoadByType(t *testing.T) {
	type features = *estimators.PipelineModel[*estimators.StandardScalerModel, *estimators.PCAModel]
	path := storedFile("RegressorPipeline.model")
	typed := load[*estimators.SupervisedPipelineModel[[]float64, features, *estimators.RidgeModel]](t, path)
	assert.Equal(t, 2, typed.First().Last().NComponents())
	assert.Len(t, typed.Last().Coef().RawRowView(0), 2)
	load[estimators.Predictor[[]float64]](t, path)

	refusesToLoad[*estimators.KMeansModel](t, path)
	refusesToLoad[estimators.Predictor[[]int]](t, path)
	refusesToLoad[*int](t, path)
	refusesToLoad[estimators.Ridge](t, path)
	refusesToLoad[*estimators.SupervisedPipelineModel[[]float64, features, *estimators.LassoModel]](t, path)
}

func refusesToLoad[M any](t *testing.T, path string) {
	t.Helper()
	_, err := estimators.Load[M](path)
	assert.ErrorContains(t, err, path)
}

// resealed mends the lengths and checksums of a file, so that a change gets past them.
func resealed(file []byte) []byte {
	const preamble = 28
	if len(file) < preamble+4 {
		return file
	}
	file = slices.Clone(file)
	binary.LittleEndian.PutUint64(file[16:], uint64(len(file)))
	for _, end := range []int{preamble - 4, len(file) - 4} {
		binary.LittleEndian.PutUint32(file[end:], crc32.Checksum(file[:end], crc32.MakeTable(crc32.Castagnoli)))
	}
	return file
}

func loadBytes(t *testing.T, file []byte) (estimators.Model, error) {
	path := filepath.Join(t.TempDir(), "model")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	return estimators.Load[estimators.Model](path)
}

func TestBadFilesSayWhy(t *testing.T) {
	good := readFile(t, storedFile("Pipeline.model"))
	changed := func(at int, to byte) []byte { return slices.Concat(good[:at], []byte{to}, good[at+1:]) }
	for want, file := range map[error][]byte{
		estimators.ErrNotAModelFile: []byte("a,b\n1,2\n"),
		estimators.ErrTruncatedFile: good[:len(good)-9],
		estimators.ErrDamagedFile:   changed(len(good)-9, ^good[len(good)-9]),
		estimators.ErrNewerFile:     resealed(changed(8, 2)),
	} {
		_, err := loadBytes(t, file)
		assert.ErrorIs(t, err, want)
	}
}

func TestAFailedSaveKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	model := load[*estimators.RidgeModel](t, storedFile("Ridge.model"))
	require.NoError(t, estimators.Save(path, model))
	assert.Error(t, estimators.Save(path, new(estimators.RidgeModel)))
	assert.Error(t, estimators.Save(path, nil))
	assert.Equal(t, model, load[*estimators.RidgeModel](t, path), "the file changed")
}

func FuzzLoad(f *testing.F) {
	paths, err := filepath.Glob(storedFile("*.model"))
	require.NoError(f, err)
	for _, path := range paths {
		f.Add(readFile(f, path))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if model, err := loadBytes(t, resealed(file)); err == nil {
			marshal(t, model)
			ctx, cancel := context.WithTimeout(gputest.CPU(t), time.Second) // a file may ask for any number of epochs
			defer cancel()
			_, _ = answers(ctx, model)
		}
		runtime.ReadMemStats(&after)
		assert.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, 32<<20+100*uint64(len(file)), "bytes allocated for a file of %d", len(file))
	})
}
