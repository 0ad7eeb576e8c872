// Package cluster groups rows by similarity, with the names, defaults and meanings of
// scikit-learn's sklearn.cluster.
package cluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/options"
	"github.com/gpuaccel/gpuaccel/internal/seam"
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

// Fit clusters the rows of x. It takes [data.WithWeights] and [data.WithProgress].
func (k KMeans) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*KMeansModel, error) {
	model, err := k.fit(ctx, x, options.Collect(opts))
	if err != nil {
		return nil, fmt.Errorf("KMeans.Fit: %w", err)
	}
	return model, nil
}

func (k KMeans) fit(ctx context.Context, x mat.Matrix, opts options.Fit) (*KMeansModel, error) {
	input, err := data.FromMatrix(x)
	if err != nil {
		return nil, err
	}
	n, cols := input.Dims()
	if k, err = k.resolve(ctx, cols); err != nil {
		return nil, err
	}
	if k.NClusters > n {
		return nil, &data.SettingError{Field: "NClusters", Value: k.NClusters, Want: fmt.Sprintf("at most the number of rows in X, %d", n)}
	}
	weights, err := seam.NewWeights(opts.Weights, n)
	if err != nil {
		return nil, err
	}

	model := &KMeansModel{settings: k}
	model.placement, err = backend.Run(ctx, "KMeans.Fit", input, k.work(n, cols), func(rows seam.Rows) error {
		return k.bestRun(problem{rows: rows, n: n, cols: cols, weights: weights, report: opts.Report}, model)
	})
	if err != nil {
		return nil, err
	}
	model.cols = cols
	model.inertia, err = unscaleInertia(model.inertia, weights)
	return model, err
}

// problem is the data that one fit runs on.
type problem struct {
	rows    seam.Rows
	n, cols int
	weights *seam.Weights
	report  func(stage string, done, total int)
}

// bestRun fills the model from the best of NInit runs.
func (k KMeans) bestRun(p problem, model *KMeansModel) error {
	if err := p.rows.Magnitudes().CheckFit(); err != nil {
		return err
	}
	tolerance, err := p.tolerance(*k.Tol)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(k.RandomState, 0))
	var best run
	for i := range k.NInit {
		centers, err := k.firstCenters(p, random)
		if err != nil {
			return err
		}
		// Only the last run's labels are fetched as it goes, since the next would overwrite them.
		latest, err := p.lloyd(centers, k.MaxIter, tolerance, i == k.NInit-1)
		if err != nil {
			return err
		}
		if i == 0 || latest.inertia < best.inertia {
			best = latest
		}
	}
	if best.labels == nil {
		best.labels, err = assign(p.rows, best.centers, nil, seam.Partition.Labels)
	}
	model.run = best
	return err
}

func (k KMeans) firstCenters(p problem, random *rand.Rand) ([]float64, error) {
	switch k.Init {
	case KMeansPlusPlus:
		return p.plusPlus(k.NClusters, random)
	case Random:
		return p.rows.Gather(p.drawRows(k.NClusters, random))
	default:
		return k.InitCenters.(*mat.Dense).RawMatrix().Data, nil
	}
}

func (k KMeans) work(n, cols int) dispatch.Work {
	const typicalIterations = 30
	passes := float64(k.NInit) * float64(min(k.MaxIter, typicalIterations)+2)
	work := assignWork(n, cols, k.NClusters, passes)
	if k.Init == KMeansPlusPlus {
		work.Waits += 1.5 * float64(k.NInit) * float64(k.NClusters)
		work.ExactFlops = 3 * float64(k.NInit) * float64(n) * float64(cols) * float64(trials(k.NClusters)) * math.Log(float64(k.NClusters))
	}
	return work
}

func assignWork(n, cols, clusters int, passes float64) dispatch.Work {
	return dispatch.Work{
		Passes: passes + 1, FilterFlops: 2 * passes * float64(n) * float64(cols) * float64(clusters),
		Waits: passes + 4, OutputBytes: 4 * float64(n),
	}
}

func unscaleInertia(scaled float64, weights *seam.Weights) (float64, error) {
	inertia := weights.Unscale(scaled)
	if !(inertia <= math.MaxFloat64) {
		return 0, fmt.Errorf("%w: the inertia overflows float64; rescale the data or the weights", data.ErrInvalidInput)
	}
	return inertia, nil
}
