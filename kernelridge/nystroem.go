package kernelridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Nystroem is the settings of a map from rows to features whose dot products approximate a kernel. A row's features are its kernel
// values with some training rows, the components, times the inverse square root of the components' own kernel matrix. The zero value is
// scikit-learn's default.
type Nystroem struct {
	_ [0]func()

	// NComponents is the number of features. Zero means 100. With fewer training rows, each is a component.
	NComponents int
	// Kernel is the similarity of two rows. Empty means data.RBFKernel.
	Kernel data.Kernel
	// Gamma, GammaRule, Degree and Coef0 are as in [KernelRidge], but the rule sees only the components.
	Gamma     float64
	GammaRule data.GammaRule
	Degree    int
	Coef0     *float64
	// RandomState seeds the choice of the components.
	RandomState uint64
}

func (s *Nystroem) kernel() estimator.KernelSettings {
	return estimator.KernelSettings{Kernel: &s.Kernel, Gamma: &s.Gamma, GammaRule: &s.GammaRule, Degree: &s.Degree, Coef0: &s.Coef0}
}

// NystroemModel is the result of [Nystroem.Fit].
type NystroemModel struct {
	expansion
	settings Nystroem
	indices  []int
}

func (m *NystroemModel) describe() estimator.Spec {
	s, rows := &m.settings, modelfile.NewRows(m.rows)
	return estimator.Spec{
		Task: estimator.Projection, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: slices.Concat(s.kernel().Params(data.RBFKernel, data.GammaAuto, 1), param.List{
			{Name: "n_components", Field: &s.NComponents, Default: 100, Range: param.Positive}, param.RandomState(&s.RandomState),
			param.IgnoredJobs(), param.OnlyDefault("kernel_params", nil),
		}),
		State: []estimator.Attribute{
			estimator.Stored(append(rows.Arrays("components32", "components64"), modelfile.BindInts("component_indices", &m.indices))...),
			estimator.Derived("component_indices", m.ComponentIndices),
			estimator.Matrix("normalization", &m.weights.Values, new(m.count()), &m.weights.Outputs), estimator.Scalar("gamma", &m.gamma),
		},
		Restore: func() error {
			if count := rows.Count(); m.weights.Outputs != count || len(m.indices) != count || count > s.NComponents {
				return errors.New("n_components, components, component_indices and normalization differ in their numbers of components")
			}
			return m.restore(rows, "normalization", s.kernel())
		},
	}
}

// Fit chooses the components among the rows of x. It takes [data.WithProgress].
func (s Nystroem) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*NystroemModel, error) {
	m := &NystroemModel{settings: s}
	return estimator.Fit(ctx, m, "Fit", x, opts, m.fit)
}

// FitTransform is Fit, and then Transform of x.
func (s Nystroem) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (_ *NystroemModel, features *data.Matrix, err error) {
	m := &NystroemModel{settings: s}
	m, err = estimator.Fit(ctx, m, "FitTransform", x, opts, func(ctx context.Context, p estimator.Problem) (err error) {
		if err = m.fit(ctx, p); err == nil {
			features, err = m.transform(ctx, p.Method, p.Input.Own)
		}
		return err
	})
	if err != nil {
		return nil, nil, errors.Join(err, features.Close())
	}
	return m, features, nil
}

func (m *NystroemModel) fit(ctx context.Context, p estimator.Problem) error {
	const copies = 8 // of the components' kernel matrix, with the rotations that give its eigenvectors
	s, count := &m.settings, min(m.settings.NComponents, p.Rows)
	if err := hostmemory.Check(8*copies*float64(count)*float64(count), func() (string, string) {
		return fmt.Sprintf("the kernel matrix of %d components", count), "lower NComponents"
	}); err != nil {
		return err
	}
	// The fit needs only the components, but a bad value anywhere is an error.
	if err := estimator.Solve(ctx, p, backend.Matrix(), dispatch.Work{Scan: dispatch.ScanOf(p.Shape), Syncs: 4}, func(x ops.Matrix) error {
		p.Report("fitting", 0, 1)
		_, err := x.Project(ops.Affine{Coef: hostmemory.Make[float64](p.Cols), Bias: []float64{0}})
		return err
	}); err != nil {
		return err
	}
	m.indices = drawRows(s.RandomState, count, p.Rows)
	if err := m.keep(ctx, p.Input.Own, m.indices, s.kernel()); err != nil {
		return folds.Renumber(err, m.indices)
	}
	values, err := m.references.ValuesOnHost(ctx)
	if err == nil {
		m.weights.Outputs = count
		m.weights.Values, err = inverseRoot(ctx, values, count)
	}
	if err == nil {
		p.Report("fitting", 1, 1)
	}
	return err
}

// drawRows is the first count steps of a Fisher-Yates shuffle, so more components extend the choice of fewer.
func drawRows(seed uint64, count, rows int) []int {
	random, drawn, moved := rand.New(rand.NewPCG(seed, 0)), make([]int, count), map[int]int{}
	at := func(place int) int {
		if row, ok := moved[place]; ok {
			return row
		}
		return place
	}
	for i := range drawn {
		place := i + random.IntN(rows-i)
		drawn[i], moved[place] = at(place), at(i)
	}
	return drawn
}

// inverseRoot is scikit-learn's U S^-1/2 V' of a symmetric matrix, whose singular values S are raised to at least 1e-12.
func inverseRoot(ctx context.Context, a []float64, n int) ([]float64, error) {
	if !valid.Finite(a...) {
		return nil, valid.ErrOverflow
	}
	values, vectors, err := linalg.Eigen(ctx, a, n, n)
	if err != nil {
		return nil, err
	}
	transposed := linalg.Transpose(vectors, n)
	for i, vector := range lsq.Split(vectors, n) {
		floats.Scale(math.Copysign(1/math.Sqrt(max(math.Abs(values[i]), 1e-12)), values[i]), vector)
	}
	return linalg.Multiply(ctx, transposed, vectors, n)
}

// NComponents returns the number of features.
func (m *NystroemModel) NComponents() int { return query.OrZero(m).count() }

// FeatureNamesOut returns a name for each column that Transform gives: nystroem0, nystroem1 and so on.
func (m *NystroemModel) FeatureNamesOut() []string {
	return estimator.NumberedNames("Nystroem", m.NComponents())
}

// ComponentIndices returns the number of each component among the training rows.
func (m *NystroemModel) ComponentIndices() []int { return slices.Clone(query.OrZero(m).indices) }

// Components returns the components, one a row, in the layout and precision of the training rows.
func (m *NystroemModel) Components() *data.Matrix {
	if m.NComponents() == 0 {
		return nil
	}
	components, _ := backend.Take(context.Background(), matrix.Wrap[data.Matrix](m.rows), hostmemory.Indices(m.count())) // only memory can lack
	return components
}

// Normalization returns the symmetric matrix that turns kernel values into features.
func (m *NystroemModel) Normalization() *mat.Dense {
	return estimator.DenseCopy(query.OrZero(m).weights.Values, m.NComponents())
}

// Transform returns the features of each row of x. The result is dense, has the precision of x, and is on the device if x is and the call
// runs there.
func (m *NystroemModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	const method = "Nystroem.Transform"
	return query.Matrix(ctx, method, query.OrZero(m).takes(), x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		return m.transform(ctx, method, input)
	})
}

func (m *NystroemModel) transform(ctx context.Context, method string, x *data.Matrix) (*data.Matrix, error) {
	call := m.call(method, x)
	if x.OnDevice() { // where the features stay
		call.Work.TransferBytes -= 8 * float64(m.weights.Outputs) * float64(call.Input.Shape.Rows)
	}
	return backend.Transform(ctx, call, m.sums(), func(k ops.KernelSums) (*matrix.Storage, error) { return k.Transform(m.weights) })
}

var featureMemory = sync.Pool{New: func() any { return new([]float64) }}

// featuresOfRow is Transform for one row, on the calling goroutine, with no log and no allocation. It fills dst, which has a place for
// each component.
//
//gen:export TransformRow
func featuresOfRow[T matrix.Float](m *NystroemModel, method string, dst, x []T) error {
	if err := cmp.Or(query.Row(method, m.NFeaturesIn(), x), query.Dst(method, len(dst), m.NComponents())); err != nil {
		return err
	}
	features := featureMemory.Get().(*[]float64)
	defer featureMemory.Put(features)
	*features = slices.Grow((*features)[:0], len(dst))[:len(dst)]
	err := backend.KernelSumsOfRow(m.references, m.weights, *features, x)
	for i := 0; i < len(dst) && err == nil; i++ {
		if dst[i] = T((*features)[i]); math.IsInf(float64(dst[i]), 0) {
			err = valid.ErrOverflow
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}
