package estimators_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// variant is a model whose file has parts, or meanings, that the file of its estimator's defaults lacks.
type variant struct {
	settings any // nil for a file from Python
	input    variantInput
	opts     []data.FitOption
}

func variants(t *testing.T) map[string]variant {
	inputs, all := variantInputs(t), map[string]variant{}
	add := func(name, input string, settings any, opts ...data.FitOption) {
		require.Contains(t, inputs, input)
		all[name] = variant{settings, inputs[input], opts}
	}
	// These keep training rows, in the form that they were given.
	for name, settings := range map[string]any{
		"NearestNeighbors":     estimators.NearestNeighbors{NNeighbors: 2, Metric: data.Cosine},
		"KNeighborsClassifier": estimators.KNeighborsClassifier{Weights: "distance"},
		"KNeighborsRegressor":  estimators.KNeighborsRegressor{NNeighbors: 3},
		"LocalOutlierFactor":   estimators.LocalOutlierFactor{NNeighbors: 4, Novelty: true, Contamination: 0.2},
		"UMAP":                 estimators.UMAP{NNeighbors: 4, NEpochs: new(10)},
		"SVC":                  estimators.SVC{Probability: true, Balanced: true},
		"SVR":                  estimators.SVR{Kernel: data.SigmoidKernel, Gamma: 0.125, Coef0: -1},
		"KernelRidge":          estimators.KernelRidge{Kernel: data.PolynomialKernel, Degree: 2},
		"Nystroem":             estimators.Nystroem{NComponents: 4, Gamma: 0.5},
	} {
		for _, form := range []string{"float32", "sparse", "sparse32"} {
			add(name+"-"+form, form, settings)
		}
	}
	names := data.WithClassNames([]string{"ash", "oak", "yew"})
	weights := data.WithWeights(series(0, variantRows, func(i int) float64 { return float64(i % 4) }))
	corners, start := mat.NewDense(3, 3, []float64{2, 0, 0, 0, 2, 0, 0, 0, 2}), mat.DenseCopyOf(inputs["dense"].train).Slice(0, variantRows, 0, 2)
	graph, err := fit(gputest.CPU(t), t, estimators.NearestNeighbors{}, inputs["dense"].train).TrainingKNeighbors(gputest.CPU(t), 3)
	require.NoError(t, err)

	add("NearestNeighbors-approximate", "embeddings", estimators.NearestNeighbors{Recall: 0.8, Metric: data.Cosine})
	add("NearestNeighbors-compressed", "embeddings", estimators.NearestNeighbors{Recall: 0.8, Compress: true})
	add("LocalOutlierFactor-training", "dense", estimators.LocalOutlierFactor{NNeighbors: 4})
	add("KernelDensity-weights", "float32", estimators.KernelDensity{BandwidthRule: "scott", Kernel: "exponential"}, weights)
	add("HDBSCAN-float32", "float32", estimators.HDBSCAN{MinClusterSize: 3, Alpha: 1.5, Metric: data.Manhattan})
	add("AgglomerativeClustering-threshold", "dense", estimators.AgglomerativeClustering{DistanceThreshold: new(1.5), Linkage: "average"})
	add("KMeans-init", "dense", estimators.KMeans{InitCenters: corners, NClusters: 3})
	add("UMAP-given", "dense", estimators.UMAP{NNeighbors: 4, NEpochs: new(10), InitEmbedding: start, PrecomputedKNN: &graph})
	add("TSNE-init", "dense", estimators.TSNE{Perplexity: 4, MaxIter: 250, InitEmbedding: start, Method: "exact"})
	add("GaussianMixture-tied", "dense", estimators.GaussianMixture{NComponents: 3, CovarianceType: "tied"})
	add("GaussianMixture-spherical", "dense", estimators.GaussianMixture{NComponents: 3, CovarianceType: "spherical"})
	add("GaussianMixture-diag", "dense", estimators.GaussianMixture{
		NComponents: 3, CovarianceType: "diag", MeansInit: corners, PrecisionsInit: mat.NewDense(3, 3, slices.Repeat([]float64{2}, 9)), WeightsInit: []float64{0.25, 0.25, 0.5},
	})
	add("EmpiricalCovariance-noprecision", "dense", estimators.EmpiricalCovariance{NoPrecision: true, AssumeCentered: true})
	add("PCA-sparse", "sparse", estimators.PCA{NComponents: 2, Whiten: true})
	add("IncrementalPCA-wide", "short", estimators.IncrementalPCA{})

	add("RidgeCV-leaveoneout", "dense", estimators.RidgeCV{LeaveOneOut: true})
	add("LogisticRegression-sparse", "sparse", estimators.LogisticRegression{L1Ratio: 0.5}, names)
	add("LinearSVC-l1", "dense", estimators.LinearSVC{Penalty: "l1", ClassWeight: map[int]float64{1: 2}})
	add("SVC-ovo", "dense", estimators.SVC{Kernel: data.LinearKernel, DecisionFunctionShape: "ovo"}, names)
	add("MultinomialNB-alphas", "dense", estimators.MultinomialNB{Alphas: []float64{1, 0.5, 2}, ClassPrior: []float64{0.5, 0.25, 0.25}})
	add("ComplementNB-norm", "sparse", estimators.ComplementNB{Norm: true})
	add("BernoulliNB-binarize", "dense", estimators.BernoulliNB{Binarize: 1, UniformPrior: true})
	add("GaussianNB-priors", "dense", estimators.GaussianNB{Priors: []float64{0.5, 0.25, 0.25}})
	add("CalibratedClassifierCV-isotonic", "dense", estimators.CalibratedClassifierCV{
		Estimator: estimators.Any(estimators.GaussianNB{}), Method: "isotonic", NoEnsemble: true, CV: estimators.KFold{NSplits: 2},
	}, names)
	add("CalibratedClassifierCV-sigmoid", "dense", estimators.CalibratedClassifierCV{Estimator: estimators.Any(estimators.LinearSVC{}), CV: estimators.KFold{NSplits: 2}})

	add("HistGradientBoostingClassifier-table", "table", estimators.HistGradientBoostingClassifier{MaxIter: 3, MinSamplesLeaf: 2, EarlyStopping: new(true), ValidationFraction: new(0.2)}, names)
	add("HistGradientBoostingRegressor-poisson", "table", estimators.HistGradientBoostingRegressor{MaxIter: 3, MinSamplesLeaf: 2, Loss: "poisson"})
	add("RandomForestClassifier-table", "table", estimators.RandomForestClassifier{NEstimators: 4, MaxDepth: 2, OOBScore: true})
	add("RandomForestRegressor-table", "table", estimators.RandomForestRegressor{NEstimators: 4, MaxDepth: 2, OOBScore: true})
	add("IsolationForest-contamination", "dense", estimators.IsolationForest{NEstimators: 3, Contamination: 0.25})

	add("StandardScaler-gaps", "gaps", estimators.StandardScaler{}, weights)
	add("StandardScaler-nostd", "dense", estimators.StandardScaler{NoStd: true})
	add("MinMaxScaler-gaps", "gaps", estimators.MinMaxScaler{FeatureRange: [2]float64{-1, 1}})
	add("RobustScaler-noscaling", "dense", estimators.RobustScaler{NoScaling: true})
	add("PolynomialFeatures-range", "dense", estimators.PolynomialFeatures{Degree: new(3), MinDegree: 2, InteractionOnly: true, NoBias: true})
	add("SimpleImputer-table", "table", estimators.SimpleImputer{Strategy: "constant", FillValue: new(-1.0), FillCategory: "none", AddIndicator: true})
	add("OneHotEncoder-infrequent", "table", estimators.OneHotEncoder{MaxCategories: 3, HandleUnknown: "infrequent_if_exist", Drop: "if_binary", SparseOutput: new(true)})
	add("OrdinalEncoder-unknown", "table", estimators.OrdinalEncoder{HandleUnknown: "use_encoded_value", UnknownValue: new(-1), EncodedMissingValue: new(-2)})
	add("TargetEncoder-classes", "table", estimators.TargetEncoder{CV: 2}, data.WithTarget(series(0, variantRows, func(i int) int { return i % 3 })), names)
	add("CountVectorizer-vocabulary", "documents", estimators.CountVectorizer{Vocabulary: []string{"red fish", "cafe", "dog"}, NgramRange: [2]int{1, 2}, StripAccents: "ascii", Binary: true})
	add("HashingVectorizer-characters", "documents", estimators.HashingVectorizer{NFeatures: 8, Analyzer: "char_wb", NgramRange: [2]int{2, 3}, Norm: "l1"})

	words := estimators.TfidfVectorizer{StopWords: []string{"the"}, MinDFFraction: 0.2, MaxFeatures: 9, SublinearTF: true, DType: "float32"}
	add("ClassifierPipeline-text", "documents", estimators.PipeSupervised(words, estimators.MultinomialNB{}), names)
	add("Pipeline-text", "documents", estimators.Pipe(estimators.Pipe(words, estimators.TruncatedSVD{}), estimators.KMeans{NClusters: 3}))
	add("TableVectorizer-mixed", "mixed", estimators.TableVectorizer{MaxTerms: 6})
	add("RegressorPipeline-mixed", "mixed", estimators.PipeSupervised(estimators.TableVectorizer{MaxCategories: 3, MaxTerms: 6}, estimators.Ridge{}))
	add("ColumnTransformer-mixed", "mixed", estimators.ColumnTransformer{NoPrefix: true, SparseOutput: new(true), Transformers: []estimators.ColumnStep{
		{Name: "numbers", Transformer: estimators.Pipe(estimators.SimpleImputer{}, estimators.StandardScaler{}), Kinds: []data.Kind{data.Number}},
		{Name: "codes", Transformer: estimators.OneHotEncoder{}, Columns: []string{"city"}},
		{Name: "words", Transformer: words, Columns: []string{"note"}},
	}})

	add("KMeans-named", "dense", fitFunc(func(ctx context.Context, x mat.Matrix) (estimators.Model, error) {
		return estimators.NameClusters(fit(ctx, t, estimators.KMeans{NClusters: 2}, x), []string{"=low", "höher"})
	}))
	add("Pipeline-joined", "table", fitFunc(func(ctx context.Context, x mat.Matrix) (estimators.Model, error) {
		first := fit(ctx, t, estimators.TableVectorizer{}, x)
		return estimators.Join(first, fit(ctx, t, estimators.IsolationForest{NEstimators: 2}, transform(ctx, t, first, x)))
	}))

	// python/gpuaccel.py wrote these, with arrays that no fit in Go has. Their answers are scikit-learn's.
	add("OneHotEncoder-python", "table", nil)
	add("OrdinalEncoder-python", "table", nil)
	add("SVC-python", "dense", nil)
	add("RidgeCV-python", "dense", nil)
	return all
}

// fitFunc is the settings of a model that takes more than one call to make.
type fitFunc func(context.Context, mat.Matrix) (estimators.Model, error)

func (f fitFunc) Fit(ctx context.Context, x mat.Matrix, _ ...data.FitOption) (estimators.Model, error) {
	return f(ctx, x)
}

func (v variant) fit(ctx context.Context, t *testing.T) estimators.Model {
	recalltest.SmallBuilds(t)
	method, args := reflect.ValueOf(v.settings).MethodByName("Fit"), []reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(v.input.train)}
	for _, y := range []any{series(0, variantRows, func(i int) int { return i % 3 }), series(0, variantRows, func(i int) float64 { return float64(i%3*4 + i%5) })} {
		if method.Type().In(2) == reflect.TypeOf(y) {
			args = append(args, reflect.ValueOf(y))
		}
	}
	for _, option := range v.opts {
		args = append(args, reflect.ValueOf(option))
	}
	results := method.Call(args)
	require.Nil(t, results[1].Interface())
	return results[0].Interface().(estimators.Model)
}

// answersByMethod calls each method that takes only rows, and those that give a result for each training row. It leaves out any
// that this model refuses, or whose answer JSON cannot hold.
func answersByMethod(ctx context.Context, model estimators.Model, x mat.Matrix) map[string][]float64 {
	all := map[string][]float64{}
	for method, call := range reflect.ValueOf(model).Methods() {
		var results []reflect.Value
		_, isUMAP := model.(*estimators.UMAPModel) // whose Transform may change; see docs/compatibility.md
		switch in := call.Type(); {
		case slices.Contains([]string{"Labels", "Embedding", "NegativeOutlierFactor"}, method.Name):
			results = call.Call(nil)
		case method.Name == "KNeighbors":
			results = call.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x), reflect.ValueOf(0)})
		case in.NumIn() == 2 && in.In(1) == reflect.TypeFor[mat.Matrix]() && !isUMAP && method.Name != "InverseTransform":
			results = call.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(x)})
		}
		if results == nil || len(results) > 1 && !results[len(results)-1].IsNil() {
			continue
		}
		switch result := results[0].Interface().(type) {
		case []float64:
			all[method.Name] = result
		case []int:
			all[method.Name] = reference.Numbers(result)
		case mat.Matrix:
			all[method.Name] = reference.Elements(result)
		case neighbors.Neighbors:
			all[method.Name] = append(reference.Numbers(result.Indices), result.Distances...)
		}
		if slices.ContainsFunc(all[method.Name], func(v float64) bool { return math.IsInf(v, 0) }) { // such as the log of a probability of 0
			delete(all, method.Name)
		}
	}
	return all
}

func TestVersion1Variants(t *testing.T) {
	ctx := gputest.CPU(t)
	for name, v := range variants(t) {
		t.Run(name, func(t *testing.T) {
			modelPath, answersPath := storedFile("variants/"+name+".model"), storedFile("variants/"+name+".json")
			if _, err := os.Stat(modelPath); *addFiles && errors.Is(err, fs.ErrNotExist) {
				model := v.fit(ctx, t)
				text, err := json.Marshal(answersByMethod(ctx, model, v.input.asked))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(answersPath, append(text, '\n'), 0o600))
				require.NoError(t, estimators.Save(modelPath, model))
			}
			var want map[string][]float64
			require.NoError(t, json.Unmarshal(readFile(t, answersPath), &want))
			require.NotEmpty(t, want)
			model := load[estimators.Model](t, modelPath)
			if v.settings != nil {
				assert.Equal(t, readFile(t, modelPath), marshal(t, model), "saving it again does not give the same file")
			}
			again, err := loadBytes(t, marshal(t, model))
			require.NoError(t, err)
			for _, model := range []estimators.Model{model, again} {
				got := answersByMethod(ctx, model, v.input.asked)
				for method, values := range want {
					assert.NoError(t, roundOff.Check(got[method], values), method)
				}
			}
		})
	}
}

// An array that is in no stored file could be renamed, or change its meaning, and no test would notice.
func TestEveryArrayIsInAVersion1File(t *testing.T) {
	family := func(model any) string { return filepath.Base(reflect.TypeOf(model).Elem().PkgPath()) }
	stored := map[[2]string]bool{{"neighbors", "index_filtered_efforts"}: true} // only a collection has it, and neighbors/testdata has one
	require.NoError(t, filepath.WalkDir(storedFile(""), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".model" {
			model := load[estimators.Model](t, path)
			for _, name := range arraysIn(t, readFile(t, path)) {
				stored[[2]string{family(model), name}] = true
			}
		}
		return err
	}))
	for _, model := range catalog.Models() {
		spec := estimator.Describe(model)
		for _, attribute := range spec.State {
			for _, array := range reflect.ValueOf(attribute).FieldByName("arrays").Seq2() {
				name := array.FieldByName("name").String()
				assert.True(t, stored[[2]string{family(model), name}], "%s may save the array %s; add a variant that has it", spec.Name, name)
			}
		}
	}
}

func arraysIn(t *testing.T, file []byte) (names []string) {
	var header struct{ Arrays []struct{ Name string } }
	require.NoError(t, json.Unmarshal(file[28:][:binary.LittleEndian.Uint32(file[12:])], &header))
	for _, array := range header.Arrays {
		names = append(names, array.Name)
	}
	return names
}
