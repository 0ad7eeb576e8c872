package naivebayes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// counts is what the models of counts share. Only the counts are saved, and each model's method derive makes the rest of them.
type counts struct {
	classifier
	featureCount  []float64 // classes x cols
	classLogPrior []float64
}

// FeatureCount returns the weighted total of each column, a row for each class.
func (c *counts) FeatureCount() *mat.Dense {
	return estimator.DenseCopy(c.featureCount, len(c.classes))
}

// ClassLogPrior returns the logarithm of each class's prior probability.
func (c *counts) ClassLogPrior() []float64 { return slices.Clone(c.classLogPrior) }

// count fits the counts, and adds those of previous.
func (c *counts) count(ctx context.Context, p estimator.Problem, y []int, previous *counts, term ops.BayesTerm, threshold float64) error {
	t, err := c.learnClasses(p, y, &previous.classifier)
	if err != nil {
		return err
	}
	request := t.sumsOf(term, p.Weights)
	request.Threshold = threshold
	err = t.solve(ctx, 1, func(b ops.Bayes) (err error) {
		c.featureCount, err = b.SumByClass(request)
		return err
	})
	if bad, ok := errors.AsType[*data.ValueError](err); ok && valid.Usable(bad.Value) {
		return fmt.Errorf("%w, since it is taken for a count; use GaussianNB for measurements, and turn off alternate_sign for hashed terms", err)
	} else if err != nil {
		return err
	}
	err = t.unscale(c.featureCount)
	for from, k := range t.positions {
		floats.Add(c.row(c.featureCount, k), previous.row(previous.featureCount, from))
	}
	return err
}

// shared points at the settings that the models of counts have in common.
type shared struct {
	alpha      **float64
	alphas     *[]float64 // nil if the model has no such setting
	clampAlpha *bool
	uniform    *bool
	prior      *[]float64
}

// describeWith returns a descriptor that has the shared parameters, and then a model's own.
func (c *counts) describeWith(s shared, logProb func() *mat.Dense, derive func() error, own ...param.Param) estimator.Spec {
	params := param.List{{Name: "alpha", Field: s.alpha, Default: 1, Range: param.NotNegative, Unless: s.isByColumn}}
	if s.alphas != nil {
		params = append(params, param.Param{Name: "alphas", Command: "alpha", Field: s.alphas, Range: param.NotNegative, OmitDefault: true})
	}
	return estimator.Spec{
		Task: estimator.Classification, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: slices.Concat(params, param.List{
			{Name: "force_alpha", Field: s.clampAlpha, Inverted: true},
			{Name: "fit_prior", Field: s.uniform, Inverted: true},
			{Name: "class_prior", Field: s.prior, Range: param.NotNegative, Also: param.OrNull()},
		}, own),
		State: c.state(estimator.Matrix("feature_count", &c.featureCount, new(len(c.classes)), &c.cols),
			estimator.Derived("class_log_prior", c.ClassLogPrior), estimator.Derived("feature_log_prob", logProb)),
		Resolve: func(context.Context, int) error { return s.check() },
		Restore: func() error {
			if err := c.checkClasses(); err != nil {
				return err
			}
			if err := estimator.CheckVector("feature_count", c.featureCount, len(c.classes)*c.cols, 0); err != nil {
				return err
			}
			return derive()
		},
	}
}

func (s shared) isByColumn() bool { return s.alphas != nil && len(*s.alphas) > 0 }

func (s shared) check() error {
	switch {
	case s.isByColumn() && *s.alpha != nil:
		return &data.SettingError{Field: "Alpha", Value: **s.alpha, Want: "nil when Alphas is set"}
	case len(*s.prior) > 0 && sum(*s.prior) == 0:
		return &data.SettingError{Field: "ClassPrior", Value: *s.prior, Want: "above zero for some class"}
	default:
		return nil
	}
}

// smoothing returns each column's alpha.
func (s shared) smoothing(cols int) (alphas []float64) {
	if s.isByColumn() {
		alphas = slices.Clone(*s.alphas)
	} else {
		alphas = slices.Repeat([]float64{**s.alpha}, cols)
	}
	for col := 0; *s.clampAlpha && col < len(alphas); col++ {
		alphas[col] = max(alphas[col], 1e-10)
	}
	return alphas
}

// prepare checks the settings against the counts, and derives the priors.
func (c *counts) prepare(s shared) error {
	if s.isByColumn() && len(*s.alphas) != c.cols {
		return &data.ShapeError{What: "length of Alphas", Got: len(*s.alphas), Want: c.cols}
	}
	switch {
	case len(*s.prior) > 0:
		c.classLogPrior = slices.Clone(*s.prior)
	case *s.uniform:
		c.classLogPrior = slices.Repeat([]float64{1 / float64(len(c.classes))}, len(c.classes))
	default:
		c.classLogPrior = c.shares()
	}
	for k, prior := range c.classLogPrior {
		c.classLogPrior[k] = math.Log(prior)
	}
	return c.checkPriors("ClassPrior", *s.prior)
}

// perClass returns a matrix of classes x cols, whose rows fill computes from those of the counts.
func (c *counts) perClass(fill func(k int, to, counted []float64) error) ([]float64, error) {
	values := hugepage.Unzeroed[float64](len(c.featureCount))
	return values, c.eachClass(func(k int) error { return fill(k, c.row(values, k), c.row(c.featureCount, k)) })
}

// coefByClass returns the likelihood's coefficients, a row for each class.
func (c *counts) coefByClass() *mat.Dense {
	if len(c.likelihood.Coef) == 0 {
		return new(mat.Dense)
	}
	return mat.DenseCopyOf(mat.NewDense(c.cols, len(c.classes), c.likelihood.Coef).T())
}

// logShares replaces values by the logarithms of their shares of a total.
func logShares(values []float64, total float64) {
	// Most terms of a large vocabulary never occur in a class, so runs of equal values save most of the logarithms.
	logTotal, last, share := math.Log(total), math.NaN(), 0.0
	for i, v := range values {
		if v != last {
			last, share = v, math.Log(v)-logTotal
		}
		values[i] = share
	}
}

// needsAlpha is the error for counts that give no probabilities without smoothing.
func needsAlpha(format string, args ...any) error {
	return fmt.Errorf("%w: %s, so alpha must be above zero", data.ErrInvalidInput, fmt.Sprintf(format, args...))
}
