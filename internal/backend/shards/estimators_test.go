package shards_test

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func kmeans(name string, k cluster.KMeans) estimator {
	return estimator{name, 0, func(ctx context.Context, s sample, opts []data.FitOption) (a answer, err error) {
		m, err := k.Fit(ctx, s.x(), opts...)
		if err != nil {
			return a, err
		}
		for _, label := range m.Labels() {
			a.rows = append(a.rows, float64(label))
		}
		a.model, a.placement = append(flat(m.ClusterCenters()), m.Inertia(), float64(m.NIter())), m.Placement()
		saved, err := m.MarshalBinary()
		return a, errors.Join(err, new(cluster.KMeansModel).UnmarshalBinary(saved))
	}}
}

// probe returns rows whose predictions determine a linear model.
func probe(cols int) *data.Matrix { return draw(cols+2, cols).x() }

func onCPU() context.Context { return accel.WithMode(context.Background(), accel.CPUOnly) }

func regressor[M interface {
	estimators.Model
	estimators.Predictor[[]float64]
}](name string, settings estimators.Supervised[[]float64, M],
) estimator {
	return estimator{name, 1e-9, func(ctx context.Context, s sample, opts []data.FitOption) (a answer, err error) {
		m, err := settings.Fit(ctx, s.x(), s.y, opts...)
		if err != nil {
			return a, err
		}
		a.model, err = m.Predict(onCPU(), probe(s.cols))
		a.placement = m.Placement()
		return a, err
	}}
}

func classifier(name string, l linear.LogisticRegression) estimator {
	return estimator{name, 1e-6, func(ctx context.Context, s sample, opts []data.FitOption) (a answer, err error) {
		m, err := l.Fit(ctx, s.x(), s.labels, opts...)
		if err != nil {
			return a, err
		}
		proba, err := m.PredictProba(onCPU(), probe(s.cols))
		return answer{model: flat(proba), placement: m.Placement()}, err
	}}
}

func transformer[M interface {
	estimators.Model
	estimators.Transformer
}](name string, fit func(context.Context, mat.Matrix, ...data.FitOption) (M, *data.Matrix, error),
) estimator {
	return estimator{name, 1e-9, func(ctx context.Context, s sample, opts []data.FitOption) (a answer, err error) {
		m, own, err := fit(ctx, s.x(), opts...)
		if err != nil {
			return a, err
		}
		probed, err := m.Transform(onCPU(), probe(s.cols))
		a = answer{flat(probed), flat(own), m.Placement()}
		return a, errors.Join(err, own.Close())
	}}
}

var (
	seeded   = kmeans("KMeans", cluster.KMeans{NClusters: 3, MaxIter: 3})
	brief    = kmeans("KMeans", cluster.KMeans{NClusters: 3, MaxIter: 2, Tol: new(0.0)})
	ridge    = regressor("Ridge", linear.Ridge{})
	logistic = classifier("LogisticRegression", linear.LogisticRegression{Balanced: true})
	pca      = transformer("PCA", decomposition.PCA{NComponents: 2}.FitTransform)
	minMax   = transformer("MinMaxScaler", preprocessing.MinMaxScaler{}.FitTransform)
	standard = transformer("StandardScaler", preprocessing.StandardScaler{}.FitTransform)
	ridgeCV  = regressor("RidgeCV", linear.RidgeCV{CV: 3})
	lasso    = regressor("Lasso", linear.Lasso{Alpha: new(0.1), Tol: new(1e-12)})
	pipeline = regressor("pipeline", estimators.PipeSupervised(estimators.Pipe(preprocessing.StandardScaler{}, decomposition.PCA{NComponents: 2}), linear.Ridge{}))

	// Between them these use every method of the joined operations, and are enough for the stand-in.
	few = []estimator{seeded, ridgeCV, logistic, pca, minMax}
	all = append(slices.Clone(few), ridge, lasso, pipeline,
		kmeans("KMeans to the end", cluster.KMeans{NClusters: 7, NInit: 3, RandomState: 5}),
		kmeans("KMeans at random", cluster.KMeans{NClusters: 4, Init: cluster.Random, NInit: 4}),
		regressor("LinearRegression", linear.LinearRegression{}),
		regressor("RidgeCV leaving one out", linear.RidgeCV{LeaveOneOut: true}),
		regressor("Ridge through zero", linear.Ridge{NoIntercept: true, Positive: true}),
		regressor("ElasticNet", linear.ElasticNet{Tol: new(1e-12)}),
		regressor("LassoCV", linear.LassoCV{NAlphas: 4, CV: 4, Eps: 0.1, Tol: new(1e-12)}),
		regressor("ElasticNetCV", linear.ElasticNetCV{NAlphas: 3, CV: 2, Eps: 0.1, Tol: new(1e-12)}),
		classifier("binary", linear.LogisticRegression{ClassWeight: map[int]float64{4: 0}}),
		classifier("sparse", linear.LogisticRegression{L1Ratio: 0.5, Tol: new(1e-8)}),
		transformer("TruncatedSVD", decomposition.TruncatedSVD{}.FitTransform),
		standard,
		transformer("Normalizer", preprocessing.Normalizer{}.FitTransform),
		estimator{"several targets", 1e-9, func(ctx context.Context, s sample, opts []data.FitOption) (a answer, err error) {
			m, err := linear.Ridge{}.FitMulti(ctx, s.x(), s.x(), opts...)
			if err != nil {
				return a, err
			}
			predicted, err := m.PredictMulti(onCPU(), probe(s.cols))
			return answer{model: flat(predicted), placement: m.Placement()}, err
		}},
	)
)
