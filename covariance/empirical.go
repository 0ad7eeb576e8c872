package covariance

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

// EmpiricalCovariance is the settings of the maximum-likelihood estimate of the covariance. The zero value is scikit-learn's default.
//
// A weight is the number of times that its row counts.
type EmpiricalCovariance struct {
	_ [0]func()
	// NoPrecision leaves the inverse of the covariance to the first call that needs it: scikit-learn's store_precision=False.
	NoPrecision bool
	// AssumeCentered takes the mean to be zero.
	AssumeCentered bool
}

// EmpiricalCovarianceModel is the result of [EmpiricalCovariance.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type EmpiricalCovarianceModel struct {
	gaussian
	settings EmpiricalCovariance
}

// NewEmpiricalCovarianceModel returns a model that was fitted elsewhere, from the location_ and covariance_ of any of
// scikit-learn's estimators of covariance. The matrix must be positive semidefinite, up to round-off.
func NewEmpiricalCovarianceModel(location []float64, covariance mat.Matrix) (*EmpiricalCovarianceModel, error) {
	m := &EmpiricalCovarianceModel{settings: EmpiricalCovariance{NoPrecision: true}}
	values, rows, cols, err := estimator.HostCopy(context.Background(), "covariance", covariance)
	m.location, m.covariance, m.cols, m.ulp = slices.Clone(location), values, cols, float64Ulp
	if err = cmp.Or(err, checkSquare("covariance", rows, cols, cols)); err == nil {
		err = m.checkPairs()
	}
	if m, err = estimator.New(m, err); err != nil {
		return nil, err
	}
	if _, err := m.whitening(context.Background()); err != nil { // only factoring shows whether it is semidefinite
		return nil, fmt.Errorf("NewEmpiricalCovarianceModel: %w", err)
	}
	return m, nil
}

// checkPairs refuses a matrix that is not symmetric, or has a correlation beyond 1.
func (g *gaussian) checkPairs() error {
	const slack = 1e-4 // for a matrix that was summed in float32
	for i := range g.cols {
		for j := range i + 1 {
			bound, below, above := math.Sqrt(g.variance(i))*math.Sqrt(g.variance(j)), g.covariance[i*g.cols+j], g.covariance[j*g.cols+i]
			if !(math.Abs(below) <= (1+slack)*bound && math.Abs(below-above) <= slack*bound) {
				return fmt.Errorf("%w: the covariance is not symmetric and positive semidefinite at row %d, column %d", data.ErrInvalidInput, i, j)
			}
		}
	}
	return nil
}

func (m *EmpiricalCovarianceModel) describe() estimator.Spec {
	return m.describeWith(&m.settings.AssumeCentered, &m.settings.NoPrecision)
}

// fit estimates the covariance of the columns of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *EmpiricalCovarianceModel) fit(ctx context.Context, p estimator.Problem) error {
	return m.estimate(ctx, p, m.settings.AssumeCentered, m.settings.NoPrecision, nil)
}
