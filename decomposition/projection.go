package decomposition

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
)

// projection is what the models share: a linear map onto count components.
type projection struct {
	fitted
	count                           int
	components, mean                []float64
	variance, ratio, singularValues []float64
	noiseVariance                   float64

	forward  ops.Affine
	backward *inverse
	deferred *deferredAxes // if this is not nil, only count and mean are set
}

// deferredAxes finds a model's components when a call first needs them.
type deferredAxes struct {
	solved *lazy.Value[projection]
	solve  func(context.Context) (*projection, error)
}

// solved returns the projection with its components.
func (m *projection) solved(ctx context.Context) (*projection, error) {
	if m.deferred == nil {
		return m, nil
	}
	return m.deferred.solved.Get(ctx, func() (*projection, error) { return m.deferred.solve(ctx) })
}

// solvedIfPossible is solved for a method that cannot fail. If the host lacks the memory, the attributes are empty until it has.
func (m *projection) solvedIfPossible() *projection {
	if solved, err := m.solved(context.Background()); err == nil {
		return solved
	}
	return m
}

func checkCount(count int, p estimator.Problem) error {
	if most := min(p.Rows, p.Cols); count > most {
		return &data.SettingError{Field: "NComponents", Value: count, Want: fmt.Sprintf("at most the lesser of the rows and columns of X, %d", most)}
	}
	return nil
}

// setAxes stores a solver's axes. divisor, in scaled weights, turns their scatters into variances.
func (m *projection) setAxes(s *solver, axes []axis, divisor float64) error {
	m.count, m.components = len(axes), s.stack(axes)
	m.variance, m.ratio, m.singularValues = nil, nil, nil
	total := cmp.Or(sum(s.columnScatters), math.Inf(1))
	for _, a := range axes {
		m.variance, m.ratio = append(m.variance, a.scatter/divisor), append(m.ratio, min(a.scatter/total, 1))
		m.singularValues = append(m.singularValues, math.Sqrt(a.eigenvalue)/math.Sqrt(unitWeight(s.Weights)))
	}
	if !valid.Finite(slices.Concat(m.variance, m.singularValues)...) {
		return valid.ErrOverflow
	}
	return nil
}

// stack returns the vectors as the rows of a matrix. It makes no copy if they are all of one already.
func (s *solver) stack(axes []axis) []float64 {
	size, first := len(axes)*s.Cols, axes[0].vector
	isStacked := cap(first) == size
	for i := 0; i < len(axes) && isStacked; i++ {
		isStacked = &first[:size][i*s.Cols] == &axes[i].vector[0]
	}
	if isStacked {
		return first[:size]
	}
	rows := hugepage.Unzeroed[float64](size)
	s.eachAxis(len(axes), func(i int) { copy(rows[i*s.Cols:], axes[i].vector) })
	return rows
}

// unitWeight returns the scaled weight of a row that counts once.
func unitWeight(weights *ops.Weights) float64 {
	if weights == nil {
		return 1
	}
	return weights.Scale
}

// setComponents copies components that were found elsewhere.
func (m *projection) setComponents(components mat.Matrix) (err error) {
	m.components, m.count, m.cols, err = estimator.HostCopy(context.Background(), "components", components)
	return err
}

// check refuses attributes, loaded or given, that no fit could have made.
func (m *projection) check() error {
	if m.cols == 0 {
		return data.ErrEmpty
	}
	return cmp.Or(
		valid.Check("components", matrix.HostOf(m.count, m.cols, m.cols, m.components)),
		estimator.CheckOptional("explained variance", m.variance, m.count, 0),
		estimator.CheckOptional("explained variance ratio", m.ratio, m.count, 0),
		estimator.CheckOptional("singular values", m.singularValues, m.count, 0),
	)
}

// prepare derives what queries need. Whitening leaves a component of no variance unscaled.
func (m *projection) prepare(whiten bool) {
	m.forward = ops.Affine{Origin: m.mean, Coef: m.components, Bias: make([]float64, m.count)}.Cached()
	scales := slices.Repeat([]float64{1}, m.count)
	if whiten {
		m.forward.Coef = slices.Clone(m.components)
		for i, variance := range m.variance {
			scales[i] = cmp.Or(math.Sqrt(variance), 1)
			floats.Scale(1/scales[i], m.forward.Coef[i*m.cols:][:m.cols])
		}
	}
	m.forward.Spread, m.backward = m.spreads(scales), &inverse{scales: scales}
}

// inverse is the map of InverseTransform. It is made on first use, since it is as large as the model.
type inverse struct {
	scales []float64 // that whitening divides the outputs by
	once   hostmemory.Once
	affine ops.Affine
}

func (m *projection) inverse() ops.Affine {
	b := m.backward
	b.once.Do(func() {
		b.affine = ops.Affine{Coef: make([]float64, len(m.components)), Bias: ops.OrZeros(m.mean, m.cols)}
		for i, scale := range b.scales {
			for col, v := range m.components[i*m.cols:][:m.cols] {
				b.affine.Coef[col*m.count+i] = scale * v
			}
		}
	})
	return b.affine
}

func (m *projection) planFor(p estimator.Problem, count int, fit func(ops.Matrix) error) transformer.Plan {
	return transformer.Plan{
		Work: fitWork(p, count), TransformWork: transformer.MapWork(p.Shape, count, p.Cols),
		Steps: transformer.On(backend.Matrix(), fit, m.project, nil),
	}
}

func (m *projection) state() []estimator.Attribute {
	return []estimator.Attribute{
		estimator.Matrix("components", &m.components, &m.count, &m.cols),
		estimator.Vector("explained_variance", &m.variance),
		estimator.Vector("explained_variance_ratio", &m.ratio),
		estimator.Vector("singular_values", &m.singularValues),
	}
}

// Components returns the axes, one in each row, by decreasing singular value. Those of a fit are
// orthonormal, and the entry of greatest magnitude in each is positive.
func (m *projection) Components() *mat.Dense {
	return estimator.DenseCopy(m.solvedIfPossible().components, m.count)
}

// NComponents returns the number of components.
func (m *projection) NComponents() int { return m.count }

// FeatureNamesOut returns a name for each column that Transform gives: the estimator's in lower case and a number, such as pca0.
func (m *projection) FeatureNamesOut(method string) []string {
	return estimator.NumberedNames(method, m.count)
}

// ExplainedVariance returns the variance of the training rows along each component. With n rows, PCA
// divides by n - 1 and TruncatedSVD by n.
func (m *projection) ExplainedVariance() []float64 {
	return slices.Clone(m.solvedIfPossible().variance)
}

// ExplainedVarianceRatio returns each component's share of the total variance, or zeros if there is none.
func (m *projection) ExplainedVarianceRatio() []float64 {
	return slices.Clone(m.solvedIfPossible().ratio)
}

// SingularValues returns the length of the training rows' coordinates along each component.
func (m *projection) SingularValues() []float64 {
	return slices.Clone(m.solvedIfPossible().singularValues)
}

func (m *projection) project(x ops.Matrix) (*matrix.Storage, error) { return x.Transform(m.forward) }

// Transform returns the coordinates of the rows of x along the components, in the precision of x. PCA centres
// the rows first, and TruncatedSVD does not. If x is a device matrix and the call runs on the GPU, so is the
// result, and the caller closes it.
func (m *projection) Transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.takes(), m.count, m.cols, func(x ops.Matrix) (*matrix.Storage, error) {
		solved, err := m.solved(ctx)
		if err != nil {
			return nil, err
		}
		return solved.project(x)
	})
}

// InverseTransform returns the rows whose coordinates are x, and is otherwise as Transform.
func (m *projection) InverseTransform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, query.Input{Cols: m.count}, m.cols, m.count, func(x ops.Matrix) (*matrix.Storage, error) {
		solved, err := m.solved(ctx)
		if err != nil {
			return nil, err
		}
		return x.Transform(solved.inverse())
	})
}

// transformRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst has a place for each component, and does not overlap x.
//
//gen:export TransformRow
func transformRow[T matrix.Float](m *projection, method string, dst, x []T) error {
	m, err := m.solved(context.Background())
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return transformer.Row(method, dst, x, m.cols, m.count, func() bool {
		simd.Affine(dst, x, m.forward.Origin, m.forward.Coef, m.forward.Bias)
		return !slices.ContainsFunc(dst, func(v T) bool { return v*0 != 0 })
	})
}
