package main

// cumlVersion is the release of cuML whose page "Compatibility" of cuml.accel gave the list below.
const cumlVersion = "26.08"

// inCuml is the estimators that cuml.accel runs on a GPU, under the names that scikit-learn, umap-learn and hdbscan give them.
var inCuml = []string{
	"DBSCAN", "HDBSCAN", "KMeans", "SpectralClustering",
	"EmpiricalCovariance", "LedoitWolf",
	"IncrementalPCA", "PCA", "TruncatedSVD",
	"RandomForestClassifier", "RandomForestRegressor",
	"KernelRidge",
	"ElasticNet", "Lasso", "LinearRegression", "LogisticRegression", "Ridge",
	"SpectralEmbedding", "TSNE", "UMAP",
	"KNeighborsClassifier", "KNeighborsRegressor", "KernelDensity", "NearestNeighbors",
	"LabelBinarizer", "LabelEncoder", "MaxAbsScaler", "MinMaxScaler", "PolynomialFeatures", "StandardScaler", "TargetEncoder",
	"LinearSVC", "LinearSVR", "SVC", "SVR",
}
