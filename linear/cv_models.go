package linear

import (
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// RidgeCVModel is the result of [RidgeCV.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RidgeCVModel struct {
	fitted
	settings   RidgeCV
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Alpha Alphas MSEPath"`
}

func (m *RidgeCVModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, param.List{
		{Name: "fit_intercept", Field: &s.NoIntercept, Inverted: true},
		{Name: "positive", Field: new(bool), Role: param.Placeholder},
		{Name: "cv", Field: &s.CV, Default: 5, Range: param.AtLeast(2)},
		{Name: "alphas", Field: &s.Alphas, Default: []float64{0.1, 1, 10}, Range: param.Positive},
		param.IgnoredChoice("scoring", "neg_mean_squared_error"),
	})
}

// LassoCVModel is the result of [LassoCV.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type LassoCVModel struct {
	fitted
	settings   LassoCV
	regression regression `expose:"Fit Coef Intercept Predict PredictRow PredictRow32 Score Converged NIter DualGap Alpha Alphas MSEPath"`
}

func (m *LassoCVModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), descentParams(&s.MaxIter, &s.Tol),
		param.List{foldsParam(&s.CV)}, gridParams(&s.Alphas, &s.NAlphas, &s.Eps))
}

// ElasticNetCVModel is the result of [ElasticNetCV.Fit]. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type ElasticNetCVModel struct {
	fitted
	settings   ElasticNetCV
	regression regression `expose:"Fit Coef Intercept Predict PredictRow PredictRow32 Score Converged NIter DualGap Alpha Alphas MSEPath L1Ratio"`
}

func (m *ElasticNetCVModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, constraintParams(&s.NoIntercept, &s.Positive), descentParams(&s.MaxIter, &s.Tol), param.List{
		foldsParam(&s.CV),
		{Name: "l1_ratios", Command: "l1_ratio", Field: &s.L1Ratios, Default: []float64{0.5}, Range: param.Fraction},
		{Name: "l1_ratios", Field: &s.L1Ratios, Range: param.Fraction, Role: param.Synonym},
	}, gridParams(&s.Alphas, &s.NAlphas, &s.Eps))
}
