// Package cluster groups rows by similarity, with the names, defaults and meanings of
// scikit-learn's sklearn.cluster.
//
//   - [KMeans] finds a given number of round clusters, and labels new rows. [MiniBatchKMeans] also learns from a stream.
//   - [HDBSCAN] finds clusters of any shape and density, and calls the other rows [Noise]. [DBSCAN] does so at one density.
//   - [AgglomerativeClustering] builds a tree of merges, which can be cut at any level.
//   - [SpectralClustering] cuts a graph of similarities, which may be your own.
//
// Each is a struct of settings, whose Fit returns a model:
//
//	model, err := cluster.KMeans{NClusters: 8}.Fit(ctx, x)
//	labels := model.Labels()
package cluster

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// KMeans is the settings of k-means clustering by Lloyd's algorithm. The zero value is
// scikit-learn's default.
//
// The same input and settings give the same bits on every back end, with any number of cores.
type KMeans struct {
	// NClusters is the number of clusters. Zero means the rows of InitCenters, or else 8.
	NClusters int
	// Init is how to choose the first centres. Empty means [KMeansPlusPlus], or InitCenters if given.
	Init Init
	// InitCenters gives the first centres, one a row. Init must then be empty.
	InitCenters mat.Matrix
	// NInit is how many times to start afresh; the run with the least inertia wins. Zero means 10 for
	// [Random] and otherwise 1. Given centres are run once.
	NInit int
	// MaxIter is the most iterations in one run. Zero means 300.
	MaxIter int
	// Tol stops a run when the centres' summed squared movement is at most Tol times the mean
	// variance of the columns. Nil means 1e-4; with zero, a run goes on until the labels repeat.
	Tol *float64
	// RandomState seeds the choice of centres. Zero is a seed like any other.
	RandomState uint64
}

// Init is a way to choose the first centres. Its values are scikit-learn's.
type Init string

const (
	// KMeansPlusPlus is greedy k-means++: each centre is the best of 2 + ln(k) rows, drawn in
	// proportion to their weight times their squared distance from the centres so far.
	KMeansPlusPlus Init = "k-means++"
	// Random draws distinct rows in proportion to their weight.
	Random Init = "random"
)

// fit clusters the rows of x. It takes [data.WithWeights], [data.WithProgress] and
// [data.WithCommunicator], with which the model's labels are those of this rank's rows.
//
//gen:export Fit
func (m *KMeansModel) fit(ctx context.Context, p estimator.Problem) error {
	if err := enoughRows(p, m.settings.NClusters); err != nil {
		return err
	}
	return m.solve(ctx, p, backend.KMeans(), m.settings.work(p.Shape), false, m.settings.bestRun)
}

// bestRun returns the run of least inertia among NInit.
func (k KMeans) bestRun(p problem) (best run, err error) {
	tolerance, err := p.tolerance(*k.Tol)
	if err != nil {
		return best, err
	}
	random := rand.New(rand.NewPCG(k.RandomState, 0))
	for i := range k.NInit {
		centers, err := k.firstCenters(p, random)
		if err != nil {
			return best, err
		}
		// Only the last run's labels are fetched as it goes, since the next would overwrite them.
		latest, err := p.lloyd(centers, k.MaxIter, tolerance, i == k.NInit-1)
		if err != nil {
			return best, err
		}
		if i == 0 || latest.outcome.Inertia < best.outcome.Inertia {
			best = latest
		}
	}
	if best.outcome.Labels == nil {
		best.outcome, err = assign(p.rows, best.centers, p.weights, ops.Wanted{Labels: true, Inertia: true})
	}
	return best, err
}

func (k KMeans) firstCenters(p problem, random *rand.Rand) ([]float64, error) {
	switch k.Init {
	case KMeansPlusPlus:
		return p.kMeansPlusPlus(k.NClusters, random)
	case Random:
		return p.rows.Gather(p.drawRows(k.NClusters, random))
	default:
		return k.InitCenters.(*mat.Dense).RawMatrix().Data, nil
	}
}

// KMeansModel is the result of [KMeans.Fit]. It never changes, holds no device memory, and is safe
// for concurrent use. Its methods return copies.
type KMeansModel struct {
	centroids
	settings KMeans
}

// NewKMeansModel serves centres that were found elsewhere, one a row: the cluster_centers_ of
// scikit-learn's KMeans or MiniBatchKMeans. The model has the default settings but for NClusters, and
// no labels, inertia or iterations.
func NewKMeansModel(centers mat.Matrix) (_ *KMeansModel, err error) {
	m := &KMeansModel{centroids: centroids{run: run{converged: true}}}
	m.centers, m.settings.NClusters, m.cols, err = estimator.HostCopy(context.Background(), "centers", centers)
	return estimator.New(m, err)
}

func (m *KMeansModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.centroids.describe(seedingSettings{&s.NClusters, &s.Init, &s.InitCenters, &s.NInit, 10})
	spec.Supports, spec.Centers = estimator.OfRowSums, startingCenters
	spec.Params = append(spec.Params, param.List{
		{Name: "max_iter", Field: &s.MaxIter, Default: 300, Range: param.Positive},
		{Name: "tol", Field: &s.Tol, Default: 1e-4, Range: param.NotNegative},
		param.RandomState(&s.RandomState),
		param.IgnoredChoice("algorithm", "lloyd", "elkan"), param.IgnoredFlag("copy_x"),
	}...)
	spec.Restore = func() error { return m.restore(s.NClusters, s.MaxIter) }
	return spec
}
