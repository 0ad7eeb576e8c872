package main

import (
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// jobs lists those with the same workload together, so that a run of many reads it once.
var jobs = slices.Concat(
	[]job{
		kMeansJob(64, 20).on("kmeans-tall", "tall"),
		kMeansJob(64, 0).on("kmeans-tall-default", "tall"),
		kMeansJob(1024, 20).on("kmeans-mid", "mid"),
		kMeansJob(1024, 0).on("kmeans-mid-default", "mid"),
		knnJob(15, 10).on("knn", "mid").against("flashlib", "flashlib16", "sklearn"),
		umapJob().on("umap-mid", "mid"),
		kMeansJob(1024, 20).on("kmeans-embed", "embed"),
		kMeansJob(1024, 0).on("kmeans-embed-default", "embed"),
		kMeansJob(10, 0).on("kmeans-fashion", "fashion"),
		umapJob().on("umap-fashion", "fashion"),

		// FlashLib's 16-bit mode fails on the linear models.
		regressionJob(linear.Ridge{}, "ridge", 1).on("ridge", "table").withTarget("_y").against("flashlib", "sklearn"),
		regressionJob(linear.Lasso{Alpha: new(0.01)}, "lasso", 0.01).on("lasso", "table").withTarget("_y"),
		regressionJob(linear.RidgeCV{}, "cross-validated").on("ridge-cv", "table").withTarget("_y").against(),
		regressionJob(linear.LassoCV{}, "cross-validated").on("lasso-cv", "table").withTarget("_y").against(),
		logisticJob(2).on("logistic", "table").withTarget("_classes").against("flashlib", "sklearn"),
		logisticJob(10).on("logistic-10", "table").withTarget("_classes10").against("sklearn"),
		pcaJob(32).on("pca", "table").against("flashlib", "flashlib16", "sklearn"),
		scalerJob().on("scaler", "table"),

		hdbscanJob(25, 5).on("hdbscan", "low"),
		dbscanJob(2).on("dbscan", "low"),
		hdbscanJob(25, 5).on("hdbscan-long", "long"),
		hdbscanJob(25, 15).on("hdbscan-longer", "longer"),
		hdbscanJob(25, 5).on("hdbscan-wide", "wide"),
	},
	largeUMAPJobs(),
	mixtureJobs(),
	kernelMachineJobs(),
	spectralJobs(),
	covarianceJobs(),
	tsneJobs(),
	linearSVMJobs(),
	kernelRidgeJobs(),
	onTrait("normal"), onTrait("mixed-units"), onTrait("binary"), onTrait("duplicates"),
	[]job{
		roughKMeansJob(1000).on("kmeans-town", "town").against("sklearn"),
		kernelDensityJob(neighbors.GaussianKernel, 0.02, 100_000).on("kde-town", "town"),
		kernelDensityJob(neighbors.EpanechnikovKernel, 0.1, 100_000).on("kde-town-compact", "town"),
		roughKMeansJob(1000).on("kmeans-map", "map").against("sklearn").comparedTo("kmeans-town"),
		hdbscanJob(500, 500).on("hdbscan-map-500", "map").first(70_000),

		searchJob("groups", 10), searchJob("groups", 100), searchJob("text", 10), searchJob("text", 100),
		topicsJob(10), topicsJob(100), topicsJob(1000),
		boostingJob(8, 0).on("boosting-text", "text").withTarget("_y"),
		pcaJob(50).on("pca-text4096", "text4096"),
		svdJob(50).on("svd-text4096", "text4096"),
		regressionJob(linear.Ridge{}, "ridge", 1).on("ridge-text8192", "text8192").withTarget("_y").against("torch", "sklearn"),
		silhouetteJob().on("silhouette", "text128").withTarget("_y").first(100_000),
		kernelDensityJob(neighbors.GaussianKernel, 0.2, 32_000).on("kde", "text128"),
		trustworthinessJob().on("trustworthiness", "text128").first(100_000),

		leaveOneOutJob().on("ridge-leave-one-out", "short").withTarget("_y"),
		leastSquaresJob("full-rank"), leastSquaresJob("one-hot"),

		boostingJob(8, 0).on("boosting-depth8", "events").withTarget("_y"),
		boostingJob(0, 31).on("boosting-leaves31", "events").withTarget("_y"),
		predictionJob(8, 0).on("predict-depth8", "events").withTarget("_y"),
		predictionJob(0, 31).on("predict-leaves31", "events").withTarget("_y"),
		forestJob(16).on("forest", "events").withTarget("_y").first(1_000_000),
		isolationJob().on("isolation", "events"),

		readCSVJob().on("read-csv", "mixed"),
		encodeJob(10, estimators.TableVectorizer{}).on("encode", "mixed"),
		encodeJob(10, mixedSteps).on("encode-columns", "mixed"),
		encodeJob(12, estimators.TableVectorizer{}).on("encode-dates", "mixed").first(2_000_000),

		tfidfJob(1).on("tfidf", "prose"), tfidfJob(2).on("tfidf-bigrams", "prose"),
	},
	documentJobs(),
	hierarchyJobs(),
	indexJobs("text"), servingJobs("text"), indexJobs("text128"),
	recallJobs("groups", true), recallJobs("fashion", false), recallJobs("duplicates", false),
)

// operations are those whose speed depends most on the kind of data. The sweep has them too.
var operations = []job{
	knnJob(15, 50).on("knn", "").first(1_000_000),
	roughKMeansJob(256).on("kmeans", "").first(1_000_000),
	dbscanJob(0).on("dbscan", "").first(200_000),
	hdbscanJob(25, 5).on("hdbscan", "").first(200_000),
}

// onTrait puts each operation on normal rows that have one trait of real tables.
func onTrait(workload string) (list []job) {
	for _, j := range operations {
		list = append(list, j.on(j.name+"-"+workload, workload).comparedTo(j.name+"-normal"))
	}
	return list
}

func searchJob(workload string, k int) job {
	return knnJob(k, 1).on(fmt.Sprintf("knn-%s-%d", workload, k), workload).withQueries().comparedTo("knn-" + workload + "-10")
}

func topicsJob(classes int) job {
	return logisticJob(classes).on(fmt.Sprint("logistic-text-", classes), "text").withTarget("_y").first(500_000)
}

func leastSquaresJob(workload string) job {
	j := regressionJob(linear.LinearRegression{}, "least-squares").on("linear-"+workload, workload).withTarget("_y")
	j.slack = 1e-9 // with fewer rows than columns, the error is only rounding
	return j.comparedTo("linear-full-rank")
}

func jobNamed(name string) job {
	return jobs[slices.IndexFunc(jobs, func(j job) bool { return j.name == name })]
}
