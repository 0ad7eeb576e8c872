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
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// model is a fitted regressor whose settings are an S. Each exported model shows the part that applies to it.
type model[S regressor[S]] struct {
	regression
	settings S
}

// modelOf is the exported model of the settings S.
type modelOf[S regressor[S]] interface{ ~struct{ model model[S] } }

// regression is what any regressor learns. Its origin lies among the rows, so that a prediction does
// not cancel a large offset against the intercept.
type regression struct {
	ops.Affine
	alpha, l1Ratio float64
	validation     validation
	iterations     int
	gap            float64
	converged      bool
	placement      accel.Placement
}

func (m *model[S]) settingsCopy() (s S) {
	if len(m.Origin) == 0 {
		return s
	}
	return s.from(m.settings.recipe())
}

func (f *regression) coef() *mat.Dense { return denseCopy(f.Coef, len(f.Bias)) }

func (f *regression) alphas() []float64 { return slices.Clone(f.validation.alphas) }

func (f *regression) msePath() *mat.Dense {
	return denseCopy(f.validation.errors, len(f.validation.alphas))
}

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
	if !valid.Finite(f.intercept()...) {
		return valid.ErrOverflow
	}
	return nil
}

func newRegressor[M modelOf[S], S regressor[S]](s S, coef mat.Matrix, intercept []float64) (*M, error) {
	r := s.recipe()
	f, err := r.given(coef, intercept)
	if err != nil {
		return nil, fmt.Errorf("New%sModel: %w", s.name(), err)
	}
	return &M{model[S]{f, s.from(r)}}, nil
}

func (r recipe) given(coef mat.Matrix, intercept []float64) (f regression, err error) {
	host, err := hostMatrix(context.Background(), "coef", coef)
	if err != nil {
		return f, err
	}
	f.Affine = ops.Affine{
		Origin: make([]float64, host.Cols), Coef: host.Gather(lsq.Indices(host.Rows)), Bias: slices.Clone(ops.OrZeros(intercept, host.Rows)),
	}
	f.alpha, f.l1Ratio = r.fixedPenalty()
	f.converged = true
	if len(f.Bias) != host.Rows {
		return f, &data.ShapeError{What: "number of intercepts", Got: len(f.Bias), Want: host.Rows}
	}
	return f, cmp.Or(valid.Check("coef", host), valid.Check("intercept", matrix.HostOf(host.Rows, 1, 1, f.Bias)))
}
