package mixture

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// GaussianMixtureModel is the result of [GaussianMixture.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type GaussianMixtureModel struct {
	density
	settings GaussianMixture
}

// density is a fitted mixture, whatever settings it came from.
type density struct {
	fitted
	run
	labels    []int32
	gaussians *ops.Gaussians
}

// NewGaussianMixtureModel serves a mixture that was fitted elsewhere: scikit-learn's covariance_type, weights_, means_ and covariances_.
// The last has the shape that the type describes. The model has no labels or iterations.
func NewGaussianMixtureModel(covarianceType CovarianceType, weights []float64, means, covariances mat.Matrix) (*GaussianMixtureModel, error) {
	ctx, m := context.Background(), &GaussianMixtureModel{settings: GaussianMixture{CovarianceType: cmp.Or(covarianceType, Full)}}
	m.weights, m.converged = slices.Clone(weights), true
	var err error
	m.means, m.settings.NComponents, m.cols, err = estimator.HostCopy(ctx, "means", means)
	if err = cmp.Or(valid.OneOf("covarianceType", covarianceType, Full, Tied, Diag, Spherical), err); err == nil {
		rows, cols := m.settings.CovarianceType.shape(m.settings.NComponents, m.cols)
		m.covariances, err = ownValues(ctx, "covariances", covariances, rows, cols)
	}
	return estimator.New(m, err)
}

// NComponents returns the number of components.
func (m *GaussianMixtureModel) NComponents() int { return query.OrZero(m).components() }

// Weights returns each component's share of the mixture.
func (m *GaussianMixtureModel) Weights() []float64 { return slices.Clone(query.OrZero(m).weights) }

// Means returns the components' means, one a row.
func (m *GaussianMixtureModel) Means() *mat.Dense {
	return estimator.DenseCopy(query.OrZero(m).means, m.NComponents())
}

// Covariances returns the covariances, which include RegCovar, in the shape that the [CovarianceType] describes.
func (m *GaussianMixtureModel) Covariances() *mat.Dense {
	m = query.OrZero(m)
	return m.shaped(m.covariances)
}

// Precisions returns the inverses of the covariances, in the same shape.
func (m *GaussianMixtureModel) Precisions() *mat.Dense {
	m = query.OrZero(m)
	return m.shaped(m.precisions())
}

// PrecisionsCholesky returns an upper triangle U for each precision, which is U U', in the same shape. Of a single number it is the square root.
func (m *GaussianMixtureModel) PrecisionsCholesky() *mat.Dense {
	m = query.OrZero(m)
	return m.shaped(m.cholesky)
}

func (p parameters) shaped(values []float64) *mat.Dense {
	rows, _ := p.form.shape(p.components(), p.features())
	return estimator.DenseCopy(values, rows)
}

// Labels returns the likeliest component of each training row, as Predict would.
func (m *GaussianMixtureModel) Labels() []int { return parallel.Widen(query.OrZero(m).labels) }

// Converged reports whether the best run stopped before MaxIter ended it.
func (m *GaussianMixtureModel) Converged() bool { return query.OrZero(m).converged }

// NIter returns the iterations of the best run.
func (m *GaussianMixtureModel) NIter() int { return len(query.OrZero(m).lowerBounds) }

// LowerBound returns the last of LowerBounds, or -Inf if there was no iteration.
func (m *GaussianMixtureModel) LowerBound() float64 { return query.OrZero(m).lowerBound() }

// LowerBounds returns the training rows' mean log-likelihood before each iteration of the best run.
func (m *GaussianMixtureModel) LowerBounds() []float64 {
	return slices.Clone(query.OrZero(m).lowerBounds)
}
