package release

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/catalog"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// sharedMethods is the signatures that a method of a model may have, wherever its name appears.
var sharedMethods = map[string][]string{
	"Classes": {"() []int"}, "ClassNames": {"() []string"}, "FeatureNamesOut": {"() []string"}, "Labels": {"() []int"},
	"Converged": {"() bool"}, "NIter": {"() int"}, "NComponents": {"() int"}, "NClusters": {"() int"}, "NTargets": {"() int"},
	"NSamples": {"() float64"}, "NSamplesSeen": {"() float64"}, "NSamplesFit": {"() int"},
	"Coef": {"() *mat.Dense"}, "Intercept": {"() []float64"}, "Embedding": {"() *data.Matrix"},
	"Predict":             {"(ctx, x) ([]int, error)", "(ctx, x) ([]float64, error)"},
	"PredictMulti":        {"(ctx, x) (*mat.Dense, error)"},
	"PredictProba":        {"(ctx, x) (*mat.Dense, error)"},
	"DecisionFunction":    {"(ctx, x) (*mat.Dense, error)", "(ctx, x) ([]float64, error)"},
	"ScoreSamples":        {"(ctx, x) ([]float64, error)"},
	"Transform":           {"(ctx, x) (*data.Matrix, error)"},
	"InverseTransform":    {"(ctx, x) (*data.Matrix, error)"},
	"Score":               {"(ctx, x, opts) (float64, error)", "(ctx, x, []int, opts) (float64, error)", "(ctx, x, []float64, opts) (float64, error)"},
	"ScoreMulti":          {"(ctx, x, x, opts) (float64, error)"},
	"PredictRow":          {"([]float64) (int, error)", "([]float64) (float64, error)"},
	"PredictProbaRow":     {"([]float64, []float64) error"},
	"DecisionFunctionRow": {"([]float64, []float64) error", "([]float64) (float64, error)"},
	"TransformRow":        {"([]float64, []float64) error"},
	"TransformRow32":      {"([]float32, []float32) error"},
}

// methodsOfTask is what every model of a task has.
var methodsOfTask = map[estimator.Task][]string{
	estimator.Classification:    {"Classes", "ClassNames", "Predict", "Score"},
	estimator.Regression:        {"Predict", "Score"},
	estimator.Clustering:        {"Labels"},
	estimator.Embedding:         {"Embedding"},
	estimator.Projection:        {"Transform", "NComponents"},
	estimator.Scaling:           {"Transform"},
	estimator.Encoding:          {"Transform"},
	estimator.OutlierDetection:  {"Predict", "ScoreSamples", "DecisionFunction", "Offset"},
	estimator.DensityEstimation: {"ScoreSamples", "Score"},
}

// companions is the methods that come with another.
var companions = map[string][]string{
	"Predict": {"PredictRow"}, "PredictProba": {"PredictProbaRow"}, "PredictMulti": {"PredictMultiRow", "ScoreMulti", "NTargets"},
	"DecisionFunction": {"DecisionFunctionRow"}, "ScoreSamples": {"ScoreSamplesRow"}, "Transform": {"TransformRow", "FeatureNamesOut"},
}

// lacking is the exceptions to companions.
var lacking = map[string][]string{
	"HDBSCAN": {"PredictRow"}, "UMAP": {"TransformRow"}, // they search the training rows, and keep scratch memory for it
	"CountVectorizer": {"TransformRow"}, "TfidfVectorizer": {"TransformRow"}, // they have TransformDocument
	"HashingVectorizer": {"TransformRow", "FeatureNamesOut"}, // and its columns have no terms
}

func TestModelsFollowTheConventions(t *testing.T) {
	brief := strings.NewReplacer("func", "", "context.Context", "ctx", "mat.Matrix", "x", "...data.FitOption", "opts")
	for _, model := range catalog.All() {
		spec, value := estimator.Describe(model), reflect.ValueOf(model)
		wanted := slices.Clone(methodsOfTask[spec.Task])
		for method, bound := range value.Methods() {
			if allowed := sharedMethods[method.Name]; allowed != nil {
				assert.Contains(t, allowed, brief.Replace(bound.Type().String()), "%sModel.%s", spec.Name, method.Name)
			}
			if wanted = append(wanted, companions[method.Name]...); strings.HasSuffix(method.Name, "Row") {
				wanted = append(wanted, method.Name+"32")
			}
		}
		for _, name := range wanted {
			assert.Equal(t, !slices.Contains(lacking[spec.Name], name), value.MethodByName(name).IsValid(), "whether %sModel has %s", spec.Name, name)
		}
	}
}

// A parameter's fields differ only in being pointers, where zero is a valid choice, or in a prefix No, where the default is true.
func TestAParameterHasOneFieldEverywhere(t *testing.T) {
	exceptions := []string{ // which mean something else in scikit-learn too
		"ComplementNB.norm", "HistGradientBoostingClassifier.max_features", "HistGradientBoostingRegressor.max_features",
	}
	first := map[string]string{}
	for _, model := range catalog.Models() {
		spec := estimator.Describe(model)
		for _, p := range spec.Params {
			name := p.GoName(spec.Settings)
			if name == "" || p.Role != param.Setting || slices.Contains(exceptions, spec.Name+"."+p.Name) {
				continue
			}
			field := reflect.TypeOf(p.Field).Elem()
			if field.Kind() == reflect.Pointer {
				field = field.Elem()
			}
			if p.Inverted {
				name = strings.TrimPrefix(name, "No")
			}
			declared := name + " " + field.Kind().String()
			if first[p.Name] == "" {
				first[p.Name] = declared
			}
			assert.Equal(t, first[p.Name], declared, "the field for %s of %s", p.Name, spec.Name)
		}
	}
}
