package linear

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
)

// NewLogisticRegressionModel serves a model that was fitted elsewhere, from scikit-learn's classes_,
// coef_ and intercept_. The classes increase. coef has one row for two classes, and otherwise one for
// each; intercept has as many values, or is nil for zeros. The model has the default settings.
func NewLogisticRegressionModel(classes []int, coef mat.Matrix, intercept []float64) (_ *LogisticRegressionModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	values, outputs, cols, err := estimator.HostCopy(context.Background(), "coef", coef)
	solution := logistic.Solution{Affine: ops.Affine{Coef: values, Bias: slices.Clone(ops.OrZeros(intercept, outputs))}, Converged: true}
	return estimator.New(&LogisticRegressionModel{fitted: fitted{cols: cols}, classes: slices.Clone(classes), solution: solution}, err)
}

func (m *LogisticRegressionModel) describe() estimator.Spec {
	s, solution := &m.settings, &m.solution
	return estimator.Spec{
		Task: estimator.Classification, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: param.List{
			{Name: "C", Field: &s.C, Default: 1, Range: param.Positive, Also: []param.Spelling{{JSON: "inf", Value: math.Inf(1)}}, File: (*nullIfInfinite)(&s.C)},
			{Name: "l1_ratio", Field: &s.L1Ratio, Range: param.Fraction, Also: param.OrNull()},
			penaltyParam(s),
			{Name: "fit_intercept", Field: &s.NoIntercept, Inverted: true},
			{Name: "class_weight", Field: &s.ClassWeight, Range: param.NotNegative, Also: param.OrNull()},
			{Name: "balanced", Command: "class_weight", Field: &s.Balanced, Also: []param.Spelling{{JSON: "balanced", Value: true}}},
			{Name: "max_iter", Field: &s.MaxIter, Default: 100, Range: param.Positive},
			{Name: "tol", Field: &s.Tol, Default: 1e-4, Range: param.NotNegative},
			// These all aim at one optimum. liblinear, which penalises the intercept, does not.
			param.IgnoredChoice("solver", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"),
			param.IgnoredSeed(), param.IgnoredJobs(), param.IgnoredWarmStart(),
			param.OnlyDefault("dual", false), param.IgnoredNumber("intercept_scaling"), // which only the solver liblinear reads
		},
		State: []estimator.Attribute{
			estimator.Stored(modelfile.BindInts("classes", &m.classes), modelfile.Bind("coef", &solution.Coef, new(m.outputs()), &m.cols),
				modelfile.Bind("origin", &solution.Origin), modelfile.Bind("bias", &solution.Bias)),
			estimator.Scalar("n_iter", &solution.Iterations).Hidden(), estimator.Scalar("converged", &solution.Converged).Hidden(),
			estimator.Derived("classes", m.Classes), estimator.Derived("coef", m.Coef), estimator.Derived("intercept", m.Intercept),
			estimator.Derived("n_iter", func() []int { return []int{m.NIter()} }),
		},
		Resolve: func(context.Context, int) error {
			return classes.CheckWeights(s.ClassWeight, s.Balanced)
		},
		Restore: m.restore,
	}
}

// penaltyParam is scikit-learn's older way to set C and l1_ratio.
func penaltyParam(s *LogisticRegression) param.Param {
	var penalty string
	return param.Param{
		Name: "penalty", Field: &penalty, Choices: []string{"l2", "l1", "elasticnet"}, Also: []param.Spelling{{Value: "none"}}, Role: param.Synonym,
		Apply: func(given map[string]any) error {
			ratio, isPure := map[string]float64{"l2": 0, "l1": 1}[penalty]
			switch hasRatio := given["l1_ratio"] != nil; {
			case penalty == "none" && given["C"] != nil && !math.IsInf(s.C, 1):
				return errors.New("penalty is null, so C can have no effect; leave one out")
			case penalty == "none":
				s.C = math.Inf(1)
			case penalty == "elasticnet" && !hasRatio:
				return errors.New(`penalty is "elasticnet", which needs l1_ratio`)
			case isPure && hasRatio && s.L1Ratio != ratio:
				return fmt.Errorf("penalty is %q, which means an l1_ratio of %v, not %v", penalty, ratio, s.L1Ratio)
			case isPure:
				s.L1Ratio = ratio
			}
			return nil
		},
	}.OrUnset("deprecated")
}

// nullIfInfinite is C as a file holds it, since JSON has no infinity.
type nullIfInfinite float64

func (c *nullIfInfinite) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(*c), 1) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(*c))
}

func (c *nullIfInfinite) UnmarshalJSON(text []byte) error {
	*c = nullIfInfinite(math.Inf(1)) // which null leaves in place
	return json.Unmarshal(text, (*float64)(c))
}

// restore checks that a model which was loaded or given has the shapes and finite values that queries rely on.
func (m *LogisticRegressionModel) restore() error {
	a, outputs := m.solution.Affine, logistic.Outputs(len(m.classes))
	switch {
	case len(m.classes) < 2 || !classes.AreIncreasing(m.classes):
		return fmt.Errorf("%w: there must be at least 2 classes, in increasing order", data.ErrInvalidInput)
	case m.solution.Iterations < 0 || m.solution.Iterations > m.settings.MaxIter:
		return fmt.Errorf("it ran %d iterations of at most %d", m.solution.Iterations, m.settings.MaxIter)
	case m.cols == 0:
		return data.ErrEmpty
	case len(a.Coef)/m.cols != outputs:
		return &data.ShapeError{What: "number of rows in coef", Got: len(a.Coef) / m.cols, Want: outputs}
	case len(a.Bias) != outputs:
		return &data.ShapeError{What: "number of intercepts", Got: len(a.Bias), Want: outputs}
	case a.Origin != nil && len(a.Origin) != m.cols:
		return &data.ShapeError{What: "length of the origin", Got: len(a.Origin), Want: m.cols}
	}
	m.prepare()
	finite := func(name string, cols int, values []float64) error {
		if valid.Finite(values...) {
			return nil
		}
		return valid.Check(name, matrix.HostOf(len(values)/cols, cols, cols, values))
	}
	return cmp.Or(finite("coef", m.cols, a.Coef), finite("intercept", 1, a.Bias), finite("origin", 1, a.Origin))
}

// prepare readies the model for queries of sparse rows.
func (m *LogisticRegressionModel) prepare() {
	m.solution.Spread = logistic.Spread(m.outputs())
	m.solution.Affine = m.solution.Cached()
}
