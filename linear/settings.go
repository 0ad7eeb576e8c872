package linear

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
)

// regressor is a settings type S whose model holds a model[S].
type regressor[S any] interface {
	name() string
	// recipe fills in the defaults, and shares no memory with the settings.
	recipe() recipe
	from(recipe) S
}

// recipe is any regressor's settings. Those that it lacks are zero. The names in a file are permanent.
type recipe struct {
	FitIntercept bool      `json:"fit_intercept"`
	Positive     bool      `json:"positive"`
	Alpha        *float64  `json:"alpha,omitempty"`
	L1Ratio      *float64  `json:"l1_ratio,omitempty"`
	MaxIter      int       `json:"max_iter,omitempty"`
	Tol          *float64  `json:"tol,omitempty"`
	CV           int       `json:"cv,omitempty"`
	L1Ratios     []float64 `json:"l1_ratios,omitempty"`
	Alphas       []float64 `json:"alphas,omitempty"`
	NAlphas      int       `json:"n_alphas,omitempty"`
	Eps          float64   `json:"eps,omitempty"`
}

// descends tells the objective of ElasticNet from that of Ridge.
func (r recipe) descends() bool { return r.Tol != nil }

func (r recipe) check() error {
	const maxAlphas = 1 << 20
	err := cmp.Or(setting.NotNegative("Alpha", r.Alpha), setting.Fraction("L1Ratio", r.L1Ratio),
		setting.Count("MaxIter", r.MaxIter), setting.NotNegative("Tol", r.Tol), setting.Fraction("Eps", &r.Eps))
	require := func(holds bool, field string, value any, want string) {
		if err == nil && !holds {
			err = &data.SettingError{Field: field, Value: value, Want: want}
		}
	}
	require(r.CV == 0 || r.CV >= 2, "CV", r.CV, "at least 2, or zero for the default")
	require(r.NAlphas >= 0 && r.NAlphas <= maxAlphas, "NAlphas", r.NAlphas, fmt.Sprintf("from 1 to %d, or zero for the default", maxAlphas))
	require(r.Alphas == nil || r.NAlphas == 0, "NAlphas", r.NAlphas, "zero when Alphas is given")
	require(r.Alphas == nil || r.Eps == 0, "Eps", r.Eps, "zero when Alphas is given")
	for i, alpha := range r.Alphas {
		require(alpha > 0 && alpha <= math.MaxFloat64, fmt.Sprintf("Alphas[%d]", i), alpha, "positive and finite")
	}
	for i, ratio := range r.L1Ratios {
		field := fmt.Sprintf("L1Ratios[%d]", i)
		err = cmp.Or(err, setting.Fraction(field, &ratio))
		require(ratio > 0 || r.Alphas != nil, field, ratio, "positive, unless Alphas is given")
	}
	return err
}

func listOr(list []float64, byDefault ...float64) []float64 {
	if len(list) == 0 {
		return byDefault
	}
	return slices.Clone(list)
}

func (LinearRegression) name() string { return "LinearRegression" }
func (Ridge) name() string            { return "Ridge" }
func (Lasso) name() string            { return "Lasso" }
func (ElasticNet) name() string       { return "ElasticNet" }
func (RidgeCV) name() string          { return "RidgeCV" }
func (LassoCV) name() string          { return "LassoCV" }
func (ElasticNetCV) name() string     { return "ElasticNetCV" }

func (s LinearRegression) recipe() recipe {
	return recipe{FitIntercept: !s.NoIntercept, Positive: s.Positive}
}

func (s Ridge) recipe() recipe {
	return recipe{FitIntercept: !s.NoIntercept, Positive: s.Positive, Alpha: setting.Or(s.Alpha, 1)}
}

func (s Lasso) recipe() recipe {
	r := Ridge{s.Alpha, s.NoIntercept, s.Positive}.recipe()
	r.MaxIter, r.Tol = cmp.Or(s.MaxIter, 1000), setting.Or(s.Tol, 1e-4)
	return r
}

func (s ElasticNet) recipe() recipe {
	r := Lasso{s.Alpha, s.NoIntercept, s.Positive, s.MaxIter, s.Tol}.recipe()
	r.L1Ratio = setting.Or(s.L1Ratio, 0.5)
	return r
}

func (s RidgeCV) recipe() recipe {
	return recipe{FitIntercept: !s.NoIntercept, Alphas: listOr(s.Alphas, 0.1, 1, 10), CV: cmp.Or(s.CV, 5)}
}

func (s LassoCV) recipe() recipe {
	r := Lasso{nil, s.NoIntercept, s.Positive, s.MaxIter, s.Tol}.recipe()
	r.Alpha, r.Alphas, r.NAlphas, r.Eps, r.CV = nil, listOr(s.Alphas), s.NAlphas, s.Eps, cmp.Or(s.CV, 5)
	if r.Alphas == nil {
		r.NAlphas, r.Eps = cmp.Or(s.NAlphas, 100), cmp.Or(s.Eps, 1e-3)
	}
	return r
}

func (s ElasticNetCV) recipe() recipe {
	r := LassoCV{s.Alphas, s.NAlphas, s.Eps, s.CV, s.NoIntercept, s.Positive, s.MaxIter, s.Tol}.recipe()
	r.L1Ratios = listOr(s.L1Ratios, 0.5)
	return r
}

func (LinearRegression) from(r recipe) LinearRegression {
	return LinearRegression{!r.FitIntercept, r.Positive}
}

func (Ridge) from(r recipe) Ridge { return Ridge{r.Alpha, !r.FitIntercept, r.Positive} }

func (Lasso) from(r recipe) Lasso {
	return Lasso{r.Alpha, !r.FitIntercept, r.Positive, r.MaxIter, r.Tol}
}

func (ElasticNet) from(r recipe) ElasticNet {
	return ElasticNet{r.Alpha, r.L1Ratio, !r.FitIntercept, r.Positive, r.MaxIter, r.Tol}
}

func (RidgeCV) from(r recipe) RidgeCV { return RidgeCV{r.Alphas, r.CV, !r.FitIntercept} }

func (LassoCV) from(r recipe) LassoCV {
	return LassoCV{r.Alphas, r.NAlphas, r.Eps, r.CV, !r.FitIntercept, r.Positive, r.MaxIter, r.Tol}
}

func (ElasticNetCV) from(r recipe) ElasticNetCV {
	return ElasticNetCV{r.L1Ratios, r.Alphas, r.NAlphas, r.Eps, r.CV, !r.FitIntercept, r.Positive, r.MaxIter, r.Tol}
}
