// Package mixture models rows as draws from several components, with the names, defaults and meanings of scikit-learn's
// sklearn.mixture.
//
// A [GaussianMixture] is both a clustering, with a probability for each cluster, and a density that scores and draws rows.
package mixture

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// GaussianMixture is the settings of a mixture of normal distributions, fitted by expectation-maximisation (EM). The zero value is
// scikit-learn's default.
type GaussianMixture struct {
	_ [0]func()
	// NComponents is the number of components. Zero means the rows of MeansInit, or else 1.
	NComponents int
	// CovarianceType is the form of the components' covariances. Empty means [Full].
	CovarianceType CovarianceType
	// Tol stops a run once an iteration changes the mean log-likelihood by less. Nil means 1e-3.
	Tol *float64
	// RegCovar is added to every variance, so that a component cannot collapse. Nil means 1e-6.
	RegCovar *float64
	// MaxIter is the most iterations in one run. Nil means 100; with zero, the model is the start.
	MaxIter *int
	// NInit is how many times to start afresh; the run with the greatest lower bound wins. Zero means 1.
	NInit int
	// InitParams is how to choose the start. Empty means [KMeans].
	InitParams Init
	// WeightsInit, MeansInit and PrecisionsInit replace those parts of the start. The weights sum to 1, the means are one
	// a row, and the precisions have the shape that CovarianceType describes.
	WeightsInit    []float64
	MeansInit      mat.Matrix
	PrecisionsInit mat.Matrix
	// RandomState seeds the starts. Zero is a seed like any other.
	RandomState uint64
}

// CovarianceType is a form of the components' covariances. Its values are scikit-learn's. Each says which shape the matrix of all the
// covariances has, and so that of the precisions.
type CovarianceType string

const (
	// Full gives each component a matrix. They lie one below another, as (components x columns) x columns.
	Full CovarianceType = "full"
	// Tied has one matrix for all, of columns x columns.
	Tied CovarianceType = "tied"
	// Diag gives each component a variance for each column, as components x columns.
	Diag CovarianceType = "diag"
	// Spherical gives each component one variance, as components x 1.
	Spherical CovarianceType = "spherical"
)

// Init is a way to choose the start of a run. Its values are scikit-learn's.
type Init string

const (
	// KMeans starts from the clusters that cluster.KMeans finds.
	KMeans Init = "kmeans"
	// KMeansPlusPlus starts each component at one row, which k-means++ chooses, with a variance of RegCovar.
	KMeansPlusPlus Init = "k-means++"
	// Random shares each row among the components at random.
	Random Init = "random"
	// RandomFromData is KMeansPlusPlus for distinct rows that are drawn in proportion to their weight.
	RandomFromData Init = "random_from_data"
)

// fit finds the mixture of greatest likelihood for the rows of x, or a local maximum. It takes [data.WithWeights],
// [data.WithProgress] and [data.WithCommunicator], with which the model's labels are those of this rank's rows.
//
//gen:export Fit
func (m *GaussianMixtureModel) fit(ctx context.Context, p estimator.Problem) error {
	s := &m.settings
	if s.NComponents > p.Rows {
		return &data.SettingError{Field: "NComponents", Value: s.NComponents, Want: fmt.Sprintf("at most the number of rows in X, %d", p.Rows)}
	}
	if !s.startsFromCenters() {
		return m.solve(ctx, p)
	}
	const calls = 2 // k-means and then EM, which share one upload
	return backend.Stage(ctx, p.Method, p.Input.Own, calls, func(staged *data.Matrix) error {
		p.Input.Own = staged
		return m.solve(ctx, p)
	})
}

// solve keeps the best of the runs.
func (m *GaussianMixtureModel) solve(ctx context.Context, p estimator.Problem) error {
	s := &m.settings
	starts, err := s.planStarts(ctx, p)
	if err != nil {
		return err
	}
	return estimator.Solve(ctx, p, backend.Mixture(), s.work(p.Shape, len(starts)), func(rows ops.Mixture) error {
		e := &em{GaussianMixture: s, ctx: ctx, rows: rows, cols: p.Cols, rowWeights: p.Weights, report: p.Report}
		for i, start := range starts {
			latest, err := e.run(start)
			if err != nil {
				return err
			}
			if i == 0 || latest.lowerBound() > m.lowerBound() {
				m.run = latest
			}
		}
		m.gaussians = m.forPasses(nil)
		found, err := rows.Memberships(m.gaussians, ops.MembershipsWanted{Labels: true})
		m.labels = found.Labels
		return err
	})
}
