// Package linear fits linear models, with the names, defaults and meanings of scikit-learn's
// sklearn.linear_model.
//
// Every Fit takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
package linear

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// LinearRegression is the settings of ordinary least squares. Where many coefficients fit equally well,
// it gives those of least norm. The zero value is scikit-learn's default.
type LinearRegression struct { //nolint:revive // scikit-learn's name
	// NoIntercept holds the intercept at zero.
	NoIntercept bool
	// Positive keeps the coefficients from being negative.
	Positive bool
}

// Ridge is the settings of a fit that minimises sum(w r^2) + Alpha |b|^2, for weights w, residuals r and
// coefficients b. The zero value is scikit-learn's default.
type Ridge struct {
	// Alpha is the strength of the penalty. Nil means 1.
	Alpha *float64
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
}

// Lasso is the settings of an [ElasticNet] whose L1Ratio is 1. The zero value is scikit-learn's default.
type Lasso struct {
	// Alpha is the strength of the penalty. Nil means 1.
	Alpha *float64
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is as in [ElasticNet]. Zero means 1000.
	MaxIter int
	// Tol is as in [ElasticNet]. Nil means 1e-4.
	Tol *float64
}

// ElasticNet is the settings of a fit that minimises
//
//	sum(w r^2) / (2 sum(w)) + Alpha L1Ratio |b|_1 + Alpha (1 - L1Ratio) |b|^2 / 2
//
// for weights w, residuals r and coefficients b. The zero value is scikit-learn's default.
type ElasticNet struct {
	// Alpha is the strength of the penalty. Nil means 1.
	Alpha *float64
	// L1Ratio is the L1 penalty's share, from 0 to 1. Nil means 0.5.
	L1Ratio *float64
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is the most sweeps and Newton steps in one descent. Zero means 1000.
	MaxIter int
	// Tol is the duality gap at which a fit has converged, as a fraction of the variance of y (its mean
	// square, with no intercept). A few more steps then usually reach the optimum itself. Nil means 1e-4.
	Tol *float64
}

// Fit regresses y on the rows of x.
func (s LinearRegression) Fit(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (*LinearRegressionModel, error) {
	return fitRegressor(ctx, &LinearRegressionModel{settings: s}, "Fit", x, oneTarget(y), opts)
}

// FitMulti regresses each column of y on the rows of x.
func (s LinearRegression) FitMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (*LinearRegressionModel, error) {
	return fitRegressor(ctx, &LinearRegressionModel{settings: s}, "FitMulti", x, manyTargets(ctx, y), opts)
}

// Fit regresses y on the rows of x.
func (s Ridge) Fit(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (*RidgeModel, error) {
	return fitRegressor(ctx, &RidgeModel{settings: s}, "Fit", x, oneTarget(y), opts)
}

// FitMulti regresses each column of y on the rows of x.
func (s Ridge) FitMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (*RidgeModel, error) {
	return fitRegressor(ctx, &RidgeModel{settings: s}, "FitMulti", x, manyTargets(ctx, y), opts)
}

// Fit regresses y on the rows of x.
func (s Lasso) Fit(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (*LassoModel, error) {
	return fitRegressor(ctx, &LassoModel{settings: s}, "Fit", x, oneTarget(y), opts)
}

// FitMulti regresses each column of y on the rows of x, with a penalty of its own.
func (s Lasso) FitMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (*LassoModel, error) {
	return fitRegressor(ctx, &LassoModel{settings: s}, "FitMulti", x, manyTargets(ctx, y), opts)
}

// Fit regresses y on the rows of x.
func (s ElasticNet) Fit(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (*ElasticNetModel, error) {
	return fitRegressor(ctx, &ElasticNetModel{settings: s}, "Fit", x, oneTarget(y), opts)
}

// FitMulti regresses each column of y on the rows of x, with a penalty of its own.
func (s ElasticNet) FitMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (*ElasticNetModel, error) {
	return fitRegressor(ctx, &ElasticNetModel{settings: s}, "FitMulti", x, manyTargets(ctx, y), opts)
}

// NewLinearRegressionModel serves a model that was fitted elsewhere, from scikit-learn's coef_ and
// intercept_. coef has a row for each target; intercept has as many values, or is nil for zeros. The
// model has the default settings.
func NewLinearRegressionModel(coef mat.Matrix, intercept []float64) (*LinearRegressionModel, error) {
	return newRegressor(new(LinearRegressionModel), coef, intercept)
}

// NewRidgeModel is as [NewLinearRegressionModel].
func NewRidgeModel(coef mat.Matrix, intercept []float64) (*RidgeModel, error) {
	return newRegressor(new(RidgeModel), coef, intercept)
}

// NewLassoModel is as [NewLinearRegressionModel].
func NewLassoModel(coef mat.Matrix, intercept []float64) (*LassoModel, error) {
	return newRegressor(new(LassoModel), coef, intercept)
}

// NewElasticNetModel is as [NewLinearRegressionModel].
func NewElasticNetModel(coef mat.Matrix, intercept []float64) (*ElasticNetModel, error) {
	return newRegressor(new(ElasticNetModel), coef, intercept)
}
