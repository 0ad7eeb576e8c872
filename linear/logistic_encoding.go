package linear

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
)

// NewLogisticRegressionModel serves a model that was fitted elsewhere, from scikit-learn's classes_,
// coef_ and intercept_. The classes increase. coef has one row for two classes, and otherwise one for
// each; intercept has as many values, or is nil for zeros. The model has the default settings.
func NewLogisticRegressionModel(classes []int, coef mat.Matrix, intercept []float64) (*LogisticRegressionModel, error) {
	m := &LogisticRegressionModel{classes: slices.Clone(classes), solution: logistic.Solution{Converged: true}}
	given, err := data.FromMatrix(coef)
	rows, cols := given.Dims()
	if err == nil {
		m.solution.Coef, err = data.ToSlice[float64](context.Background(), given)
	}
	if err == nil {
		m.cols, m.solution.Coef, m.solution.Bias = cols, slices.Clone(m.solution.Coef), slices.Clone(ops.OrZeros(intercept, rows))
		m.settings, err = LogisticRegression{}.resolve()
	}
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, fmt.Errorf("NewLogisticRegressionModel: %w", err)
	}
	return m, nil
}

// check holds a model that did not come from Fit to what the queries rely on.
func (m *LogisticRegressionModel) check() error {
	a, outputs := m.solution.Affine, logistic.Outputs(len(m.classes))
	switch {
	case len(m.classes) < 2 || !slices.IsSorted(m.classes) || len(slices.Compact(slices.Clone(m.classes))) < len(m.classes):
		return fmt.Errorf("%w: there must be at least 2 classes, in increasing order", data.ErrInvalidInput)
	case m.cols == 0:
		return data.ErrEmpty
	case len(a.Coef)/m.cols != outputs:
		return &data.ShapeError{What: "number of rows in coef", Got: len(a.Coef) / m.cols, Want: outputs}
	case len(a.Bias) != outputs:
		return &data.ShapeError{What: "number of intercepts", Got: len(a.Bias), Want: outputs}
	case a.Origin != nil && len(a.Origin) != m.cols:
		return &data.ShapeError{What: "length of the origin", Got: len(a.Origin), Want: m.cols}
	}
	finite := func(name string, cols int, values []float64) error {
		if valid.Finite(values...) {
			return nil
		}
		return valid.Check(name, matrix.HostOf(len(values)/cols, cols, cols, values))
	}
	return cmp.Or(finite("coef", m.cols, a.Coef), finite("intercept", 1, a.Bias), finite("origin", 1, a.Origin))
}

// savedLogistic is what a file holds. Its names are permanent.
type savedLogistic struct {
	ops.Affine
	classes       []int64
	outputs, cols int
	params        struct {
		C            *float64        `json:"C"` // null is no penalty
		L1Ratio      float64         `json:"l1_ratio"`
		FitIntercept bool            `json:"fit_intercept"`
		ClassWeight  map[int]float64 `json:"class_weight"`
		Balanced     bool            `json:"balanced"`
		MaxIter      int             `json:"max_iter"`
		Tol          *float64        `json:"tol"`
	}
	attributes struct {
		NIter     int                 `json:"n_iter"`
		Converged bool                `json:"converged"`
		Placement modelfile.Placement `json:"placement"`
	}
}

func (s *savedLogistic) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "LogisticRegression", Params: &s.params, Attributes: &s.attributes, Arrays: []modelfile.Array{
		modelfile.Bind("classes", &s.classes), modelfile.Bind("coef", &s.Coef, &s.outputs, &s.cols),
		modelfile.Bind("origin", &s.Origin), modelfile.Bind("bias", &s.Bias),
	}}
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load
// it, and predicts the same.
func (m *LogisticRegressionModel) MarshalBinary() ([]byte, error) {
	if m.NFeaturesIn() == 0 {
		return nil, fmt.Errorf("LogisticRegression.MarshalBinary: %w", data.ErrNotFitted)
	}
	s, l := savedLogistic{Affine: m.solution.Affine, outputs: m.outputs(), cols: m.cols}, m.settings
	for _, label := range m.classes {
		s.classes = append(s.classes, int64(label))
	}
	p, a := &s.params, &s.attributes
	if !math.IsInf(l.C, 1) {
		p.C = &l.C
	}
	p.L1Ratio, p.FitIntercept, p.ClassWeight, p.Balanced, p.MaxIter, p.Tol = l.L1Ratio, !l.NoIntercept, l.ClassWeight, l.Balanced, l.MaxIter, l.Tol
	a.NIter, a.Converged, a.Placement = m.NIter(), m.Converged(), modelfile.Placement(m.placement)
	return modelfile.Encode(s.contents())
}

// UnmarshalBinary loads what [LogisticRegressionModel.MarshalBinary] returned into a new, zero model.
// It refuses a fitted one, which others may be using. After an error the model is as it was.
func (m *LogisticRegressionModel) UnmarshalBinary(encoded []byte) error {
	var s savedLogistic
	return modelfile.Load(m != nil && m.cols == 0, encoded, s.contents(), func() error {
		loaded, err := s.restore()
		if err == nil {
			*m = loaded
		}
		return err
	})
}

func (s *savedLogistic) restore() (m LogisticRegressionModel, err error) {
	p, a := s.params, s.attributes
	m = LogisticRegressionModel{
		cols: s.cols, placement: accel.Placement(a.Placement),
		solution: logistic.Solution{Affine: s.Affine, Iterations: a.NIter, Converged: a.Converged},
	}
	for _, label := range s.classes {
		if m.classes = append(m.classes, int(label)); int64(int(label)) != label {
			return m, fmt.Errorf("the label %d is too large for this machine", label)
		}
	}
	c := *cmp.Or(p.C, new(math.Inf(1)))
	if c == 0 || p.MaxIter == 0 || p.Tol == nil {
		return m, errors.New("a setting is missing")
	}
	m.settings, err = LogisticRegression{
		C: c, L1Ratio: p.L1Ratio, NoIntercept: !p.FitIntercept, ClassWeight: p.ClassWeight, Balanced: p.Balanced, MaxIter: p.MaxIter, Tol: p.Tol,
	}.resolve()
	if err == nil && (a.NIter < 0 || a.NIter > p.MaxIter) {
		err = fmt.Errorf("it ran %d iterations of at most %d", a.NIter, p.MaxIter)
	}
	return m, cmp.Or(err, m.check())
}
