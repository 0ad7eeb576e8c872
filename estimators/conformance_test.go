package estimators_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// Every estimator has an entry here.
var enrolled = []conformance.Estimator{
	{Settings: cluster.KMeans{InitCenters: conformance.Centers()}, Unfinished: cluster.KMeans{MaxIter: 1, Tol: new(0.0)}},
	{Settings: cluster.KMeans{NClusters: 3}, Variant: "seeded", Unfinished: cluster.KMeans{MaxIter: 1}, OrderMatters: true, Slow: true},
	{Settings: cluster.MiniBatchKMeans{NClusters: 3}, Unfinished: cluster.MiniBatchKMeans{MaxIter: 1}, OrderMatters: true, Slow: true, NoRanks: true},
	{Settings: cluster.DBSCAN{Eps: 2}, NoRanks: true},
	{Settings: cluster.HDBSCAN{}, NoWeights: true, NoRanks: true},

	{Settings: linear.LinearRegression{}},
	{Settings: linear.Ridge{Positive: true}},
	{Settings: linear.Ridge{NoIntercept: true}, Variant: "several targets", Fit: "FitMulti"},
	{Settings: linear.Lasso{Alpha: new(0.01), Tol: new(1e-12)}, Unfinished: linear.Lasso{Alpha: new(0.01), MaxIter: 1}},
	{Settings: linear.ElasticNet{Tol: new(1e-12)}, Fit: "FitMulti", Unfinished: linear.ElasticNet{Alpha: new(0.01), MaxIter: 1}},
	{Settings: linear.RidgeCV{}, OrderMatters: true},
	{Settings: linear.LassoCV{NAlphas: 5}, Unfinished: linear.LassoCV{NAlphas: 2, MaxIter: 1}, OrderMatters: true},
	{Settings: linear.ElasticNetCV{NAlphas: 5}, Unfinished: linear.ElasticNetCV{NAlphas: 2, MaxIter: 1}, OrderMatters: true, Slow: true},
	{Settings: linear.LogisticRegression{}, Unfinished: linear.LogisticRegression{MaxIter: 1}, Slow: true},
	{Settings: linear.LogisticRegression{ClassWeight: map[int]float64{9: 0}}, Variant: "binary", Unfinished: linear.LogisticRegression{MaxIter: 1}},
	{
		Settings: linear.LogisticRegression{L1Ratio: 1, Balanced: true}, Variant: "sparse",
		Unfinished: linear.LogisticRegression{L1Ratio: 1, MaxIter: 1}, Tolerance: 1e-7, Slow: true,
	},

	{Settings: decomposition.PCA{NComponents: 2, Whiten: true}},
	{Settings: decomposition.TruncatedSVD{}},
	{Settings: preprocessing.StandardScaler{}},
	{Settings: preprocessing.MinMaxScaler{}},
	{Settings: preprocessing.Normalizer{}},

	{Settings: neighbors.NearestNeighbors{}, NoWeights: true, NoRanks: true},
	{Settings: neighbors.KNeighborsClassifier{}, NoWeights: true, NoRanks: true},
	{Settings: neighbors.KNeighborsRegressor{Weights: "distance", Metric: data.Cosine}, NoWeights: true, NoRanks: true},
	{Settings: neighbors.KNeighborsRegressor{}, Variant: "several targets", Fit: "FitMulti", NoWeights: true, Slow: true, NoRanks: true},
	{Settings: manifold.UMAP{NEpochs: new(10)}, NoWeights: true, OrderMatters: true, Slow: true, NoRanks: true},
}

func TestConformance(t *testing.T) {
	for _, estimator := range enrolled {
		conformance.Run(t, estimator)
	}
}
