package estimators

import (
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

type (
	// DBSCAN is [cluster.DBSCAN].
	DBSCAN = cluster.DBSCAN
	// DBSCANModel is [cluster.DBSCANModel].
	DBSCANModel = cluster.DBSCANModel
	// HDBSCAN is [cluster.HDBSCAN].
	HDBSCAN = cluster.HDBSCAN
	// HDBSCANModel is [cluster.HDBSCANModel].
	HDBSCANModel = cluster.HDBSCANModel
	// KMeans is [cluster.KMeans].
	KMeans = cluster.KMeans
	// KMeansModel is [cluster.KMeansModel].
	KMeansModel = cluster.KMeansModel
	// MiniBatchKMeans is [cluster.MiniBatchKMeans].
	MiniBatchKMeans = cluster.MiniBatchKMeans
	// MiniBatchKMeansModel is [cluster.MiniBatchKMeansModel].
	MiniBatchKMeansModel = cluster.MiniBatchKMeansModel
	// PCA is [decomposition.PCA].
	PCA = decomposition.PCA
	// PCAModel is [decomposition.PCAModel].
	PCAModel = decomposition.PCAModel
	// TruncatedSVD is [decomposition.TruncatedSVD].
	TruncatedSVD = decomposition.TruncatedSVD
	// TruncatedSVDModel is [decomposition.TruncatedSVDModel].
	TruncatedSVDModel = decomposition.TruncatedSVDModel
	// ElasticNet is [linear.ElasticNet].
	ElasticNet = linear.ElasticNet
	// ElasticNetModel is [linear.ElasticNetModel].
	ElasticNetModel = linear.ElasticNetModel
	// ElasticNetCV is [linear.ElasticNetCV].
	ElasticNetCV = linear.ElasticNetCV
	// ElasticNetCVModel is [linear.ElasticNetCVModel].
	ElasticNetCVModel = linear.ElasticNetCVModel
	// Lasso is [linear.Lasso].
	Lasso = linear.Lasso
	// LassoModel is [linear.LassoModel].
	LassoModel = linear.LassoModel
	// LassoCV is [linear.LassoCV].
	LassoCV = linear.LassoCV
	// LassoCVModel is [linear.LassoCVModel].
	LassoCVModel = linear.LassoCVModel
	// LinearRegression is [linear.LinearRegression].
	LinearRegression = linear.LinearRegression
	// LinearRegressionModel is [linear.LinearRegressionModel].
	LinearRegressionModel = linear.LinearRegressionModel
	// LogisticRegression is [linear.LogisticRegression].
	LogisticRegression = linear.LogisticRegression
	// LogisticRegressionModel is [linear.LogisticRegressionModel].
	LogisticRegressionModel = linear.LogisticRegressionModel
	// Ridge is [linear.Ridge].
	Ridge = linear.Ridge
	// RidgeModel is [linear.RidgeModel].
	RidgeModel = linear.RidgeModel
	// RidgeCV is [linear.RidgeCV].
	RidgeCV = linear.RidgeCV
	// RidgeCVModel is [linear.RidgeCVModel].
	RidgeCVModel = linear.RidgeCVModel
	// UMAP is [manifold.UMAP].
	UMAP = manifold.UMAP
	// UMAPModel is [manifold.UMAPModel].
	UMAPModel = manifold.UMAPModel
	// KNeighborsClassifier is [neighbors.KNeighborsClassifier].
	KNeighborsClassifier = neighbors.KNeighborsClassifier
	// KNeighborsClassifierModel is [neighbors.KNeighborsClassifierModel].
	KNeighborsClassifierModel = neighbors.KNeighborsClassifierModel
	// KNeighborsRegressor is [neighbors.KNeighborsRegressor].
	KNeighborsRegressor = neighbors.KNeighborsRegressor
	// KNeighborsRegressorModel is [neighbors.KNeighborsRegressorModel].
	KNeighborsRegressorModel = neighbors.KNeighborsRegressorModel
	// NearestNeighbors is [neighbors.NearestNeighbors].
	NearestNeighbors = neighbors.NearestNeighbors
	// NearestNeighborsModel is [neighbors.NearestNeighborsModel].
	NearestNeighborsModel = neighbors.NearestNeighborsModel
	// MinMaxScaler is [preprocessing.MinMaxScaler].
	MinMaxScaler = preprocessing.MinMaxScaler
	// MinMaxScalerModel is [preprocessing.MinMaxScalerModel].
	MinMaxScalerModel = preprocessing.MinMaxScalerModel
	// Normalizer is [preprocessing.Normalizer].
	Normalizer = preprocessing.Normalizer
	// NormalizerModel is [preprocessing.NormalizerModel].
	NormalizerModel = preprocessing.NormalizerModel
	// StandardScaler is [preprocessing.StandardScaler].
	StandardScaler = preprocessing.StandardScaler
	// StandardScalerModel is [preprocessing.StandardScalerModel].
	StandardScalerModel = preprocessing.StandardScalerModel
)

// blank returns a zero model for an estimator's name in a file, or nil.
func blank(name string) Model {
	switch name {
	case "DBSCAN":
		return new(DBSCANModel)
	case "HDBSCAN":
		return new(HDBSCANModel)
	case "KMeans":
		return new(KMeansModel)
	case "MiniBatchKMeans":
		return new(MiniBatchKMeansModel)
	case "PCA":
		return new(PCAModel)
	case "TruncatedSVD":
		return new(TruncatedSVDModel)
	case "ElasticNet":
		return new(ElasticNetModel)
	case "ElasticNetCV":
		return new(ElasticNetCVModel)
	case "Lasso":
		return new(LassoModel)
	case "LassoCV":
		return new(LassoCVModel)
	case "LinearRegression":
		return new(LinearRegressionModel)
	case "LogisticRegression":
		return new(LogisticRegressionModel)
	case "Ridge":
		return new(RidgeModel)
	case "RidgeCV":
		return new(RidgeCVModel)
	case "UMAP":
		return new(UMAPModel)
	case "KNeighborsClassifier":
		return new(KNeighborsClassifierModel)
	case "KNeighborsRegressor":
		return new(KNeighborsRegressorModel)
	case "NearestNeighbors":
		return new(NearestNeighborsModel)
	case "MinMaxScaler":
		return new(MinMaxScalerModel)
	case "Normalizer":
		return new(NormalizerModel)
	case "StandardScaler":
		return new(StandardScalerModel)
	case pipelineName:
		return new(PipelineModel[Transformer, Model])
	case classifierName:
		return new(SupervisedPipelineModel[[]int, Transformer, Predictor[[]int]])
	case regressorName:
		return new(SupervisedPipelineModel[[]float64, Transformer, Predictor[[]float64]])
	default:
		return nil
	}
}
