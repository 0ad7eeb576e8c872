package main

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/linear"
)

// job is one task, which gpuaccel and each peer (another library) do on the same input.
type job struct {
	name, workload string
	target         string   // the workload of y, if it has one
	peers          []string // the peers that can do it
	args           []string // for its function in peers.py: the name, and then numbers

	// prepare does what is not timed, and returns the call that is.
	prepare func(in inputs) call

	// loss judges a result, in float64 on a fixed sample of rows. Less is better.
	loss     func(ctx context.Context, in inputs, result mat.Matrix) (float64, error)
	lossName string
	// Our loss may exceed another runner's by this fraction of it, and by this much more.
	relativeSlack, slack float64
	sameBits             bool // our two back ends must give identical results
}

// inputs is a job's data, in host memory.
type inputs struct {
	x *data.Matrix
	y []float64
}

// call does a job on x, which is the job's input in host or device memory, and ends with its results in host
// memory. describe converts them for comparison, and is not timed.
type call func(ctx context.Context, x *data.Matrix) (describe func() outcome, err error)

// outcome is a result, in the form that peers.py saves it in.
type outcome struct {
	result mat.Matrix
	labels []int // to compare between our back ends
	remark string
}

var (
	gpuPeers  = []string{"flashlib", "flashlib16", "sklearn"}
	cpuPeers  = []string{"sklearn"}
	exactOnly = []string{"flashlib", "sklearn"} // for jobs on which FlashLib's 16-bit mode fails
)

var jobs = []job{
	kMeansJob("kmeans-tall", "tall", 64, 20),
	kMeansJob("kmeans-mid", "mid", 1024, 20),
	kMeansJob("kmeans-embed", "embed", 1024, 20),
	kMeansJob("kmeans-tall-default", "tall", 64, 0),
	kMeansJob("kmeans-mid-default", "mid", 1024, 0),
	kMeansJob("kmeans-embed-default", "embed", 1024, 0),
	kMeansJob("kmeans-fashion", "fashion", 10, 0),
	regressionJob("ridge", linear.Ridge{}, 0, exactOnly),
	regressionJob("lasso", linear.Lasso{Alpha: new(lassoAlpha)}, lassoAlpha, cpuPeers),
	regressionJob("ridge-cv", linear.RidgeCV{}, 0, nil),
	regressionJob("lasso-cv", linear.LassoCV{}, 0, nil),
	logisticJob("logistic", "table_classes", exactOnly), logisticJob("logistic-10", "table_classes10", cpuPeers),
	pcaJob(), scalerJob(), knnJob(),
	umapJob("umap-fashion", "fashion"), umapJob("umap-mid", "mid"),
	hdbscanJob("hdbscan", "low"), hdbscanJob("hdbscan-long", "long"), hdbscanJob("hdbscan-wide", "wide"), dbscanJob(),
}

// leading returns up to n of the first rows, in float64.
func leading(x mat.Matrix, n int) *mat.Dense {
	rows, cols := x.Dims()
	first := mat.NewDense(min(n, rows), cols, nil)
	first.Copy(x)
	return first
}

// matrixOf cuts whole numbers into rows of this length.
func matrixOf(values []int, cols int) mat.Matrix {
	m := mat.NewDense(len(values)/cols, cols, nil)
	for i, v := range values {
		m.Set(i/cols, i%cols, float64(v))
	}
	return m
}
