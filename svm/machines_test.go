package svm_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/svm"
)

// wavy returns normal rows, a noisy curved target, and that target cut into classes.
func wavy(seed uint64, rows, cols, classes int, noise float64) (x *mat.Dense, targets []float64, labels []int) {
	random := rand.New(rand.NewPCG(seed, 0))
	x = mat.NewDense(rows, cols, nil)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	for i := range rows {
		targets = append(targets, x.At(i, 0)+math.Sin(2*x.At(i, cols-1))+noise*random.NormFloat64())
	}
	order := make([]int, rows)
	floats.Argsort(slices.Clone(targets), order)
	labels = make([]int, rows)
	for rank, row := range order {
		labels[row] = rank * classes / rows
	}
	return x, targets, labels
}

func kernelValue(s svm.SVC, gamma float64, a, b []float64) float64 {
	switch product := floats.Dot(a, b); s.Kernel {
	case data.LinearKernel:
		return product
	case data.PolynomialKernel:
		return math.Pow(gamma*product+s.Coef0, float64(s.Degree))
	case data.SigmoidKernel:
		return math.Tanh(gamma*product + s.Coef0)
	default:
		return math.Exp(-gamma * math.Pow(floats.Distance(a, b, 2), 2))
	}
}

// requireOptimal checks the Karush-Kuhn-Tucker conditions of a lone machine, from its attributes and the kernel's definition.
// A classifier's targets are ±1, and each has a bound at zero.
func requireOptimal(t require.TestingT, m machineModel, s svm.SVC, x *mat.Dense, targets []float64, epsilon float64, isClassifier bool) {
	require.True(t, m.Converged())
	coef, support := make([]float64, len(targets)), m.Support()
	for i, c := range reference.Elements(m.DualCoef()) {
		coef[support[i]] = c
	}
	approx.Equal(t, 0, floats.Sum(coef), approx.Tolerance{Abs: 1e-10 * floats.Norm(coef, 1)})
	for i, target := range targets {
		residual := target - m.Intercept()[0]
		for _, row := range support {
			residual -= coef[row] * kernelValue(s, m.Gamma(), x.RawRowView(i), x.RawRowView(row))
		}
		lower, upper := -s.C, s.C
		if isClassifier {
			lower, upper = min(target, 0)*s.C, max(target, 0)*s.C
		}
		require.True(t, lower <= coef[i] && coef[i] <= upper, "row %d has the coefficient %v", i, coef[i])
		mayRise := coef[i] == upper || residual-math.Copysign(epsilon, coef[i]+0) <= s.Tol
		mayFall := coef[i] == lower || residual+math.Copysign(epsilon, 0-coef[i]) >= -s.Tol
		require.True(t, mayRise && mayFall, "row %d has the coefficient %v and the residual %v", i, coef[i], residual)
	}
}

func signsOf(labels []int) (signs []float64) {
	for _, label := range labels {
		signs = append(signs, float64(2*label-1))
	}
	return signs
}

func regressorLike(s svm.SVC, epsilon float64) svm.SVR {
	return svm.SVR{C: s.C, Epsilon: &epsilon, Kernel: s.Kernel, Degree: s.Degree, Gamma: s.Gamma, Coef0: s.Coef0, Tol: s.Tol, NoShrinking: s.NoShrinking, CacheSize: s.CacheSize}
}

func TestMachinesMeetTheOptimalityConditions(t *testing.T) {
	gputest.Check(t, 40, func(r *rapid.T) {
		s := svm.SVC{
			C: math.Pow(10, rapid.Float64Range(-2, 2).Draw(r, "C")), Coef0: rapid.Float64Range(-1, 1).Draw(r, "coef0"), Degree: rapid.IntRange(1, 3).Draw(r, "degree"),
			Kernel: rapid.SampledFrom([]data.Kernel{data.RBFKernel, data.LinearKernel, data.PolynomialKernel, data.SigmoidKernel}).Draw(r, "kernel"),
			Tol:    rapid.SampledFrom([]float64{1e-3, 1e-6}).Draw(r, "tol"), NoShrinking: rapid.Bool().Draw(r, "no shrinking"),
			CacheSize: rapid.SampledFrom([]float64{0, 0.03}).Draw(r, "cache"),
		}
		rows := rapid.SampledFrom([]int{2, 3, 9, 65, 200, 700}).Draw(r, "rows")
		x, targets, labels := wavy(rapid.Uint64().Draw(r, "seed"), rows, rapid.IntRange(1, 7).Draw(r, "cols"), 2, 0.3)
		if rapid.Bool().Draw(r, "copies") {
			x.Apply(func(_, _ int, v float64) float64 { return math.Round(v) }, x)
		}
		if epsilon := rapid.SampledFrom([]float64{-1, 0, 0.4}).Draw(r, "epsilon"); epsilon >= 0 {
			m, err := regressorLike(s, epsilon).Fit(gputest.CPU(t), x, targets)
			require.NoError(r, err)
			requireOptimal(r, m, s, x, targets, epsilon, false)
			return
		}
		m, err := s.Fit(gputest.CPU(t), x, labels)
		require.NoError(r, err)
		requireOptimal(r, m, s, x, signsOf(labels), 0, true)
	})
}

func requireSameMachines(t *testing.T, want, got machineModel) {
	t.Helper()
	require.Equal(t, want.NIter(), got.NIter())
	require.Equal(t, want.Support(), got.Support())
	approx.Slices(t, reference.Elements(want.DualCoef()), reference.Elements(got.DualCoef()), approx.Tolerance{})
	approx.Slices(t, want.Intercept(), got.Intercept(), approx.Tolerance{})
	require.Equal(t, want.Converged(), got.Converged())
}

func testBackEndsAgree(t *testing.T, s svm.SVC, rows, cols, classes int) {
	x, targets, labels := wavy(1, rows, cols, max(classes, 1), 0.3)
	fit := func(ctx context.Context) machineModel {
		if classes == 0 {
			m, err := regressorLike(s, 0.5).Fit(ctx, x, targets)
			require.NoError(t, err)
			return m
		}
		m, err := s.Fit(ctx, x, labels)
		require.NoError(t, err)
		return m
	}
	want, got := fit(gputest.CPU(t)), fit(gputest.GPU(t))
	require.True(t, want.Converged())
	requireSameMachines(t, want, got)
	if s.Probability {
		approx.Slices(t, want.(*svm.SVCModel).ProbA(), got.(*svm.SVCModel).ProbA(), approx.Tolerance{})
	}
}

// These are large enough to renew working sets, and to shrink.
func TestSmallMachinesAreTheSameBitsOnBothBackEnds(t *testing.T) {
	t.Run("classifier", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{}, 400, 5, 2) })
	t.Run("regressor", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{C: 3}, 250, 2, 0) })
	t.Run("pairs and folds", func(t *testing.T) {
		testBackEndsAgree(t, svm.SVC{Kernel: data.SigmoidKernel, Probability: true}, 50, 3, 3)
	})
}

func TestLargeMachinesAreTheSameBitsOnBothBackEnds(t *testing.T) {
	gputest.RequireThorough(t)
	t.Run("full working sets", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{C: 0.02}, 1500, 5, 2) })
	if !gputest.Large(t) {
		return
	}
	t.Run("classifier", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{C: 10}, 20_000, 21, 2) })
	t.Run("regressor", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{C: 10}, 6000, 3, 0) })
	t.Run("linear", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{Kernel: data.LinearKernel}, 3000, 9, 2) })
	t.Run("polynomial", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{Kernel: data.PolynomialKernel, Coef0: 1}, 3000, 9, 0) })
	t.Run("sigmoid", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{Kernel: data.SigmoidKernel}, 3000, 9, 3) })
	t.Run("more machines than a batch", func(t *testing.T) { testBackEndsAgree(t, svm.SVC{Probability: true}, 6000, 6, 12) })
}

func TestTheCacheAndTheCoresChangeNoBits(t *testing.T) {
	x, targets, _ := wavy(2, 1500, 6, 2, 0.3)
	fit := func(cacheSize float64, workers int) machineModel {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		m, err := svm.SVR{C: 5, CacheSize: cacheSize}.Fit(gputest.CPU(t), x, targets)
		require.NoError(t, err)
		return m
	}
	want := fit(1e-9, 1)
	requireSameMachines(t, want, fit(0.5, 3))
	requireSameMachines(t, want, fit(1e30, 8))
}

func TestMachinesTakeTurnsInLittleDeviceMemory(t *testing.T) {
	x, _, labels := wavy(3, 40, 3, 4, 0.3)
	memory := memres.Statistics(memres.Default())
	want, err := svm.SVC{}.Fit(memres.WithResource(gputest.GPU(t), memory), x, labels)
	require.NoError(t, err)
	got, err := svm.SVC{}.Fit(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), memory.Bytes().Peak*3/4)), x, labels)
	require.NoError(t, err)
	assert.Equal(t, accel.GPU, got.Placement().Backend)
	requireSameMachines(t, want, got)
}

func TestBreakTies(t *testing.T) {
	ctx := gputest.CPU(t)
	x, _, labels := wavy(4, 60, 2, 5, 3)
	test, _, _ := wavy(5, 300, 2, 1, 0)
	predict := func(s svm.SVC) ([]int, *mat.Dense) {
		m, err := s.Fit(ctx, x, labels)
		require.NoError(t, err)
		predicted, err := m.Predict(ctx, test)
		require.NoError(t, err)
		scores, err := m.DecisionFunction(ctx, test)
		require.NoError(t, err)
		return predicted, scores
	}
	first, scores := predict(svm.SVC{})
	greatest, _ := predict(svm.SVC{BreakTies: true})
	assert.NotEqual(t, first, greatest, "no vote was tied")
	for row := range first {
		votes := slices.Clone(scores.RawRowView(row))
		assert.Equal(t, floats.MaxIdx(votes), greatest[row])
		for class := range votes {
			votes[class] = math.Round(votes[class])
		}
		assert.Equal(t, floats.MaxIdx(votes), first[row])
	}
	_, err := svm.SVC{BreakTies: true, DecisionFunctionShape: svm.OneVsOne}.Fit(ctx, x, labels)
	assert.ErrorContains(t, err, "BreakTies")
}

// The target's noise is normal, so the true probabilities are known.
func TestProbabilitiesAreNearTheTruth(t *testing.T) {
	const noise = 0.7
	ctx := gputest.CPU(t)
	x, targets, labels := wavy(6, 2000, 2, 3, noise)
	m, err := svm.SVC{Probability: true}.Fit(ctx, x.Slice(0, 900, 0, 2), labels[:900])
	require.NoError(t, err)
	p, err := m.PredictProba(ctx, x.Slice(900, 2000, 0, 2))
	require.NoError(t, err)
	slices.Sort(targets)
	low, high := targets[2000/3], targets[4000/3]
	var divergence, ofGuessing float64
	for row := range 1100 {
		approx.Equal(t, 1, floats.Sum(p.RawRowView(row)), approx.Tolerance{Abs: 1e-12})
		target := distuv.Normal{Mu: x.At(900+row, 0) + math.Sin(2*x.At(900+row, 1)), Sigma: noise}
		truth := []float64{target.CDF(low), target.CDF(high) - target.CDF(low), target.Survival(high)}
		divergence += stat.KullbackLeibler(truth, p.RawRowView(row))
		ofGuessing += stat.KullbackLeibler(truth, []float64{1. / 3, 1. / 3, 1. / 3})
	}
	assert.Less(t, divergence, 0.1*ofGuessing)
	other, err := svm.SVC{Probability: true, RandomState: 1}.Fit(ctx, x.Slice(0, 900, 0, 2), labels[:900])
	require.NoError(t, err)
	assert.NotEqual(t, m.ProbA(), other.ProbA())
	requireSameMachines(t, m, other)
}

// Steep sigmoids make the machines sure, and contradict each other.
func TestCouplingFindsTheMinimum(t *testing.T) {
	const k = 7
	x, _, labels := wavy(10, 70, 2, k, 2)
	fitted, err := svm.SVC{DecisionFunctionShape: svm.OneVsOne}.Fit(gputest.CPU(t), x, labels)
	require.NoError(t, err)
	values, got := make([]float64, k*(k-1)/2), make([]float64, k)
	for _, slope := range []float64{-1, -10, -1000} {
		m := svm.WithSigmoids(fitted, slices.Repeat([]float64{slope}, len(values)), make([]float64, len(values)))
		for row := range 70 {
			require.NoError(t, errors.Join(m.DecisionFunctionRow(values, x.RawRowView(row)), m.PredictProbaRow(got, x.RawRowView(row))))
			// The sum of squares of r[j][i] p[i] - r[i][j] p[j], and a last equation for the sum of p.
			system, pair := mat.NewDense(len(values)+1, k, nil), 0
			for i := range k {
				for j := i + 1; j < k; j, pair = j+1, pair+1 {
					r := min(max(1/(1+math.Exp(slope*values[pair])), 1e-7), 1-1e-7)
					system.Set(pair, i, 1-r)
					system.Set(pair, j, -r)
				}
				system.Set(len(values), i, 1)
			}
			var want mat.VecDense
			require.NoError(t, want.SolveVec(system, mat.NewVecDense(pair+1, append(make([]float64, pair), 1))))
			want.ScaleVec(1/mat.Sum(&want), &want)
			approx.Slices(t, want.RawVector().Data, got, approx.Tolerance{Abs: 1e-9})
		}
	}
}

func TestSparseRowsGiveTheSameMachines(t *testing.T) {
	const rows = 300
	documents := testrows.Documents(1, rows, 2000, 3, 12)
	dense, err := documents.Dense(t.Context())
	require.NoError(t, err)
	_, _, labels := wavy(11, rows, 1, 2, 1)
	want, err := svm.SVC{}.Fit(gputest.CPU(t), matrix.Wrap[data.Matrix](matrix.OnHost(dense)), labels)
	require.NoError(t, err)
	got, err := svm.SVC{}.Fit(gputest.CPU(t), matrix.Wrap[data.Matrix](matrix.OnHostCSR(documents)), labels)
	require.NoError(t, err)
	requireSameMachines(t, want, got)
	assert.True(t, got.SupportVectors().IsSparse())
	assert.True(t, mat.Equal(want.SupportVectors(), got.SupportVectors()))
}

func TestProbabilitiesMustBeAskedFor(t *testing.T) {
	x, _, labels := wavy(7, 20, 2, 2, 0)
	m, err := svm.SVC{}.Fit(gputest.CPU(t), x, labels)
	require.NoError(t, err)
	_, err = m.PredictProba(gputest.CPU(t), x)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorIs(t, m.PredictProbaRow(make([]float64, 2), x.RawRowView(0)), errors.ErrUnsupported)
}

func TestMachinesAnswerARowWithNoAllocation(t *testing.T) {
	gputest.SkipUnderRace(t) // whose pools drop things
	x, targets, labels := wavy(8, 90, 5, 4, 0.3)
	row, dst := x.RawRowView(0), make([]float64, 4)
	for _, s := range []svm.SVC{{Probability: true}, {Kernel: data.LinearKernel, Probability: true, BreakTies: true}} {
		classifier, err := s.Fit(gputest.CPU(t), x, labels)
		require.NoError(t, err)
		regressor, err := regressorLike(s, 0.1).Fit(gputest.CPU(t), x, targets)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(20, func() {
			_, labelErr := classifier.PredictRow(row)
			_, valueErr := regressor.PredictRow(row)
			err = errors.Join(labelErr, valueErr, classifier.DecisionFunctionRow(dst, row), classifier.PredictProbaRow(dst, row))
		}))
		assert.NoError(t, err)
	}
}

func TestQueriesInBatches(t *testing.T) {
	x, _, labels := wavy(9, 30, 2, 3, 0.3)
	m, err := svm.SVC{}.Fit(gputest.CPU(t), x, labels)
	require.NoError(t, err)
	want, err := m.DecisionFunction(gputest.CPU(t), x)
	require.NoError(t, err)
	svm.SetBatchSums(t, 6*7)
	got, err := m.DecisionFunction(gputest.CPU(t), x)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	x.Set(23, 1, math.NaN())
	_, err = m.Predict(gputest.CPU(t), x)
	var bad *data.ValueError
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, 23, bad.Row)
}
