package svm_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/svm"
)

func TestSmallestMachines(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		line, err := svm.SVC{Kernel: data.LinearKernel, Probability: true}.Fit(ctx, mat.NewDense(2, 1, []float64{1, 5}), []int{7, -3})
		require.NoError(t, err)
		assert.Equal(t, []int{1, 0}, line.Support())
		approx.Slices(t, []float64{-0.5, 1.5}, []float64{line.Coef().At(0, 0), line.Intercept()[0]}, approx.Tolerance{Abs: 1e-15})
		p := make([]float64, 2)
		require.NoError(t, line.PredictProbaRow(p, []float64{1}))
		approx.Slices(t, []float64{1. / 3, 2. / 3}, p, approx.Tolerance{Abs: 1e-6}, "Platt's targets for one row of each class")

		// Equal rows have no curvature, and only the majority can be told.
		equal, err := svm.SVC{}.Fit(ctx, mat.NewDense(5, 2, nil), []int{0, 1, 1, 0, 1})
		require.NoError(t, err)
		assert.True(t, equal.Converged())
		assert.Equal(t, []int{2, 2}, equal.NSupport())
		assert.Equal(t, []float64{1}, equal.Intercept())

		for _, kernel := range []data.Kernel{data.RBFKernel, data.LinearKernel} {
			lone, err := svm.SVR{Kernel: kernel}.Fit(ctx, mat.NewDense(1, 2, []float64{1, 2}), []float64{42})
			require.NoError(t, err)
			file, err := lone.MarshalBinary()
			require.NoError(t, err)
			loaded := new(svm.SVRModel)
			require.NoError(t, loaded.UnmarshalBinary(file))
			assert.Empty(t, loaded.Support())
			predicted, err := loaded.Predict(ctx, mat.NewDense(1, 2, nil))
			require.NoError(t, err)
			own, err := loaded.PredictRow([]float64{3, 4})
			require.NoError(t, err)
			assert.Equal(t, []float64{42, 42}, append(predicted, own))
		}
	})
}

func TestMachinesIgnoreOffsetsAndUnits(t *testing.T) {
	ctx := gputest.CPU(t)
	x, targets, _ := wavy(1, 120, 6, 2, 0.3)
	predict := func(s svm.SVR, scale, offset, targetOffset float64) []float64 {
		moved, y := new(mat.Dense), slices.Clone(targets)
		moved.Apply(func(_, _ int, v float64) float64 { return math.Round(v*256)/256*scale + offset }, x)
		for i := range y {
			y[i] = math.Round(y[i]*256)/256 + targetOffset
		}
		s.Tol = 1e-7
		m, err := s.Fit(ctx, moved, y)
		require.NoError(t, err)
		require.True(t, m.Converged())
		predicted, err := m.Predict(ctx, moved)
		require.NoError(t, err)
		for i := range predicted {
			predicted[i] -= targetOffset
		}
		return predicted
	}
	for _, s := range []svm.SVR{{}, {Kernel: data.LinearKernel}} {
		want, near := predict(s, 1, 0, 0), approx.Tolerance{Abs: 1e-5}
		approx.Slices(t, want, predict(s, 1, 1e9, 0), near, "an offset in X")
		approx.Slices(t, want, predict(s, 1, 0, 1e10), near, "an offset in y")
		for _, scale := range []float64{1e-50, 1e50} {
			if s.Kernel == data.LinearKernel {
				s.C = 1 / (scale * scale)
			}
			approx.Slices(t, want, predict(s, scale, 0, 0), near, "X times %v", scale)
		}
	}
}

func TestAFarRowDoesNotSpoilAMachine(t *testing.T) {
	ctx, s := gputest.CPU(t), svm.SVC{Kernel: data.LinearKernel, Tol: 1e-6}
	x, _, labels := wavy(2, 100, 3, 2, 0.3)
	want, err := s.Fit(ctx, x.Slice(0, 99, 0, 3), labels[:99])
	require.NoError(t, err)
	x.SetRow(99, []float64{1e12, 0, 0})
	labels[99] = 1
	got, err := s.Fit(ctx, x, labels)
	require.NoError(t, err)
	assert.True(t, got.Converged())
	approx.Slices(t, reference.Elements(want.Coef()), reference.Elements(got.Coef()), approx.Tolerance{Abs: 1e-4})
}

// The columns differ in scale by 10^5, so that plain SMO takes millions of steps.
func TestUnscaledRowsConverge(t *testing.T) {
	x, s := mat.DenseCopyOf(reference.Dataset(t, "breast_cancer_X.npy")), svm.SVC{Kernel: data.LinearKernel, C: 1, Tol: 1e-3}
	var labels []int
	for _, v := range reference.Elements(reference.Dataset(t, "breast_cancer_y.npy")) {
		labels = append(labels, int(v))
	}
	m, err := s.Fit(gputest.CPU(t), x, labels)
	require.NoError(t, err)
	requireOptimal(t, m, s, x, signsOf(labels), 0, true)
	assert.Less(t, m.NIter(), 500_000)
}

// hopeless returns unscaled rows with random labels, on which a huge C cannot converge.
func hopeless(rows int) (*mat.Dense, []int) {
	x, _, labels := wavy(3, rows, 6, 2, 100)
	x.Apply(func(_, col int, v float64) float64 { return v * math.Pow(30, float64(col)) }, x)
	return x, labels
}

func TestMachinesEndWithAHugeC(t *testing.T) {
	x, labels := hopeless(40)
	for _, c := range []float64{1e8, 1e30, math.MaxFloat64} {
		for _, kernel := range []data.Kernel{data.LinearKernel, data.PolynomialKernel} {
			s := svm.SVC{Kernel: kernel, Gamma: 1, C: c}
			if !gputest.Long() || c > 1e8 || kernel != data.LinearKernel { // the default bound takes seconds to reach
				s.MaxIter = 100_000
			}
			m, err := s.Fit(gputest.CPU(t), x, labels)
			if err != nil {
				require.ErrorContains(t, err, "overflows")
				continue
			}
			assert.False(t, m.Converged(), "%v with C = %v", kernel, c)
			assert.LessOrEqual(t, m.NIter(), 10_000_000)
		}
	}
}

func TestATolBelowRoundOffIsNotMet(t *testing.T) {
	x, _, labels := wavy(4, 100, 3, 2, 0.3)
	m, err := svm.SVC{Tol: 1e-300}.Fit(gputest.CPU(t), x, labels)
	require.NoError(t, err)
	assert.False(t, m.Converged())
	assert.Less(t, m.NIter(), 100_000)
}

// Round-off in such targets is above Tol, but every variable is held at a bound by far more.
func TestHugeTargetsConverge(t *testing.T) {
	x, y, _ := wavy(4, 100, 3, 2, 0.3)
	floats.Scale(1e13, y)
	m, err := svm.SVR{}.Fit(gputest.CPU(t), x, y)
	require.NoError(t, err)
	assert.True(t, m.Converged())
	assert.Equal(t, 100.0, floats.Norm(reference.Elements(m.DualCoef()), 1))
}

func TestCoefficientsThatCancelDoNotConverge(t *testing.T) {
	m, err := svm.SVR{C: 1e14}.Fit(gputest.CPU(t), mat.NewDense(4, 1, []float64{0, 1, 0, 1}), []float64{0, 1, 1, 0})
	require.NoError(t, err)
	assert.False(t, m.Converged())
}

func TestMachinesStopAtMaxIterOrWhenCancelled(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, _, labels := wavy(5, 300, 3, 2, 1)
		m, err := svm.SVC{MaxIter: 25}.Fit(ctx, x, labels)
		require.NoError(t, err)
		assert.Equal(t, 25, m.NIter())
		assert.False(t, m.Converged())

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		reports := 0
		_, err = svm.SVC{}.Fit(ctx, x, labels, data.WithProgress(func(data.Progress) {
			reports++
			cancel()
		}))
		assert.ErrorIs(t, err, context.Canceled)
		assert.LessOrEqual(t, reports, 3)
	})
}

func TestKernelsThatOverflowAreRefused(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, _, labels := wavy(6, 20, 3, 2, 0.3)
		_, err := svm.SVC{Kernel: data.PolynomialKernel, Degree: 400, Gamma: 100}.Fit(ctx, x, labels)
		assert.ErrorContains(t, err, "overflows")
	})
}

func TestClassesWithNoWeight(t *testing.T) {
	ctx := gputest.CPU(t)
	x, _, labels := wavy(7, 30, 2, 3, 0.3)
	m, err := svm.SVC{ClassWeight: map[int]float64{1: 0}}.Fit(ctx, x, labels)
	require.NoError(t, err)
	assert.Equal(t, []int{0, 2}, m.Classes())
	for _, row := range m.Support() {
		assert.NotEqual(t, 1, labels[row])
	}
	_, err = svm.SVC{ClassWeight: map[int]float64{0: 0, 1: 0}}.Fit(ctx, x, labels)
	assert.ErrorContains(t, err, "at least 2 classes")
}

func TestTooManyClassesAreRefused(t *testing.T) {
	x, _, labels := wavy(8, 20_000, 1, 20_000, 0)
	hostmemory.Pretend(t, 1<<30)
	_, err := svm.SVC{}.Fit(gputest.CPU(t), x, labels)
	var refused *data.MemoryError
	require.ErrorAs(t, err, &refused)
	assert.ErrorContains(t, err, "20000 classes")
}
