package cli

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/linear"
)

var linearRegression = define("LinearRegression", regression, regressor(linear.LinearRegression.FitMulti),
	func(p *params, s *linear.LinearRegression) {
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		p.allowJobs()
	},
	coefficients[*linear.LinearRegressionModel])

var ridge = define("Ridge", regression, regressor(linear.Ridge.FitMulti),
	func(p *params, s *linear.Ridge) {
		p.take("alpha", optional(&s.Alpha, notNegative))
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		// The solution is direct, so it is what each solver aims at, within any tolerance.
		p.allow("solver", oneOf("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"))
		p.allow("max_iter", positive(new(int)), null)
		p.allow("tol", notNegative(new(float64)))
		p.allowSeed()
	},
	coefficients[*linear.RidgeModel])

var lasso = define("Lasso", regression, regressor(linear.Lasso.FitMulti),
	func(p *params, s *linear.Lasso) {
		p.take("alpha", optional(&s.Alpha, notNegative))
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		takeDescent(p, &s.MaxIter, &s.Tol)
	},
	descentAttributes[*linear.LassoModel])

var elasticNet = define("ElasticNet", regression, regressor(linear.ElasticNet.FitMulti),
	func(p *params, s *linear.ElasticNet) {
		p.take("alpha", optional(&s.Alpha, notNegative))
		p.take("l1_ratio", optional(&s.L1Ratio, fraction))
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		takeDescent(p, &s.MaxIter, &s.Tol)
	},
	descentAttributes[*linear.ElasticNetModel])

var ridgeCV = define("RidgeCV", regression, regressor(linear.RidgeCV.FitMulti),
	func(p *params, s *linear.RidgeCV) {
		p.take("alphas", list(&s.Alphas, aboveZero))
		p.take("cv", integer(&s.CV, 2, math.MaxInt))
		p.take("fit_intercept", inverted(&s.NoIntercept))
		p.allow("scoring", oneOf("neg_mean_squared_error"))
	},
	func(m *linear.RidgeCVModel) []field { return append(coefficients(m), pathAttributes(m, 1, true)...) })

var lassoCV = define("LassoCV", regression, regressorOfOne(linear.LassoCV.Fit),
	func(p *params, s *linear.LassoCV) {
		takePath(p, &s.Alphas, &s.NAlphas, &s.Eps, &s.CV)
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		takeDescent(p, &s.MaxIter, &s.Tol)
	},
	func(m *linear.LassoCVModel) []field {
		return append(descentAttributes(m), pathAttributes(m, 1, true)...)
	})

var elasticNetCV = define("ElasticNetCV", regression, regressorOfOne(linear.ElasticNetCV.Fit),
	func(p *params, s *linear.ElasticNetCV) {
		p.take("l1_ratio", list(&s.L1Ratios, fraction))
		p.takeSynonym("l1_ratios", list(&s.L1Ratios, fraction))
		takePath(p, &s.Alphas, &s.NAlphas, &s.Eps, &s.CV)
		takeConstraints(p, &s.NoIntercept, &s.Positive)
		takeDescent(p, &s.MaxIter, &s.Tol)
	},
	func(m *linear.ElasticNetCVModel) []field {
		s := m.Settings()
		return slices.Concat(descentAttributes(m), []field{{"l1_ratio", m.L1Ratio()}}, pathAttributes(m, len(s.L1Ratios), s.NAlphas == 0))
	})

func takeConstraints(p *params, noIntercept, onlyPositive *bool) {
	p.take("fit_intercept", inverted(noIntercept))
	p.take("positive", boolean(onlyPositive))
	p.allow("copy_X", anyBoolean())
}

func takeDescent(p *params, maxIter *int, tol **float64) {
	p.take("max_iter", positive(maxIter))
	p.take("tol", optional(tol, notNegative))
	p.allow("selection", oneOf("cyclic", "random"))
	p.allow("precompute", anyBoolean(), oneOf("auto"))
	p.allowSeed()
}

func takePath(p *params, alphas *[]float64, length *int, eps *float64, folds *int) {
	p.take("alphas", positive(length), list(alphas, aboveZero), null)
	p.takeSynonym("n_alphas", positive(length))
	p.take("eps", aboveZero(eps))
	p.take("cv", integer(folds, 2, math.MaxInt), null)
	p.allowJobs()
}

type linearModel interface {
	Coef() *mat.Dense
	Intercept() []float64
}

type descended interface {
	linearModel
	NIter() int
	DualGap() float64
}

type crossValidated interface {
	Alpha() float64
	Alphas() []float64
	MSEPath() *mat.Dense
}

func coefficients[M linearModel](m M) []field {
	if len(m.Intercept()) == 1 {
		return []field{{"coef", m.Coef().RawRowView(0)}, {"intercept", m.Intercept()[0]}}
	}
	return []field{{"coef", m.Coef()}, {"intercept", m.Intercept()}}
}

func descentAttributes[M descended](m M) []field {
	return append(coefficients(m), field{"n_iter", m.NIter()}, field{"dual_gap", m.DualGap()})
}

// pathAttributes gives cross-validation's results a leading dimension where there are several L1 ratios.
func pathAttributes(m crossValidated, ratios int, sharedAlphas bool) []field {
	var alphas, errors any = m.Alphas(), m.MSEPath()
	if length := len(m.Alphas()) / max(ratios, 1); ratios > 1 && length > 0 {
		errors = slices.Collect(slices.Chunk(rowsOf(m.MSEPath()), length))
		if alphas = slices.Collect(slices.Chunk(m.Alphas(), length)); sharedAlphas {
			alphas = m.Alphas()[:length]
		}
	}
	return []field{{"alpha", m.Alpha()}, {"alphas", alphas}, {"mse_path", errors}}
}
