package linear

import (
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// LinearRegressionModel is the result of [LinearRegression.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LinearRegressionModel struct { //nolint:revive // scikit-learn's name
	fitted
	settings   LinearRegression
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged NIter"`
}

func (m *LinearRegressionModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{param.IgnoredJobs()})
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
		// The solution is direct, so it is what each solver aims at, within any tolerance.
		param.IgnoredChoice("solver", "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
		{Name: "max_iter", Field: new(int), Range: param.Positive, Also: param.OrNull(), Role: param.Ignored},
		{Name: "tol", Field: new(float64), Range: param.NotNegative, Role: param.Ignored},
		param.IgnoredSeed(),
	})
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
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), param.List{alphaParam(&s.Alpha)}, descentParams(&s.MaxIter, &s.Tol))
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
	}, descentParams(&s.MaxIter, &s.Tol))
}
