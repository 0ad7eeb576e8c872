package linear

import (
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// RidgeCV is the settings of a [Ridge] whose Alpha has the least mean squared error in K-fold
// cross-validation, or with LeaveOneOut, which is scikit-learn's default. Several targets share the one Alpha that is
// best on average.
type RidgeCV struct {
	// Alphas are the strengths to try, all positive. Empty means 0.1, 1 and 10.
	Alphas []float64
	// CV is the number of folds, each of consecutive rows, as in scikit-learn's KFold. Zero means 5.
	CV int
	// NoIntercept holds the intercept at zero.
	NoIntercept bool
	// LeaveOneOut holds out each row in turn, in closed form. CV must then be zero. MSEPath has one column, the rows'
	// weighted mean. A CV equal to the number of rows is as fast, but keeps each row's error and weighs them alike.
	LeaveOneOut bool
}

// RidgeCVModel is the result of [RidgeCV.Fit] or FitMulti. It never changes, holds no device memory, and is
// safe for concurrent use. Its methods return copies.
type RidgeCVModel struct {
	fitted
	settings   RidgeCV
	regression regression `expose:"Fit FitMulti Coef Intercept Predict PredictRow PredictRow32 Score NTargets PredictMulti PredictMultiRow PredictMultiRow32 ScoreMulti Converged Alpha Alphas MSEPath"`
}

func (m *RidgeCVModel) describe() estimator.Spec {
	s := &m.settings
	return m.regression.describe(s, &m.cols, param.List{
		{Name: "fit_intercept", Field: &s.NoIntercept, Inverted: true},
		{Name: "positive", Field: new(bool), Role: param.Placeholder},
		{Name: "cv", Field: &s.CV, Default: 5, Unless: func() bool { return s.LeaveOneOut }, Range: param.AtLeast(2)},
		{Name: "leave_one_out", Field: &s.LeaveOneOut, OmitDefault: true},
		{Name: "cv", Field: &s.LeaveOneOut, Also: []param.Spelling{{Value: true, Note: "leave one out"}}, Role: param.Synonym},
		{Name: "alphas", Field: &s.Alphas, Default: []float64{0.1, 1, 10}, Range: param.Positive},
		param.IgnoredChoice("scoring", "neg_mean_squared_error").OrUnset(nil), param.IgnoredChoice("gcv_mode", "auto", "svd", "eigen").OrUnset(nil),
		param.IgnoredFlag("store_cv_results"), param.OnlyDefault("alpha_per_target", false),
	})
}

// LassoCV is the settings of an [ElasticNetCV] whose only L1 ratio is 1. The zero value is scikit-learn's default.
type LassoCV struct {
	// Alphas are the strengths to try, as in [ElasticNetCV]. Empty means a geometric grid.
	Alphas []float64
	// NAlphas is the length of that grid. Zero means 100.
	NAlphas int
	// Eps is its last value over its first. Zero means 1e-3.
	Eps float64
	// CV is the number of folds. Zero means 5.
	CV int
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is as in [ElasticNet]. Zero means 1000.
	MaxIter int
	// Tol is as in [ElasticNet]. Nil means 1e-4.
	Tol *float64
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

// ElasticNetCV is the settings of an [ElasticNet] whose Alpha and L1Ratio have the least mean squared
// error in K-fold cross-validation. The zero value is scikit-learn's default.
type ElasticNetCV struct {
	// L1Ratios are the L1 penalty's shares to try. Empty means 0.5. Zero is allowed only with Alphas.
	L1Ratios []float64
	// Alphas are the strengths to try, all positive. NAlphas and Eps must then be zero. Empty means a
	// geometric grid, down from the least strength that leaves every coefficient at zero.
	Alphas []float64
	// NAlphas is the length of that grid. Zero means 100.
	NAlphas int
	// Eps is its last value over its first. Zero means 1e-3.
	Eps float64
	// CV is the number of folds, each of consecutive rows, as in scikit-learn's KFold. Zero means 5.
	CV int
	// NoIntercept and Positive are as in [LinearRegression].
	NoIntercept, Positive bool
	// MaxIter is as in [ElasticNet]. Zero means 1000.
	MaxIter int
	// Tol is as in [ElasticNet]. Nil means 1e-4.
	Tol *float64
}

// ElasticNetCVModel is the result of [ElasticNetCV.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies. Alphas and MSEPath list each L1 ratio's strengths in turn.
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
