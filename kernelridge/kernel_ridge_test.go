package kernelridge_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/kernelridge"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestReference(t *testing.T) {
	reference.Run(t, "kernel_ridge.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var s kernelridge.KernelRidge
		c.Decode(t, &s)
		x, test := c.Matrix(t, "X"), c.Matrix(t, "X_test")
		if c.Estimator == "KernelRidge" {
			model, err := s.Fit(ctx, x, c.Floats(t, "y"), data.WithWeights(c.SampleWeight))
			require.NoError(t, err)
			predicted, err := model.Predict(ctx, test)
			return reference.Results{"dual_coef": reference.Elements(model.DualCoef()), "predict": predicted}, err
		}
		model, err := kernelridge.Nystroem{Kernel: s.Kernel, Gamma: s.Gamma, Degree: s.Degree, Coef0: s.Coef0}.Fit(ctx, x)
		require.NoError(t, err)
		features, err := model.Transform(ctx, test)
		require.NoError(t, err)
		inOrder := mat.DenseCopyOf(features)
		for feature, row := range model.ComponentIndices() {
			inOrder.SetCol(row, mat.Col(nil, feature, features))
		}
		return reference.Results{"transform": reference.Elements(inOrder)}, nil
	})
}

// waves returns rows, and a smooth function of their first two columns.
func waves(rows, cols int) (*mat.Dense, []float64) {
	random, x, y := rand.New(rand.NewPCG(uint64(rows), 0)), mat.NewDense(rows, cols, nil), make([]float64, rows)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	for row := range y {
		y[row] = math.Sin(2*x.At(row, 0)) + x.At(row, 1)*x.At(row, 1)/2
	}
	return x, y
}

func column(values ...float64) *mat.Dense { return mat.NewDense(len(values), 1, values) }

func fitAndPredict(ctx context.Context, t *testing.T, s kernelridge.KernelRidge, x mat.Matrix, y []float64, opts ...data.FitOption) []float64 {
	t.Helper()
	model, err := s.Fit(ctx, x, y, opts...)
	require.NoError(t, err)
	predicted, err := model.Predict(ctx, x)
	require.NoError(t, err)
	return predicted
}

func TestSmallSingularSystemsGiveLeastSquares(t *testing.T) {
	zero := new(0.0)
	for name, c := range map[string]struct {
		settings         kernelridge.KernelRidge
		x                *mat.Dense
		y, weights, want []float64
	}{
		"duplicates":          {kernelridge.KernelRidge{Alpha: zero, Kernel: data.RBFKernel}, column(0, 0, 1), []float64{1, 3, 7}, nil, []float64{2, 2, 7}},
		"weighted duplicates": {kernelridge.KernelRidge{Alpha: zero, Kernel: data.RBFKernel}, column(0, 0, 1, 0), []float64{1, 5, 7, 99}, []float64{3, 1, 1, 0}, []float64{2, 2, 7, 2}},
		"low rank":            {kernelridge.KernelRidge{Alpha: zero}, column(1, 2, 3), []float64{0, 1, 4}, nil, []float64{1, 2, 3}},
		"zeros":               {kernelridge.KernelRidge{Alpha: zero}, column(0, 0), []float64{1, 2}, nil, []float64{0, 0}},
		"alpha is lost":       {kernelridge.KernelRidge{}, column(1e10, 2e10, 3e10), []float64{0, 1, 4}, nil, []float64{1, 2, 3}},
		"negative diagonal":   {kernelridge.KernelRidge{Alpha: zero, Kernel: data.SigmoidKernel, Coef0: new(-2.0)}, column(0, 1), []float64{1, 2}, nil, []float64{1, 2}},
		"one row":             {kernelridge.KernelRidge{}, column(1), []float64{4}, nil, []float64{2}},
		"tiny weights":        {kernelridge.KernelRidge{}, column(1, 2), []float64{4, 9}, []float64{1, 1e-320}, []float64{2, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
				approx.Slices(t, c.want, fitAndPredict(ctx, t, c.settings, c.x, c.y, data.WithWeights(c.weights)), approx.Tolerance{Abs: 1e-10})
			})
		})
	}
}

// The second column's eigenvalue is about 1e-14 of the first's: well above the rounding that occurs, and below its worst case.
func TestASingularSystemKeepsItsSmallColumns(t *testing.T) {
	x, _ := waves(300, 2)
	y := mat.Col(nil, 1, x)
	for row := range y {
		x.Set(row, 0, 6e6*x.At(row, 0))
	}
	approx.Slices(t, y, fitAndPredict(gputest.CPU(t), t, kernelridge.KernelRidge{Alpha: new(0.0)}, x, y), approx.Tolerance{Abs: 0.2})
}

// Many equal eigenvalues gather more rounding than one great one does.
func TestRepeatedRowsUnderANarrowKernelGiveTheirMeans(t *testing.T) {
	const rows = 128
	once, first := waves(rows, 10)
	var x mat.Dense
	x.Stack(once, once)
	y, want := slices.Concat(first, make([]float64, rows)), make([]float64, 2*rows)
	for row := range want {
		want[row] = y[row%rows] / 2
	}
	settings := kernelridge.KernelRidge{Alpha: new(0.0), Kernel: data.RBFKernel, Gamma: 90}
	approx.Slices(t, want, fitAndPredict(gputest.CPU(t), t, settings, &x, y), approx.Tolerance{Abs: 1e-10})
}

func TestAnOffsetChangesNoRBFFit(t *testing.T) {
	x, y := waves(130, 6)
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(v*1024) / 1024 }, x)
	var moved mat.Dense
	moved.Apply(func(_, _ int, v float64) float64 { return v + 1.7e9 }, x)
	settings := kernelridge.KernelRidge{Kernel: data.RBFKernel, Alpha: new(1e-3)}
	want := fitAndPredict(gputest.CPU(t), t, settings, x, y)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		approx.Slices(t, want, fitAndPredict(ctx, t, settings, &moved, y), approx.Tolerance{Abs: 1e-10})
	})
}

func TestRowsOfMostlyZerosGiveTheDenseAnswer(t *testing.T) {
	const rows, cols = 70, 1000
	few, y := waves(rows, 2)
	offsets, indices := []int{0}, []int{}
	for row := range rows {
		offsets, indices = append(offsets, 2*row+2), append(indices, row%3, 500+7*row)
	}
	x, err := data.FromCSR(rows, cols, offsets, indices, few.RawMatrix().Data)
	require.NoError(t, err)
	settings := kernelridge.KernelRidge{Kernel: data.RBFKernel, Gamma: 0.3}
	want := fitAndPredict(gputest.CPU(t), t, settings, mat.DenseCopyOf(x), y)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		approx.Slices(t, want, fitAndPredict(ctx, t, settings, x, y), approx.Tolerance{Abs: 1e-12})
	})
}

func TestManyRowsSolveTheirSystem(t *testing.T) {
	gputest.RequireReal(t)
	x, y := waves(9000, 20)
	ctx := gputest.GPU(t)
	model, err := kernelridge.KernelRidge{Kernel: data.RBFKernel}.Fit(ctx, x, y)
	require.NoError(t, err)
	predicted, err := model.Predict(ctx, x)
	require.NoError(t, err)
	for row, dual := range reference.Elements(model.DualCoef()) {
		predicted[row] += dual
	}
	approx.Slices(t, y, predicted, approx.Tolerance{Abs: 1e-10})
}

func TestTheMatrixObeysTheMemoryBudget(t *testing.T) {
	x, y := waves(300, 3)
	memory := memres.Statistics(memres.Limit(memres.Default(), 1<<20))
	_, err := kernelridge.KernelRidge{}.Fit(memres.WithResource(gputest.GPU(t), memory), x, y)
	refusal, ok := errors.AsType[*accel.UnavailableError](err)
	require.True(t, ok, err)
	assert.Equal(t, accel.OutOfMemory, refusal.Reason)
	assert.Zero(t, memory.Bytes().Current)
}

func TestRefusals(t *testing.T) {
	ctx := gputest.CPU(t)
	_, err := kernelridge.KernelRidge{}.Fit(ctx, mat.NewDense(32769, 1, nil), make([]float64, 32769))
	require.ErrorIs(t, err, data.ErrInvalidInput)
	require.ErrorContains(t, err, "at most 32768; use Nystroem")

	_, err = kernelridge.KernelRidge{Alpha: new(0.0)}.Fit(ctx, mat.NewDense(4097, 1, nil), make([]float64, 4097))
	require.ErrorContains(t, err, "singular or indefinite")

	_, err = kernelridge.KernelRidge{Kernel: data.PolynomialKernel, Degree: 400}.Fit(ctx, column(10, 20), []float64{1, 2})
	require.ErrorIs(t, err, data.ErrInvalidInput)
	_, err = kernelridge.Nystroem{Kernel: data.PolynomialKernel, Degree: 400}.Fit(ctx, column(10, 20))
	require.ErrorIs(t, err, data.ErrInvalidInput)

	for seed := range uint64(4) { // the components are in a random order
		_, err = kernelridge.Nystroem{RandomState: seed}.Fit(ctx, column(1, 2, 1e150, 4, 5))
		require.ErrorContains(t, err, "at row 2,")
	}
}

func TestNystroemDrawsDistinctRowsByItsSeed(t *testing.T) {
	x, _ := waves(50, 3)
	fit := func(count int, seed uint64) *kernelridge.NystroemModel {
		model, err := kernelridge.Nystroem{NComponents: count, RandomState: seed}.Fit(gputest.CPU(t), x)
		require.NoError(t, err)
		return model
	}
	all, few := fit(80, 1), fit(10, 1)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(all.ComponentIndices()))), 50)
	assert.Equal(t, all.ComponentIndices()[:10], few.ComponentIndices())
	assert.NotEqual(t, few.ComponentIndices(), fit(10, 2).ComponentIndices())
	for i, row := range few.ComponentIndices() {
		assert.Equal(t, x.RawRowView(row), mat.Row(nil, i, few.Components()))
	}
}

func TestSparseComponentsStaySparse(t *testing.T) {
	x, err := data.FromCSR(2, 1000, []int{0, 1, 2}, []int{7, 999}, []float64{3, 3})
	require.NoError(t, err)
	model, err := kernelridge.Nystroem{}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	require.True(t, model.Components().IsSparse())
	_, indices, _, err := data.ToCSR[float64](t.Context(), model.Components())
	require.NoError(t, err)
	assert.ElementsMatch(t, []int32{7, 999}, indices)
}

// With every row as a component, Ridge on the features is KernelRidge. The repeated row makes the components' matrix singular.
func TestNystroemAndRidgeOnTheDeviceGiveKernelRidge(t *testing.T) {
	x, y := waves(40, 3)
	x.SetRow(1, x.RawRowView(0))
	want := fitAndPredict(gputest.CPU(t), t, kernelridge.KernelRidge{Kernel: data.RBFKernel}, x, y)
	ctx := gputest.GPU(t)
	resident, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	defer resident.Close()
	_, features, err := kernelridge.Nystroem{}.FitTransform(ctx, resident)
	require.NoError(t, err)
	assert.True(t, features.OnDevice())
	require.NoError(t, features.Close())

	model, err := estimators.PipeSupervised(kernelridge.Nystroem{}, estimators.Ridge{NoIntercept: true}).Fit(ctx, resident, y)
	require.NoError(t, err)
	got, err := model.Predict(ctx, resident)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{Abs: 1e-8})
}
