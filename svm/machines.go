package svm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/folds"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// machines is what SVC and SVR fit, in scikit-learn's layout. A regressor has one machine and one group of support vectors. A
// classifier has a group for each class, and a machine for each pair of them.
type machines struct {
	fitted
	gamma     float64
	support   []int
	vectors   *matrix.Storage // on the host, or nil if there are none
	nSupport  []int           // of each group
	dualCoef  []float64       // coefRows x support vectors
	intercept []float64       // of each machine
	nIter     []int           // likewise
	converged bool

	// Queries use either the references and their weights, or for the linear kernel an affine map.
	references *backend.KernelReferences
	weights    ops.KernelWeights
	affine     ops.Affine
}

// Support returns the training row of each support vector. Those of a classifier are in the order of their classes.
func (m *machines) Support() []int { return slices.Clone(m.support) }

// SupportVectors returns the rows that Support lists, in the layout and precision of the training rows, or nil if there are none.
func (m *machines) SupportVectors() *data.Matrix {
	if m.vectors == nil {
		return nil
	}
	vectors, _ := backend.Take(context.Background(), matrix.Wrap[data.Matrix](m.vectors), folds.Range(0, len(m.support))) // only memory can lack
	return vectors
}

// NSupport returns the number of support vectors of each class, or of a regressor.
func (m *machines) NSupport() []int { return slices.Clone(m.nSupport) }

// DualCoef returns a column for each support vector. With more than two classes it has a row for each class but the vector's own,
// in order: its coefficient in the machine against that class. Otherwise it has one row.
func (m *machines) DualCoef() *mat.Dense { return estimator.DenseCopy(m.dualCoef, m.coefRows()) }

// Intercept returns the constant in each machine's decision value. The pairs of classes are in the order 0-1, 0-2, ..., 1-2, and so on.
func (m *machines) Intercept() []float64 { return slices.Clone(m.intercept) }

// Coef returns the weight of each column, a row for each machine, if the kernel is linear. Otherwise it is empty.
func (m *machines) Coef() *mat.Dense { return estimator.DenseCopy(m.affine.Coef, len(m.intercept)) }

// Gamma returns the kernel's gamma, which is the setting or what its rule gave.
func (m *machines) Gamma() float64 { return m.gamma }

// NIter returns the most steps that any machine took.
func (m *machines) NIter() int { return slices.Max(append([]int{0}, m.nIter...)) }

// Converged reports whether every machine meets the optimality conditions within Tol.
func (m *machines) Converged() bool { return m.converged }

func (m *machines) coefRows() int { return max(len(m.nSupport)-1, 1) }

// eachPair visits the machines of so many classes in order.
func eachPair(classes int, visit func(machine, first, second int)) {
	machine := 0
	for first := range classes {
		for second := first + 1; second < classes; second++ {
			visit(machine, first, second)
			machine++
		}
	}
}

func pairsOf(classes int) int { return classes * (classes - 1) / 2 }

// state returns the attributes that both estimators have, and then those given.
func (m *machines) state(vectors *modelfile.Rows, own ...estimator.Attribute) []estimator.Attribute {
	matrixOrNone := func(name string, get func() *mat.Dense) estimator.Attribute {
		return estimator.Derived(name, func() any {
			if values := get(); !values.IsEmpty() {
				return values
			}
			return []float64{}
		})
	}
	return append([]estimator.Attribute{
		estimator.Stored(append(vectors.Arrays("support_vectors32", "support_vectors64"),
			modelfile.BindInts("support", &m.support), modelfile.BindInts("n_support", &m.nSupport), modelfile.BindInts("n_iter", &m.nIter),
			modelfile.Bind("dual_coef", &m.dualCoef, new(m.coefRows()), new(len(m.support))))...),
		estimator.Derived("n_support", m.NSupport), estimator.Derived("support", m.Support),
		matrixOrNone("dual_coef", m.DualCoef), matrixOrNone("coef", m.Coef), estimator.Vector("intercept", &m.intercept),
		estimator.Scalar("gamma", &m.gamma), estimator.Scalar("n_features_in", &m.cols).Hidden(),
		estimator.Derived("n_iter", func() []int { return m.nIter }), estimator.Scalar("converged", &m.converged).Hidden(),
	}, own...)
}

// restore checks a model that was loaded, which should have this many groups.
func (m *machines) restore(vectors *modelfile.Rows, k estimator.KernelSettings, groups int) error {
	count, total := max(pairsOf(groups), 1), 0
	for _, n := range m.nSupport {
		if total += n; n < 0 || n > len(m.support) {
			return &data.SettingError{Field: "n_support", Value: n, Want: "a number of support vectors"}
		}
	}
	switch {
	case m.cols <= 0 || m.cols > math.MaxInt32:
		return &data.SettingError{Field: "n_features_in", Value: m.cols, Want: "a number of columns"}
	case len(m.nSupport) != groups:
		return &data.ShapeError{What: "length of n_support", Got: len(m.nSupport), Want: groups}
	case len(m.nIter) != count:
		return &data.ShapeError{What: "length of n_iter", Got: len(m.nIter), Want: count}
	case len(m.support) != total || vectors.Count() != total:
		return fmt.Errorf("%w: n_support, support and support_vectors differ in their numbers of support vectors", data.ErrInvalidInput)
	case !(m.gamma > 0 && valid.Finite(m.gamma)):
		return &data.SettingError{Field: "gamma", Value: m.gamma, Want: "positive and finite"}
	}
	err := cmp.Or(estimator.CheckVector("dual_coef", m.dualCoef, m.coefRows()*total, estimator.Unbounded),
		estimator.CheckVector("intercept", m.intercept, count, estimator.Unbounded))
	if err == nil && total > 0 {
		if m.vectors, err = vectors.Restore(); err == nil && m.vectors.Shape().Cols != m.cols {
			err = &data.ShapeError{What: "number of columns in support_vectors", Got: m.vectors.Shape().Cols, Want: m.cols}
		}
	}
	if err != nil {
		return err
	}
	return m.prepare(context.Background(), k.Function(m.gamma))
}

// prepare derives what queries use.
func (m *machines) prepare(ctx context.Context, kernel ops.Kernel) (err error) {
	starts := make([]int, len(m.nSupport)+1)
	for group, n := range m.nSupport {
		starts[group+1] = starts[group] + n
	}
	if kernel.Kind == ops.LinearKernel {
		return m.collapse(starts)
	}
	m.weights = ops.KernelWeights{Values: m.dualCoef, Outputs: m.coefRows(), Starts: starts}
	if m.coefRows() > 1 && len(m.support) > 0 {
		m.weights.Values = hostmemory.Make[float64](len(m.dualCoef))
		simd.Transpose(simd.Packed(m.weights.Values, m.coefRows()), simd.Packed(m.dualCoef, len(m.support)))
	}
	vectors := cmp.Or(m.vectors, matrix.OnHost(matrix.Host{Shape: matrix.Shape{Cols: m.cols}}))
	m.references, err = backend.NewKernelReferences(ctx, kernel, vectors)
	return err
}

// collapse sums the support vectors of linear machines into their coefficients.
func (m *machines) collapse(starts []int) error {
	m.affine = ops.Affine{Coef: hostmemory.Make[float64](len(m.intercept) * m.cols), Bias: m.intercept}
	if len(m.support) == 0 {
		return nil
	}
	// A machine's dual coefficients sum to zero, so dense rows can be shifted. An offset that they share then does not cancel.
	origin := centreOf(m.vectors)
	add := func(machine, group, row int) {
		if n := m.nSupport[group]; n > 0 {
			addRows(m.affine.Coef[machine*m.cols:][:m.cols], m.vectors.Slice(starts[group], n), origin, m.dualCoef[row*len(m.support)+starts[group]:])
		}
	}
	if len(m.nSupport) == 1 {
		add(0, 0, 0)
	}
	eachPair(len(m.nSupport), func(machine, first, second int) {
		add(machine, first, second-1)
		add(machine, second, first)
	})
	if !valid.Finite(m.affine.Coef...) {
		return valid.ErrOverflow
	}
	m.affine = m.affine.Cached()
	return nil
}
