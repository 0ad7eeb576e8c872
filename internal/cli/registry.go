package cli

import (
	"context"
	"encoding"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
)

// registry is every estimator of the command. What a model can do follows from its methods.
var registry = []estimator{
	kMeans, miniBatchKMeans, dbscan, hdbscan,
	pca, truncatedSVD, umap, standardScaler, minMaxScaler, normalizer,
	linearRegression, ridge, lasso, elasticNet, ridgeCV, lassoCV, elasticNetCV, kNeighborsRegressor,
	logisticRegression, kNeighborsClassifier, nearestNeighbors,
}

// task is what an estimator is for. Its value heads its group in the help.
type task string

const (
	clustering     task = "clustering"
	projection     task = "projection"
	embedding      task = "embedding" // for which classes are optional
	scaling        task = "scaling"
	regression     task = "regression"
	classification task = "classification"
	search         task = "search"
)

func (t task) needsTarget() bool { return t == regression || t == classification }

// estimator is what the command knows of one class.
type estimator struct {
	name  string // scikit-learn's, which is also the one in model files
	task  task
	blank func() loadable
	// configure takes each parameter that it knows from p, given or not.
	configure func(p *params) fitFunc
	// describe gives scikit-learn's parameters and attributes. It may copy large arrays.
	describe func(m estimators.Model, classes []string) (params, attributes []field)
}

type loadable interface {
	estimators.Model
	encoding.BinaryUnmarshaler
}

type fitFunc func(ctx context.Context, x mat.Matrix, y targets, opts []data.FitOption) (estimators.Model, error)

// fitter fits settings of type S, whatever kind of target they take.
type fitter[S, M any] func(ctx context.Context, settings S, x mat.Matrix, y targets, opts []data.FitOption) (M, error)

// modelOf is a pointer to a model whose settings are an S.
type modelOf[S, T any] interface {
	*T
	loadable
	Settings() S
}

// define makes an estimator. declare ties each parameter to its field, which serves both to set and to show it.
func define[S, T any, M modelOf[S, T]](name string, t task, fit fitter[S, M], declare func(*params, *S), attributes func(M) []field) estimator {
	return estimator{
		name: name, task: t,
		blank: func() loadable { return M(new(T)) },
		configure: func(p *params) fitFunc {
			var settings S
			declare(p, &settings)
			return func(ctx context.Context, x mat.Matrix, y targets, opts []data.FitOption) (estimators.Model, error) {
				return fit(ctx, settings, x, y, opts)
			}
		},
		describe: func(m estimators.Model, classes []string) (_, _ []field) {
			p := params{classes: classes}
			declare(&p, new(m.(M).Settings()))
			return p.current(), append(attributes(m.(M)), field{"n_features_in", m.NFeaturesIn()})
		},
	}
}

func unsupervised[S, M any](fit func(S, context.Context, mat.Matrix, ...data.FitOption) (M, error)) fitter[S, M] {
	return func(ctx context.Context, s S, x mat.Matrix, _ targets, opts []data.FitOption) (M, error) {
		return fit(s, ctx, x, opts...)
	}
}

func classifier[S, M any](fit func(S, context.Context, mat.Matrix, []int, ...data.FitOption) (M, error)) fitter[S, M] {
	return func(ctx context.Context, s S, x mat.Matrix, y targets, opts []data.FitOption) (M, error) {
		return fit(s, ctx, x, y.classes.Values, opts...)
	}
}

func regressor[S, M any](fit func(S, context.Context, mat.Matrix, mat.Matrix, ...data.FitOption) (M, error)) fitter[S, M] {
	return func(ctx context.Context, s S, x mat.Matrix, y targets, opts []data.FitOption) (M, error) {
		return fit(s, ctx, x, y.values, opts...)
	}
}

func regressorOfOne[S, M any](fit func(S, context.Context, mat.Matrix, []float64, ...data.FitOption) (M, error)) fitter[S, M] {
	return func(ctx context.Context, s S, x mat.Matrix, y targets, opts []data.FitOption) (none M, _ error) {
		if y.values == nil { // as on a rank whose file is empty
			return fit(s, ctx, x, nil, opts...)
		}
		if _, count := y.values.Dims(); count != 1 {
			return none, usagef("--target gives %d targets, and this estimator takes one", count)
		}
		return fit(s, ctx, x, mat.Col(nil, 0, y.values), opts...)
	}
}

func findEstimator(name string) (estimator, error) {
	var names []string
	for _, e := range registry {
		if strings.EqualFold(e.name, name) {
			return e, nil
		}
		names = append(names, e.name)
	}
	return estimator{}, fmt.Errorf("unknown estimator %q; %s", name, suggest(name, names, "this release has"))
}
