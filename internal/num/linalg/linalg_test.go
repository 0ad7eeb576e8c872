package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func tabulate(rows, cols int, at func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return at(i, j) }, m)
	return m
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// gramOf returns the Gram matrix of random rows whose columns have the given scales.
func gramOf(rows, n int, scale func(col int) float64) *mat.Dense {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(n)))
	x := tabulate(rows, n, func(_, j int) float64 { return random.NormFloat64() * scale(j) })
	return product(x.T(), x)
}

func one(int) float64 { return 1 }

func graded(col int) float64 { return math.Pow(10, float64(col*5%13-6)) }

func when(condition bool, v float64) float64 { return map[bool]float64{true: v}[condition] }

func identity(n int) []float64 {
	return tabulate(n, n, func(i, j int) float64 { return when(i == j, 1) }).RawMatrix().Data
}

func hardMatrices(n int) map[string]*mat.Dense {
	band := func(diagonal, offDiagonal func(i int) float64) *mat.Dense {
		return tabulate(n, n, func(i, j int) float64 {
			return when(i == j, diagonal(i)) + when(i-j == 1 || j-i == 1, offDiagonal(min(i, j)))
		})
	}
	random := gramOf(2*n, n, one)
	return map[string]*mat.Dense{
		"random":     random,
		"indefinite": tabulate(n, n, func(i, j int) float64 { return when(i != j, random.At(i, j)) }),
		"low rank":   gramOf(1+n/4, n, one),
		"graded":     gramOf(2*n, n, graded),
		"vanishing":  gramOf(2*n, n, func(col int) float64 { return math.Pow(1e-7, float64(col%30)) }),
		"huge":       gramOf(2*n, n, func(int) float64 { return 1e150 }),
		"tiny":       gramOf(2*n, n, func(int) float64 { return 1e-150 }),
		"blank":      gramOf(2*n, n, func(col int) float64 { return float64(col % 2) }),
		"zero":       mat.NewDense(n, n, nil),
		"ones":       tabulate(n, n, func(int, int) float64 { return 1 }),
		"repeated":   tabulate(n, n, func(i, j int) float64 { return when(i == j, 1) + when(i%3 == j%3, 1) }),
		"hilbert":    tabulate(n, n, func(i, j int) float64 { return 1 / float64(1+i+j) }),
		"glued":      band(func(i int) float64 { return math.Abs(float64(i%21 - 10)) }, func(i int) float64 { return 1e-12 + when(i%21 < 20, 1) }),
		"hollow":     band(func(int) float64 { return 0 }, func(i int) float64 { return math.Pow(1e-9, float64(min(i, n-i)%19)) }),
	}
}

func TestEigenOfHardMatrices(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 18, 63, 130} {
		for name, a := range hardMatrices(n) {
			values, flat, err := linalg.Eigen(t.Context(), a.RawMatrix().Data, n, n)
			require.NoError(t, err, "%s of %d", name, n)
			vectors, size, tolerance := mat.NewDense(n, n, flat), floats.Norm(values, math.Inf(1)), 2e-15*float64(n)
			images, products := product(vectors, a), product(vectors, vectors.T())
			for i := range n {
				for j := range n {
					residual, skew := images.At(i, j)-values[i]*vectors.At(i, j), products.At(i, j)-when(i == j, 1)
					if !(math.Abs(residual) <= tolerance*size && math.Abs(skew) <= tolerance) || i < j && values[i] < values[j] {
						t.Fatalf("%s of %d, at (%d, %d): residual %g of %g, and skew %g", name, n, i, j, residual, size, skew)
					}
				}
			}
		}
	}
}

// Both solvers are backward stable, so their values agree to round-off in the greatest, and their vectors to
// that over the distance to the next value. A vector is compared only where that leaves it well determined.
func TestEigenAgreesWithGonum(t *testing.T) {
	for _, n := range []int{1, 2, 5, 18, 63, 130} {
		for name, a := range hardMatrices(n) {
			var eigen mat.EigenSym
			require.True(t, eigen.Factorize(mat.NewSymDense(n, a.RawMatrix().Data), true), "%s of %d", name, n)
			var wantVectors mat.Dense
			eigen.VectorsTo(&wantVectors)
			want := eigen.Values(nil)
			slices.Reverse(want)

			values, vectors, err := linalg.Eigen(t.Context(), a.RawMatrix().Data, n, n)
			require.NoError(t, err)
			size, unit := floats.Norm(want, math.Inf(1)), 4e-15*float64(n)
			approx.Slices(t, want, values, approx.Tolerance{Abs: unit * size}, "%s of %d: the values", name, n)

			compared, padded := 0, slices.Concat([]float64{math.Inf(1)}, want, []float64{math.Inf(-1)})
			for i := range n {
				separation := min(padded[i]-want[i], want[i]-padded[i+2], size)
				if separation <= 1e-6*size {
					continue
				}
				got, wantVector := vectors[i*n:][:n], mat.Col(nil, n-1-i, &wantVectors)
				floats.Scale(math.Copysign(1, floats.Dot(got, wantVector)), wantVector)
				approx.Slices(t, wantVector, got, approx.Tolerance{Abs: unit * (size / separation)}, "%s of %d: vector %d", name, n, i)
				compared++
			}
			if name == "random" {
				assert.Equal(t, n, compared, "vectors compared")
			}
		}
	}
}

// The small eigenvalues of a matrix are the reciprocals of the large ones of its inverse.
func TestAGradedMatrixKeepsItsSmallEigenvalues(t *testing.T) {
	const n = 39
	a, inverse := gramOf(4*n, n, graded).RawMatrix().Data, identity(n)
	factored, err := linalg.NewCholesky(t.Context(), a, n)
	require.NoError(t, err)
	factored.Solve(inverse)
	values, _, err := linalg.Eigen(t.Context(), a, n, 0)
	require.NoError(t, err)
	reciprocals, _, err := linalg.Eigen(t.Context(), inverse, n, 0)
	require.NoError(t, err)
	for i, v := range values {
		approx.Equal(t, 1, v*reciprocals[n-1-i], approx.Tolerance{Abs: 1e-10}, "value %d, %g, times its reciprocal", i, v)
	}
}

func TestCholeskySolvesAndEstimatesTheCondition(t *testing.T) {
	for _, n := range []int{1, 2, 7, 32, 33, 100, 301} {
		a, want := gramOf(2*n, n, one), tabulate(3, n, func(i, j int) float64 { return float64(i - j%5) })
		factored, err := linalg.NewCholesky(t.Context(), a.RawMatrix().Data, n)
		require.NoError(t, err)
		got := product(want, a)
		factored.Solve(got.RawMatrix().Data)
		assert.True(t, mat.EqualApprox(got, want, 1e-12), "the solutions for size %d", n)
		var inverse mat.Dense
		require.NoError(t, inverse.Inverse(a))
		share := factored.Condition() / (mat.Norm(a, 1) * mat.Norm(&inverse, 1))
		assert.True(t, share > 0.3 && share < 1.001, "the estimate for size %d is %v of the condition", n, share)
	}
}

func TestOrthonormalizeCompletesDependentRows(t *testing.T) {
	const n = 53
	a := gramOf(7, n, one)
	a.SetRow(3, make([]float64, n))
	first := slices.Clone(a.RawRowView(0))
	require.NoError(t, linalg.Orthonormalize(t.Context(), a.RawMatrix().Data, n, 0))
	products, err := linalg.Multiply(t.Context(), a.RawMatrix().Data, mat.DenseCopyOf(a.T()).RawMatrix().Data, n)
	require.NoError(t, err)
	approx.Slices(t, identity(n), products, approx.Tolerance{Abs: 1e-14}, "the rows' products")
	floats.Scale(1/floats.Norm(first, 2), first)
	approx.Slices(t, first, a.RawRowView(0), approx.Tolerance{Abs: 1e-15}, "the first row's direction")
}

func TestFailures(t *testing.T) {
	for _, a := range [][]float64{{1, 2, 2, 1}, {1, 1, 1, 1}, {0, 0, 0, 1}, {1, math.NaN(), math.NaN(), 1}, {math.Inf(1), 0, 0, 1}} {
		_, err := linalg.NewCholesky(t.Context(), a, 2)
		assert.ErrorIs(t, err, linalg.ErrNotPositive, "Cholesky of %v", a)
	}
	_, _, err := linalg.Eigen(t.Context(), []float64{1, math.NaN(), math.NaN(), 1}, 2, 1)
	assert.ErrorIs(t, err, linalg.ErrNoConvergence)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = linalg.NewCholesky(ctx, []float64{1}, 1)
	assert.ErrorIs(t, err, context.Canceled)
	_, _, err = linalg.Eigen(ctx, []float64{1}, 1, 1)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestWorkersChangeNoBit(t *testing.T) {
	const n = 830 // enough for every step to be shared
	square := gramOf(n+9, n, one)
	a := square.RawMatrix().Data
	answer := func(workers, k int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		values, vectors, err := linalg.Eigen(t.Context(), a, n, k)
		require.NoError(t, err)
		factored, err := linalg.NewCholesky(t.Context(), a, n)
		require.NoError(t, err)
		image := product(mat.NewDense(1, n, vectors[:n]), square).RawRowView(0)
		floats.AddScaled(image, -values[0], vectors[:n])
		approx.Equal(t, 0, floats.Norm(image, 2), approx.Tolerance{Abs: 1e-13 * values[0]}, "the first vector's residual")
		factored.Solve(vectors)
		return slices.Concat(values, vectors[:40*n], []float64{factored.Condition()})
	}
	approx.Slices(t, answer(1, 40), answer(8, 70), approx.Tolerance{})
}

func BenchmarkSolvers(b *testing.B) {
	for _, n := range []int{256, 784, 1536} {
		a := gramOf(300, n, one).RawMatrix().Data
		for i := range n {
			a[i*n+i] += float64(100 + i%97)
		}
		time := func(name string, solve func() error) {
			b.Run(fmt.Sprint(n, "/", name), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, solve())
				}
			})
		}
		for _, k := range []int{0, 32, n} {
			time(fmt.Sprint("vectors", k), func() error { _, _, err := linalg.Eigen(b.Context(), a, n, k); return err })
		}
		time("gonum", func() error { new(mat.EigenSym).Factorize(mat.NewSymDense(n, a), true); return nil })
		var factored *linalg.Cholesky
		time("cholesky", func() (err error) { factored, err = linalg.NewCholesky(b.Context(), a, n); return err })
		time("condition", func() error { factored.Condition(); return nil })
	}
}
