package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/lsq"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Model is a fitted regressor whose settings are an S, such as [Ridge]. It never changes, holds no
// device memory, and is safe for concurrent use. Its methods return copies.
type Model[S regressor[S]] struct {
	fitted   regression
	settings S
}

// regression is what any regressor learns. Its origin lies among the rows, so that a prediction does
// not cancel a large offset against the intercept.
type regression struct {
	seam.Affine
	alpha, l1Ratio float64
	validation     validation
	iterations     int
	gap            float64
	converged      bool
	placement      accel.Placement
}

var unfitted regression

func (m *Model[S]) shared() *regression {
	if m == nil {
		return &unfitted
	}
	return &m.fitted
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *Model[S]) Settings() (s S) {
	if m.NFeaturesIn() == 0 {
		return s
	}
	return s.from(m.settings.recipe())
}

// Coef returns the coefficients, with a row for each target. They are float64 whatever the input was.
func (m *Model[S]) Coef() *mat.Dense { return denseCopy(m.shared().Coef, m.NTargets()) }

// Intercept returns the intercept of each target.
func (m *Model[S]) Intercept() []float64 { return m.shared().intercept() }

// NFeaturesIn returns the number of columns that the model takes.
func (m *Model[S]) NFeaturesIn() int { return len(m.shared().Origin) }

// NTargets returns the number of values that the model predicts for a row.
func (m *Model[S]) NTargets() int { return len(m.shared().Bias) }

// Alpha returns the strength of the penalty, given or chosen. It is 0 for [LinearRegression].
func (m *Model[S]) Alpha() float64 { return m.shared().alpha }

// L1Ratio returns the L1 penalty's share, given or chosen. It is 0 for [Ridge] and 1 for [Lasso].
func (m *Model[S]) L1Ratio() float64 { return m.shared().l1Ratio }

// Alphas returns the strengths that cross-validation tried, for each L1 ratio in turn, or nil if there was none.
func (m *Model[S]) Alphas() []float64 { return slices.Clone(m.shared().validation.alphas) }

// MSEPath returns the mean squared errors of cross-validation, with a row for each of Alphas and a
// column for each fold. It is empty if there was none.
func (m *Model[S]) MSEPath() *mat.Dense {
	v := m.shared().validation
	return denseCopy(v.errors, len(v.alphas))
}

// Converged reports whether every descent met its stopping rule, in cross-validation too, rather than
// ending at MaxIter. A direct solution has always converged.
func (m *Model[S]) Converged() bool { return m.shared().converged }

// NIter returns the sweeps and Newton steps of the longest descent on all the rows, or 0 if none was needed.
func (m *Model[S]) NIter() int { return m.shared().iterations }

// DualGap bounds how far any target's objective, scaled as that of [ElasticNet], is above its least value.
// It is 0 for a direct solution.
func (m *Model[S]) DualGap() float64 { return m.shared().gap }

// Placement returns where the model was fitted, and why.
func (m *Model[S]) Placement() accel.Placement { return m.shared().placement }

func denseCopy(values []float64, rows int) *mat.Dense {
	if rows == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(rows, len(values)/rows, slices.Clone(values))
}

func (f *regression) intercept() []float64 {
	intercept := slices.Clone(f.Bias)
	for target, coef := range lsq.Split(f.Coef, len(f.Bias)) {
		for col, b := range coef {
			intercept[target] = math.FMA(-b, f.Origin[col], intercept[target])
		}
	}
	return intercept
}

// check holds only if the origin, the coefficients and the bias are finite too.
func (f *regression) check() error {
	if !seam.Finite(f.intercept()...) {
		return seam.ErrOverflow
	}
	return nil
}

func newRegressor[S regressor[S]](coef mat.Matrix, intercept []float64) (*Model[S], error) {
	var s S
	r := s.recipe()
	f, err := r.given(coef, intercept)
	if err != nil {
		return nil, fmt.Errorf("New%sModel: %w", s.name(), err)
	}
	return &Model[S]{f, s.from(r)}, nil
}

func (r recipe) given(coef mat.Matrix, intercept []float64) (f regression, err error) {
	host, err := hostMatrix(context.Background(), "coef", coef)
	if err != nil {
		return f, err
	}
	f.Affine = seam.Affine{
		Origin: make([]float64, host.Cols), Coef: host.Gather(lsq.Indices(host.Rows)), Bias: slices.Clone(seam.OrZeros(intercept, host.Rows)),
	}
	f.alpha, f.l1Ratio = r.fixedPenalty()
	f.converged = true
	if len(f.Bias) != host.Rows {
		return f, &data.ShapeError{What: "number of intercepts", Got: len(f.Bias), Want: host.Rows}
	}
	return f, cmp.Or(seam.CheckValues("coef", host), seam.CheckValues("intercept", table.HostOf(host.Rows, 1, 1, f.Bias)))
}
