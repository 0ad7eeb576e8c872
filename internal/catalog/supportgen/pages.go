package main

import (
	"cmp"
	"path"
	"reflect"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// packagePages is the page of the manual for a package's estimators, and estimatorPages has those that are elsewhere.
var (
	packagePages = map[string]string{
		"cluster": "kmeans.md", "covariance": "covariance.md", "decomposition": "decomposition.md", "ensemble": "trees.md",
		"estimators": "pipelines.md", "kernelridge": "kernel-ridge.md", "linear": "linear.md", "manifold": "umap.md",
		"mixture": "mixtures.md", "naivebayes": "naive-bayes.md", "neighbors": "neighbors.md", "preprocessing": "scalers.md",
		"svm": "svm.md", "text": "text.md",
	}
	estimatorPages = map[string]string{
		"AgglomerativeClustering": "hierarchies.md", "DBSCAN": "hdbscan.md", "HDBSCAN": "hdbscan.md",
		"SpectralClustering": "spectral.md", "SpectralEmbedding": "spectral.md", "TSNE": "tsne.md",
		"IsolationForest": "outliers.md", "LocalOutlierFactor": "outliers.md", "KernelDensity": "kernel-density.md",
		"LogisticRegression": "logistic.md",
		"LabelBinarizer":     "encoders.md", "LabelEncoder": "encoders.md", "OneHotEncoder": "encoders.md",
		"OrdinalEncoder": "encoders.md", "TableVectorizer": "encoders.md", "TargetEncoder": "encoders.md",
	}
)

func pageOf(m estimator.Model) string {
	return cmp.Or(estimatorPages[estimator.Describe(m).Name], packagePages[packageOf(m)])
}

func packageOf(m estimator.Model) string { return path.Base(reflect.TypeOf(m).Elem().PkgPath()) }
