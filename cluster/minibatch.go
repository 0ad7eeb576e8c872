package cluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// MiniBatchKMeans is the settings of k-means that learns from a batch of rows at a time: each centre
// is the running mean of the rows assigned to it. The zero value is scikit-learn's default.
//
// The same input and settings give the same bits on every back end, with any number of cores.
type MiniBatchKMeans struct {
	// NClusters is the number of clusters. Zero means the rows of InitCenters, or else 8.
	NClusters int
	// Init is how to choose the first centres. Empty means [KMeansPlusPlus], or InitCenters if given.
	Init Init
	// InitCenters gives the first centres, one a row. Init must then be empty.
	InitCenters mat.Matrix
	// NInit is how many sets of first centres to try on a sample; only the best is run. Zero means 3
	// for [Random] and otherwise 1.
	NInit int
	// InitSize is how many sampled rows the first centres are chosen from. Zero means 3 x BatchSize.
	// Where that is under NClusters, it is 3 x NClusters.
	InitSize int
	// BatchSize is how many rows Fit draws for each step. Zero means 1024.
	BatchSize int
	// MaxIter is the most that Fit draws, in passes over the data. Zero means 100.
	MaxIter int
	// Tol stops Fit when a step's summed squared movement is at most Tol times the mean variance of
	// the columns. Zero turns that off.
	Tol float64
	// MaxNoImprovement stops Fit after this many steps in a row that do not lower the smoothed
	// inertia. Nil means 10, and [math.MaxInt] never.
	MaxNoImprovement *int
	// ReassignmentRatio now and then moves each centre whose rows weigh less than this share of the
	// heaviest cluster's onto a random row. Nil means 0.01, and zero never.
	ReassignmentRatio *float64
	// NoLabels skips the last pass, which finds the labels and the exact inertia.
	NoLabels bool
	// RandomState seeds every random choice. Zero is a seed like any other.
	RandomState uint64
}

// fit clusters the rows of x. It takes [data.WithProgress], and [data.WithWeights], in proportion to
// which it draws the batches.
//
//gen:export Fit
func (m *MiniBatchKMeansModel) fit(ctx context.Context, p estimator.Problem) error {
	k := m.settings
	if err := enoughRows(p, k.NClusters); err != nil {
		return err
	}
	return m.solve(ctx, p, backend.KMeans().Unsplit(), k.fitWork(p.Shape), false, func(rows problem) (r run, err error) {
		r, m.batchHistory, err = k.fit(rows, k.isWide(p.Shape, min(k.BatchSize, p.Rows)))
		return r, err
	})
}

// PartialFit returns the model that previous becomes by learning from all the rows of batch, in one
// step. With a nil previous it starts a model, from a batch of at least NClusters rows:
//
//	var model *cluster.MiniBatchKMeansModel
//	for batch := range batches {
//		if model, err = settings.PartialFit(ctx, model, batch); err != nil { ... }
//	}
//
// After an error it returns previous, so that a bad batch loses nothing; so does a later batch of no weight, with no error.
// It takes the options of Fit.
func (k MiniBatchKMeans) PartialFit(ctx context.Context, previous *MiniBatchKMeansModel, batch mat.Matrix, opts ...data.FitOption) (*MiniBatchKMeansModel, error) {
	m := &MiniBatchKMeansModel{settings: k}
	return estimator.PartialFit(ctx, m, previous, query.OrZero(previous).takes(), batch, opts, func(ctx context.Context, p estimator.Problem) (err error) {
		k, expected, op := m.settings, m.settings, backend.KMeans()
		if previous != nil {
			expected.Init, op = "", backend.KMeansOf(previous.described) // there is no seeding to pay for
			if previous.clusters() != k.NClusters {
				err = &data.SettingError{Field: "NClusters", Value: k.NClusters, Want: fmt.Sprintf("the previous model's, %d", previous.clusters())}
			}
		} else if k.InitCenters == nil {
			err = enoughRows(p, k.NClusters)
		}
		if err != nil {
			return err
		}
		return m.solve(ctx, p, op.Unsplit(), expected.work(p.Shape, 1, p.Rows), previous != nil, func(rows problem) (r run, err error) {
			r, m.batchHistory, err = k.partialFit(rows, k.isWide(p.Shape, p.Rows), previous)
			return r, err
		})
	})
}

// seeder returns the KMeans that chooses its first centres in the same way.
func (k MiniBatchKMeans) seeder() KMeans {
	return KMeans{NClusters: k.NClusters, Init: k.Init, InitCenters: k.InitCenters, NInit: k.NInit}
}

func (k MiniBatchKMeans) maxSteps(n int) int {
	return int(min(float64(k.MaxIter)*float64(n)/float64(min(k.BatchSize, n)), math.MaxInt32))
}

func (k MiniBatchKMeans) initSize(n int) int {
	size := k.InitSize
	if size == 0 {
		size = 3 * min(k.BatchSize, n)
	}
	if size < k.NClusters {
		size = 3 * k.NClusters
	}
	return min(size, n)
}

func (k MiniBatchKMeans) fit(p problem, wide bool) (r run, t batchHistory, err error) {
	tolerance, err := p.tolerance(k.Tol)
	if err != nil {
		return r, t, err
	}
	random := rand.New(rand.NewPCG(k.RandomState, 0))
	draw, totalWeight := p.sampler(random)
	first, err := k.firstCenters(p, draw, random)
	if err != nil {
		return r, t, err
	}
	s, err := k.start(p, wide, first, batchHistory{counts: make([]float64, k.NClusters)})
	if err != nil {
		return r, t, err
	}
	batch, steps := min(k.BatchSize, p.n), k.maxSteps(p.n)
	average := ewaInertia{smoothing: min(2*float64(batch)/float64(p.n+1), 1), least: math.Inf(1)}
	for !r.converged && s.steps < steps {
		moved, inertia, err := s.step(draw(batch), problem{n: batch}, random)
		if err != nil {
			return r, t, err
		}
		// The average restarts at each of the first two steps, since the first only measures the initial centres.
		average.add(inertia/float64(batch), s.steps <= 2)
		r.converged = s.steps > 1 && (k.Tol > 0 && moved <= tolerance || average.stalled >= *k.MaxNoImprovement)
		p.report("iterating", s.steps, steps)
	}
	// Each drawn row was counted as 1. PartialFit counts in the caller's weights, so convert at the mean weight of
	// a row.
	for cluster, count := range s.counts {
		s.counts[cluster] = min(count*p.weights.Unscale(totalWeight/float64(p.n)), math.MaxFloat64)
	}
	r.iterations, r.outcome.Inertia = parallel.CeilDiv(s.steps*batch, p.n), average.value*totalWeight
	return r, s.batchHistory, k.finish(p, s, &r)
}

func (k MiniBatchKMeans) partialFit(p problem, wide bool, previous *MiniBatchKMeansModel) (r run, t batchHistory, err error) {
	var centers []float64
	if t.counts = make([]float64, k.NClusters); previous != nil {
		centers, t = previous.centers, previous.batchHistory
		t.counts = slices.Clone(t.counts)
	}
	random := rand.New(rand.NewPCG(k.RandomState, uint64(t.steps)))
	if previous == nil {
		draw, _ := p.sampler(random)
		if centers, err = k.firstCenters(p, draw, random); err != nil {
			return r, t, err
		}
	}
	s, err := k.start(p, wide, centers, t)
	if err == nil {
		_, r.outcome.Inertia, err = s.step(nil, p, random)
	}
	if err != nil {
		return r, t, err
	}
	p.report("iterating", 1, 1)
	r.iterations = 1
	return r, s.batchHistory, k.finish(p, s, &r)
}

// finish gives a run its centres, and its labels unless NoLabels is set.
func (k MiniBatchKMeans) finish(p problem, s *miniBatchState, r *run) (err error) {
	if r.centers, err = s.centers.Centers(); err == nil && !k.NoLabels {
		r.outcome, err = assign(p.rows, r.centers, p.weights, ops.Wanted{Labels: true, Inertia: true})
	}
	return err
}
