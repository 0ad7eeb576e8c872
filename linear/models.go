package linear

import (
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// LinearRegressionModel is the result of [LinearRegression.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LinearRegressionModel struct { //nolint:revive // scikit-learn's name
	fitted
	settings LinearRegression
	fit      regression `expose:"Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter"`
}

func (m *LinearRegressionModel) describe() estimator.Spec {
	s := &m.settings
	return describeRegressor(m, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{param.IgnoredJobs()})
}

func (m *LinearRegressionModel) parts() (*regression, solverSettings) {
	s := &m.settings
	return &m.fit, solverSettings{NoIntercept: s.NoIntercept, Positive: s.Positive}
}

// RidgeModel is the result of [Ridge.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RidgeModel struct {
	fitted
	settings Ridge
	fit      regression `expose:"Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter"`
}

func (m *RidgeModel) describe() estimator.Spec {
	s := &m.settings
	return describeRegressor(m, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{
		alphaParam(&s.Alpha),
		// The solution is direct, so it is what each solver aims at, within any tolerance.
		param.IgnoredChoice("solver", "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
		{Name: "max_iter", Field: new(int), Range: param.Positive, Also: param.OrNull(), Role: param.Ignored},
		{Name: "tol", Field: new(float64), Range: param.NotNegative, Role: param.Ignored},
		param.IgnoredSeed(),
	})
}

func (m *RidgeModel) parts() (*regression, solverSettings) {
	s := &m.settings
	return &m.fit, solverSettings{NoIntercept: s.NoIntercept, Positive: s.Positive, Alpha: s.Alpha}
}

// LassoModel is the result of [Lasso.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LassoModel struct {
	fitted
	settings Lasso
	fit      regression `expose:"Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter DualGap"`
}

func (m *LassoModel) describe() estimator.Spec {
	s := &m.settings
	return describeRegressor(m, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{alphaParam(&s.Alpha)}, descentParams(&s.MaxIter, &s.Tol))
}

func (m *LassoModel) parts() (*regression, solverSettings) {
	s := &m.settings
	return &m.fit, solverSettings{NoIntercept: s.NoIntercept, Positive: s.Positive, Alpha: s.Alpha, MaxIter: s.MaxIter, Tol: s.Tol}
}

// ElasticNetModel is the result of [ElasticNet.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type ElasticNetModel struct {
	fitted
	settings ElasticNet
	fit      regression `expose:"Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter DualGap"`
}

func (m *ElasticNetModel) describe() estimator.Spec {
	s := &m.settings
	return describeRegressor(m, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{
		alphaParam(&s.Alpha),
		{Name: "l1_ratio", Field: &s.L1Ratio, Default: 0.5, Range: param.Fraction},
	}, descentParams(&s.MaxIter, &s.Tol))
}

func (m *ElasticNetModel) parts() (*regression, solverSettings) {
	s := &m.settings
	return &m.fit, solverSettings{NoIntercept: s.NoIntercept, Positive: s.Positive, Alpha: s.Alpha, L1Ratio: s.L1Ratio, MaxIter: s.MaxIter, Tol: s.Tol}
}
