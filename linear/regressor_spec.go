package linear

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// describe returns the descriptor of a regressor with these settings and parameters. Every regressor's file has the
// same attributes, and the command shows those that the model has a method for.
func (f *regression) describe(settings any, cols *int, params ...param.List) estimator.Spec {
	r, v := f.solver, &f.validation
	targets, tried, folds := len(f.affine.Bias), len(v.alphas), len(v.errors)/max(len(v.alphas), 1)
	own := slices.Concat(params...)
	for _, name := range []string{"alpha", "l1_ratio", "max_iter", "tol", "cv", "leave_one_out", "l1_ratios", "alphas", "n_alphas", "eps"} {
		// Loading skips unknown keys, so list other regressors' settings, to refuse a file that has one.
		if !slices.ContainsFunc(own, func(p param.Param) bool { return p.Name == name && p.Role == param.Setting }) {
			own = append(own, param.Param{Name: name, Field: new(any), Role: param.Placeholder, OmitDefault: true})
		}
	}
	shownIf := func(shown bool, a estimator.Attribute) estimator.Attribute {
		if !shown {
			return a.Hidden()
		}
		return a
	}
	return estimator.Spec{
		Task: estimator.Regression, Supports: estimator.OfRowSums, Accepts: query.Sparse, Params: own,
		State: []estimator.Attribute{
			estimator.Stored(modelfile.Bind("coef", &f.affine.Coef, &targets, cols), modelfile.Bind("origin", &f.affine.Origin),
				modelfile.Bind("bias", &f.affine.Bias), modelfile.Bind("alphas", &v.alphas), modelfile.Bind("mse_path", &v.errors, &tried, &folds)),
			estimator.Derived("coef", f.shownCoef), estimator.Derived("intercept", f.shownIntercept),
			shownIf(r.folds() > 0, estimator.Scalar("alpha", &f.alpha)), shownIf(r.L1Ratios != nil, estimator.Scalar("l1_ratio", &f.l1Ratio)),
			shownIf(tried > 0, estimator.Derived("alphas", func() any { return v.shownAlphas(r) })),
			shownIf(tried > 0, estimator.Derived("mse_path", func() any { return f.shownErrors(r) })),
			shownIf(r.usesDescent(), estimator.Scalar("n_iter", &f.iterations)), shownIf(r.usesDescent(), estimator.Scalar("dual_gap", &f.gap)),
			estimator.Scalar("converged", &f.converged).Hidden(),
		},
		Resolve: func(context.Context, int) error {
			f.solver = solverSettingsOf(settings)
			return f.solver.checkGrid()
		},
		Restore: func() error {
			switch r := f.solver; {
			case targets == 0 || len(f.affine.Bias) != targets || len(f.affine.Origin) != *cols:
				return errors.New("its coef, origin and bias do not fit together")
			case targets > 1 && r.CV > 0 && r.usesDescent():
				return errors.New("it has several targets, which its estimator cannot")
			case tried != len(v.alphas) || tried > 0 && (folds != r.folds() || tried != len(r.ratios())*r.pathLength()): // a model from Python has neither
				return errors.New("its alphas and mse_path do not fit its settings")
			case f.iterations < 0 || f.gap < 0 || f.alpha < 0 || !slices.Contains(r.ratios(), f.l1Ratio):
				return errors.New("an attribute is out of range")
			case f.check() != nil || !valid.Finite(v.alphas...) || !valid.Finite(v.errors...):
				return errors.New("it holds a number that is not finite")
			}
			f.affine = f.affine.Cached()
			return nil
		},
	}
}

func constraintParams(noIntercept, positive *bool) param.List {
	return param.List{{Name: "fit_intercept", Field: noIntercept, Inverted: true}, {Name: "positive", Field: positive}, param.IgnoredFlag("copy_X")}
}

func alphaParam(alpha **float64) param.Param {
	return param.Param{Name: "alpha", Field: alpha, Default: 1, Range: param.NotNegative}
}

func descentParams(maxIter *int, tol **float64) param.List {
	return param.List{
		{Name: "max_iter", Field: maxIter, Default: 1000, Range: param.Positive},
		{Name: "tol", Field: tol, Default: 1e-4, Range: param.NotNegative},
		param.IgnoredChoice("selection", "cyclic", "random"),
		{Name: "precompute", Field: new(bool), Also: []param.Spelling{{JSON: "auto"}}, Role: param.Ignored},
		param.IgnoredSeed(),
	}
}

func foldsParam(folds *int) param.Param {
	return param.Param{Name: "cv", Field: folds, Default: 5, Range: param.AtLeast(2), Also: param.OrNull()}
}

// gridParams is the strengths to try. scikit-learn's alphas is either a list, or the length of a grid.
func gridParams(alphas *[]float64, length *int, eps *float64) param.List {
	listed := func() bool { return *alphas != nil }
	return param.List{
		{Name: "alphas", Field: alphas, Range: param.Positive, Also: param.OrNull(), OmitDefault: true},
		{Name: "n_alphas", Command: "alphas", Field: length, Default: 100, Unless: listed, Range: param.Positive},
		{Name: "n_alphas", Field: length, Range: param.Positive, Role: param.Synonym},
		{Name: "eps", Field: eps, Default: 1e-3, Unless: listed, Range: param.Range{Max: 1, OpenMin: true}},
		param.IgnoredJobs(),
	}
}

func (r solverSettings) checkGrid() error {
	// This is not n_alphas' Range, since the command would then read a larger alphas=N as a list of one alpha.
	const maxLength = 1 << 20
	switch ridge := slices.Index(r.L1Ratios, 0); {
	case ridge >= 0 && r.Alphas == nil: // no L2 penalty zeroes every coefficient, to start a grid from
		return &data.SettingError{Field: fmt.Sprintf("L1Ratios[%d]", ridge), Value: 0.0, Want: "positive, unless Alphas is given"}
	case r.LeaveOneOut && r.CV != 0:
		return &data.SettingError{Field: "CV", Value: r.CV, Want: "zero when LeaveOneOut is set"}
	case r.NAlphas > maxLength:
		return &data.SettingError{Field: "NAlphas", Value: r.NAlphas, Want: fmt.Sprintf("from 1 to %d, or zero for the default", maxLength)}
	case r.Alphas != nil && r.NAlphas != 0:
		return &data.SettingError{Field: "NAlphas", Value: r.NAlphas, Want: "zero when Alphas is given"}
	case r.Alphas != nil && r.Eps != 0:
		return &data.SettingError{Field: "Eps", Value: r.Eps, Want: "zero when Alphas is given"}
	default:
		return nil
	}
}

// The attributes are shown in scikit-learn's shapes: with no dimension for a lone target, and with a leading one
// for several L1 ratios.

func (f *regression) shownCoef() any {
	if f.NTargets() == 1 {
		return f.affine.Coef
	}
	return f.Coef()
}

func (f *regression) shownIntercept() any {
	if f.NTargets() == 1 {
		return f.Intercept()[0]
	}
	return f.Intercept()
}

func (v *validation) shownAlphas(r solverSettings) any {
	if len(r.L1Ratios) > 1 && r.Alphas == nil { // given alphas are the same for each ratio
		return slices.Collect(slices.Chunk(v.alphas, r.pathLength()))
	}
	return v.alphas[:r.pathLength()]
}

func (f *regression) shownErrors(r solverSettings) any {
	if len(r.L1Ratios) > 1 {
		return slices.Collect(slices.Chunk(slices.Collect(slices.Chunk(f.validation.errors, r.CV)), r.pathLength()))
	}
	return f.MSEPath()
}
