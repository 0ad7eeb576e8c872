package estimators_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

var addFiles = flag.Bool("add-model-files", false, "write the version 1 files that are missing; existing ones never change")

const storedRows, storedCols = 40, 3

func asModel[M estimators.Model](model M, err error) (estimators.Model, error) { return model, err }

// fitters has every kind of model, under its name in a file.
func fitters(ctx context.Context, t testing.TB) map[string]func() (estimators.Model, error) {
	x, classes, y := threeGroups(t, storedRows, storedCols)
	features := estimators.Pipe(estimators.StandardScaler{}, estimators.PCA{NComponents: 2})
	type made = estimators.Model
	return map[string]func() (made, error){
		"KMeans":           func() (made, error) { return asModel(estimators.KMeans{NClusters: 3}.Fit(ctx, x)) },
		"MiniBatchKMeans":  func() (made, error) { return asModel(estimators.MiniBatchKMeans{NClusters: 3, MaxIter: 2}.Fit(ctx, x)) },
		"DBSCAN":           func() (made, error) { return asModel(estimators.DBSCAN{Eps: 3}.Fit(ctx, x)) },
		"HDBSCAN":          func() (made, error) { return asModel(estimators.HDBSCAN{}.Fit(ctx, x)) },
		"PCA":              func() (made, error) { return asModel(estimators.PCA{NComponents: 2, Whiten: true}.Fit(ctx, x)) },
		"TruncatedSVD":     func() (made, error) { return asModel(estimators.TruncatedSVD{}.Fit(ctx, x)) },
		"StandardScaler":   func() (made, error) { return asModel(estimators.StandardScaler{}.Fit(ctx, x)) },
		"MinMaxScaler":     func() (made, error) { return asModel(estimators.MinMaxScaler{Clip: true}.Fit(ctx, x)) },
		"Normalizer":       func() (made, error) { return asModel(estimators.Normalizer{}.Fit(ctx, x)) },
		"LinearRegression": func() (made, error) { return asModel(estimators.LinearRegression{}.Fit(ctx, x, y)) },
		"Ridge":            func() (made, error) { return asModel(estimators.Ridge{}.Fit(ctx, x, y)) },
		"Lasso":            func() (made, error) { return asModel(estimators.Lasso{}.Fit(ctx, x, y)) },
		"ElasticNet":       func() (made, error) { return asModel(estimators.ElasticNet{}.Fit(ctx, x, y)) },
		"RidgeCV":          func() (made, error) { return asModel(estimators.RidgeCV{}.Fit(ctx, x, y)) },
		"LassoCV":          func() (made, error) { return asModel(estimators.LassoCV{Alphas: []float64{1, 0.1}}.Fit(ctx, x, y)) },
		"ElasticNetCV": func() (made, error) {
			return asModel(estimators.ElasticNetCV{Alphas: []float64{1, 0.1}}.Fit(ctx, x, y))
		},
		"LogisticRegression":   func() (made, error) { return asModel(estimators.LogisticRegression{}.Fit(ctx, x, classes)) },
		"NearestNeighbors":     func() (made, error) { return asModel(estimators.NearestNeighbors{}.Fit(ctx, x)) },
		"KNeighborsClassifier": func() (made, error) { return asModel(estimators.KNeighborsClassifier{}.Fit(ctx, x, classes)) },
		"KNeighborsRegressor":  func() (made, error) { return asModel(estimators.KNeighborsRegressor{}.Fit(ctx, x, y)) },
		"UMAP":                 func() (made, error) { return asModel(estimators.UMAP{NNeighbors: 5, NEpochs: new(12)}.Fit(ctx, x)) },
		"Pipeline": func() (made, error) {
			return asModel(estimators.Pipe(features, estimators.KMeans{NClusters: 3}).Fit(ctx, x))
		},
		"RegressorPipeline": func() (made, error) {
			return asModel(estimators.PipeSupervised(features, estimators.Ridge{}).Fit(ctx, x, y))
		},
		"ClassifierPipeline": func() (made, error) {
			return asModel(estimators.PipeSupervised(features, estimators.LogisticRegression{}).Fit(ctx, x, classes))
		},
	}
}

// answers is what a model says about some new rows, by each method that it has.
func answers(ctx context.Context, model estimators.Model) (all []float64, err error) {
	x, _ := data.FromSlice(3, storedCols, []float64{11, 0.5, -1, 0, 13, 0.25, 1, -2, 12.5})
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
		if note(nil, err); err == nil {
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
	return all, err
}

func TestAModelFromTheGPUAnswersTheSameFromAFileOnTheCPU(t *testing.T) {
	gpu, path := gputest.GPU(t), filepath.Join(t.TempDir(), "model")
	for name, fit := range fitters(gpu, t) {
		model := must(fit())(t)
		if err := estimators.Save(path, model); err != nil {
			t.Fatal(err)
		}
		got, want := must(answers(gputest.CPU(t), must(estimators.Load[estimators.Model](path))(t)))(t), must(answers(gpu, model))(t)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

// Every later release must read these files whole, and answer as the release that wrote them did.
func TestVersion1Files(t *testing.T) {
	ctx := gputest.CPU(t)
	for name, fit := range fitters(ctx, t) {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join("testdata", "v1", name)
			if _, err := os.Stat(path + ".model"); *addFiles && errors.Is(err, fs.ErrNotExist) {
				model := must(fit())(t)
				text := must(json.Marshal(must(answers(ctx, model))(t)))(t)
				if err := errors.Join(estimators.Save(path+".model", model), os.WriteFile(path+".json", append(text, '\n'), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			var want []float64
			if err := json.Unmarshal(must(os.ReadFile(path+".json"))(t), &want); err != nil {
				t.Fatal(err)
			}
			model := must(estimators.Load[estimators.Model](path + ".model"))(t)
			closeTo(t, must(answers(ctx, model))(t), want)
			if !slices.Equal(must(model.MarshalBinary())(t), must(os.ReadFile(path+".model"))(t)) {
				t.Error("saving it again does not give the same file")
			}
		})
	}
}

func TestLoadByType(t *testing.T) {
	type features = *estimators.PipelineModel[*estimators.StandardScalerModel, *estimators.PCAModel]
	path := filepath.Join("testdata", "v1", "RegressorPipeline.model")
	typed := must(estimators.Load[*estimators.SupervisedPipelineModel[[]float64, features, *estimators.RidgeModel]](path))(t)
	if typed.First().Last().NComponents() != 2 || len(typed.Last().Coef().RawRowView(0)) != 2 {
		t.Errorf("got %+v", typed)
	}
	must(estimators.Load[estimators.Predictor[[]float64]](path))(t)
	for _, err := range []error{
		errorOf(estimators.Load[*estimators.KMeansModel](path)), errorOf(estimators.Load[estimators.Predictor[[]int]](path)),
		errorOf(estimators.Load[*int](path)), errorOf(estimators.Load[estimators.Ridge](path)),
		errorOf(estimators.Load[*estimators.SupervisedPipelineModel[[]float64, features, *estimators.LassoModel]](path)),
	} {
		if err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v", err)
		}
	}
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
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	return estimators.Load[estimators.Model](path)
}

func TestBadFilesSayWhy(t *testing.T) {
	good := must(os.ReadFile(filepath.Join("testdata", "v1", "Pipeline.model")))(t)
	changed := func(at int, to byte) []byte { return slices.Concat(good[:at], []byte{to}, good[at+1:]) }
	for want, file := range map[error][]byte{
		estimators.ErrNotAModelFile: []byte("a,b\n1,2\n"),
		estimators.ErrTruncatedFile: good[:len(good)-9],
		estimators.ErrDamagedFile:   changed(len(good)-9, ^good[len(good)-9]),
		estimators.ErrNewerFile:     resealed(changed(8, 2)),
	} {
		if _, err := loadBytes(t, file); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAFailedSaveKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	model := must(estimators.Load[*estimators.RidgeModel](filepath.Join("testdata", "v1", "Ridge.model")))(t)
	if err := estimators.Save(path, model); err != nil {
		t.Fatal(err)
	}
	if estimators.Save(path, new(estimators.RidgeModel)) == nil || estimators.Save(path, nil) == nil {
		t.Error("it saved a model that is not fitted")
	}
	if !reflect.DeepEqual(must(estimators.Load[*estimators.RidgeModel](path))(t), model) {
		t.Error("the file changed")
	}
}

func FuzzLoad(f *testing.F) {
	for _, path := range must(filepath.Glob(filepath.Join("testdata", "v1", "*.model")))(f) {
		f.Add(must(os.ReadFile(path))(f))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if model, err := loadBytes(t, resealed(file)); err == nil {
			must(model.MarshalBinary())(t)
			ctx, cancel := context.WithTimeout(gputest.CPU(t), 1e9) // a file may ask for any number of epochs
			defer cancel()
			_, _ = answers(ctx, model)
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20+100*uint64(len(file)) {
			t.Errorf("a file of %d bytes took %d of memory", len(file), after.TotalAlloc-before.TotalAlloc)
		}
	})
}
