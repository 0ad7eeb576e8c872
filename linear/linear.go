// Package linear fits linear models, with the names, defaults and meanings of scikit-learn's
// sklearn.linear_model.
//
// Every Fit takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//   - [LinearRegression] is least squares. [Ridge] adds an L2 penalty, [Lasso] an L1 penalty and [ElasticNet] both.
//   - [RidgeCV], [LassoCV] and [ElasticNetCV] choose the penalty's strength by cross-validation.
//   - [LogisticRegression] classifies, and gives probabilities.
package linear

import (
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// LinearRegression is the settings of ordinary least squares. Where many coefficients fit equally well,
// it gives those of least norm. The zero value is scikit-learn's default.
type LinearRegression struct { //nolint:revive // scikit-learn's name
	// NoIntercept holds the intercept at zero.
	NoIntercept bool
	// Positive keeps the coefficients from being negative.
	Positive bool
}

// LinearRegressionModel is the result of [LinearRegression.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LinearRegressionModel struct { //nolint:revive // scikit-learn's name
	fitted
	settings   LinearRegression
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter"`
}

func (m *LinearRegressionModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{param.IgnoredNumber("tol"), param.IgnoredJobs()})
}

// Ridge is the settings of a fit that minimises sum(w r^2) + Alpha |b|^2, for weights w, residuals r and
// coefficients b. The zero value is scikit-learn's default.
type Ridge struct {
	// Alpha is the strength of the penalty. Nil means 1.
	Alpha *float64
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
}

// RidgeModel is the result of [Ridge.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RidgeModel struct {
	fitted
	settings   Ridge
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter"`
}

func (m *RidgeModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{
		alphaParam(&s.Alpha),
		// The solution is exact, so the choice of solver and its stopping rule cannot matter.
		param.IgnoredChoice("solver", "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
		{Name: "max_iter", Field: new(int), Range: param.Positive, Also: param.OrNull(), Role: param.Ignored},
		param.IgnoredNumber("tol"),
		param.IgnoredSeed(),
	})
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

// LassoModel is the result of [Lasso.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LassoModel struct {
	fitted
	settings   Lasso
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter DualGap"`
}

func (m *LassoModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{alphaParam(&s.Alpha), param.IgnoredWarmStart()},
		descentParams(&s.MaxIter, &s.Tol))
}

// ElasticNet is the settings of a fit that minimises
//
//	sum(w r^2) / (2 sum(w)) + Alpha L1Ratio |b|_1 + Alpha (1 - L1Ratio) |b|^2 / 2
//
// for weights w, residuals r and coefficients b, for each target by itself. The zero value is scikit-learn's default.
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

// ElasticNetModel is the result of [ElasticNet.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type ElasticNetModel struct {
	fitted
	settings   ElasticNet
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter DualGap"`
}

func (m *ElasticNetModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{
		alphaParam(&s.Alpha),
		{Name: "l1_ratio", Field: &s.L1Ratio, Default: 0.5, Range: param.Fraction},
		param.IgnoredWarmStart(),
	}, descentParams(&s.MaxIter, &s.Tol))
}

// NewLinearRegressionModel serves a model that was fitted elsewhere, from scikit-learn's coef_ and
// intercept_. coef has a row for each target; intercept has as many values, or is nil for zeros. The
// model has the default settings.
func NewLinearRegressionModel(coef mat.Matrix, intercept []float64) (*LinearRegressionModel, error) {
	m := new(LinearRegressionModel)
	return newRegressor(m, &m.regression, coef, intercept)
}

// NewRidgeModel is as [NewLinearRegressionModel].
func NewRidgeModel(coef mat.Matrix, intercept []float64) (*RidgeModel, error) {
	m := new(RidgeModel)
	return newRegressor(m, &m.regression, coef, intercept)
}

// NewLassoModel is as [NewLinearRegressionModel].
func NewLassoModel(coef mat.Matrix, intercept []float64) (*LassoModel, error) {
	m := new(LassoModel)
	return newRegressor(m, &m.regression, coef, intercept)
}

// NewElasticNetModel is as [NewLinearRegressionModel].
func NewElasticNetModel(coef mat.Matrix, intercept []float64) (*ElasticNetModel, error) {
	m := new(ElasticNetModel)
	return newRegressor(m, &m.regression, coef, intercept)
}
