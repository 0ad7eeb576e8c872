package decomposition

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// projection is what both models are.
type projection struct {
	count, cols                     int
	components, mean                []float64
	variance, ratio, singularValues []float64
	placement                       accel.Placement

	forward ops.Affine
	scales  []float64 // that whitening divides the outputs by
}

func checkCount(count int, p transformer.Problem) error {
	if most := min(p.Rows, p.Cols); count > most {
		return &data.SettingError{Field: "NComponents", Value: count, Want: fmt.Sprintf("at most the lesser of the rows and columns of X, %d", most)}
	}
	return setting.Count("NComponents", count)
}

// adopt takes a solver's axes, whose spreads are variances once divided by this scaled weight.
func (m *projection) adopt(s *solver, axes []axis, divisor float64) error {
	m.count, m.cols, m.components = len(axes), s.Cols, make([]float64, 0, len(axes)*s.Cols)
	m.variance, m.ratio, m.singularValues = nil, nil, nil
	total := cmp.Or(sum(s.columnSpreads), math.Inf(1))
	for _, a := range axes {
		m.components = append(m.components, a.vector...)
		m.variance, m.ratio = append(m.variance, a.spread/divisor), append(m.ratio, min(a.spread/total, 1))
		m.singularValues = append(m.singularValues, math.Sqrt(a.square)/math.Sqrt(unitWeight(s.Weights)))
	}
	if !valid.Finite(slices.Concat(m.variance, m.singularValues)...) {
		return valid.ErrOverflow
	}
	return nil
}

// unitWeight returns the scaled weight of a row that counts once.
func unitWeight(weights *ops.Weights) float64 {
	if weights == nil {
		return 1
	}
	return weights.Scale
}

// setComponents copies components that were found elsewhere.
func (m *projection) setComponents(components mat.Matrix) error {
	input, err := data.FromMatrix(components)
	if err != nil {
		return fmt.Errorf("components: %w", err)
	}
	values, err := data.ToSlice[float64](context.Background(), input)
	m.count, m.cols = input.Dims()
	m.components = slices.Clone(values)
	return err
}

// check holds attributes that did not come from a fit to its rules.
func (m *projection) check() error {
	if m.cols == 0 {
		return data.ErrEmpty
	}
	return cmp.Or(
		valid.Check("components", matrix.HostOf(m.count, m.cols, m.cols, m.components)),
		transformer.Optional("explained variance", m.variance, m.count, 0),
		transformer.Optional("explained variance ratio", m.ratio, m.count, 0),
		transformer.Optional("singular values", m.singularValues, m.count, 0),
	)
}

// prepare derives what queries need. Whitening leaves a component of no variance unscaled.
func (m *projection) prepare(whiten bool) {
	m.forward = ops.Affine{Origin: m.mean, Coef: m.components, Bias: make([]float64, m.count)}
	m.scales = slices.Repeat([]float64{1}, m.count)
	if whiten {
		m.forward.Coef = slices.Clone(m.components)
		for i, variance := range m.variance {
			m.scales[i] = cmp.Or(math.Sqrt(variance), 1)
			floats.Scale(1/m.scales[i], m.forward.Coef[i*m.cols:][:m.cols])
		}
	}
}

func (m *projection) plan(p transformer.Problem, count int, fit func(ops.Matrix) error) transformer.Plan {
	return transformer.Plan{
		Work: fitWork(p, count), TransformWork: transformer.MapWork(p.Shape, count, p.Cols),
		Fit: fit, Transform: m.project, Placement: &m.placement,
	}
}

func (m *projection) arrays() []modelfile.Array {
	return []modelfile.Array{
		modelfile.Bind("components", &m.components, &m.count, &m.cols),
		modelfile.Bind("explained_variance", &m.variance),
		modelfile.Bind("explained_variance_ratio", &m.ratio),
		modelfile.Bind("singular_values", &m.singularValues),
	}
}

func (m *projection) denseComponents() *mat.Dense {
	if m.cols == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(m.count, m.cols, slices.Clone(m.components))
}

func (m *projection) project(x ops.Matrix) (*matrix.Storage, error) { return x.Transform(m.forward) }

func (m *projection) transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.cols, m.count, m.cols, m.project)
}

func (m *projection) inverse(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.count, m.cols, m.count, func(x ops.Matrix) (*matrix.Storage, error) {
		coef := make([]float64, len(m.components))
		for i, scale := range m.scales {
			for col, v := range m.components[i*m.cols:][:m.cols] {
				coef[col*m.count+i] = scale * v
			}
		}
		return x.Transform(ops.Affine{Coef: coef, Bias: ops.OrZeros(m.mean, m.cols)})
	})
}

func transformRow[T matrix.Float](m *projection, method string, dst, x []T) error {
	return transformer.Row(method, dst, x, m.cols, m.count, func() bool {
		simd.Affine(dst, x, m.forward.Origin, m.forward.Coef, m.forward.Bias)
		return !slices.ContainsFunc(dst, func(v T) bool { return v*0 != 0 })
	})
}
