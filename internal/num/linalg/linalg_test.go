package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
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

func hardMatrices(n int) map[string]*mat.Dense {
	band := func(diagonal, beside func(i int) float64) *mat.Dense {
		return tabulate(n, n, func(i, j int) float64 {
			return when(i == j, diagonal(i)) + when(i-j == 1 || j-i == 1, beside(min(i, j)))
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
			if err != nil {
				t.Fatalf("%s of %d: %v", name, n, err)
			}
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

// The small eigenvalues of a matrix are the reciprocals of the large ones of its inverse.
func TestAGradedMatrixKeepsItsSmallEigenvalues(t *testing.T) {
	const n = 39
	a, inverse := gramOf(4*n, n, graded).RawMatrix().Data, tabulate(n, n, func(i, j int) float64 { return when(i == j, 1) }).RawMatrix().Data
	factored, err := linalg.NewCholesky(t.Context(), a, n)
	if err != nil {
		t.Fatal(err)
	}
	factored.Solve(inverse)
	values, _, err := linalg.Eigen(t.Context(), a, n, 0)
	reciprocals, _, inverseErr := linalg.Eigen(t.Context(), inverse, n, 0)
	if err != nil || inverseErr != nil {
		t.Fatal(err, inverseErr)
	}
	for i, v := range values {
		if unit := v * reciprocals[n-1-i]; !(math.Abs(unit-1) < 1e-10) {
			t.Errorf("value %d, %g, times its reciprocal is %v", i, v, unit)
		}
	}
}

func TestCholeskySolvesAndEstimatesTheCondition(t *testing.T) {
	for _, n := range []int{1, 2, 7, 32, 33, 100, 301} {
		a, want := gramOf(2*n, n, one), tabulate(3, n, func(i, j int) float64 { return float64(i - j%5) })
		factored, err := linalg.NewCholesky(t.Context(), a.RawMatrix().Data, n)
		if err != nil {
			t.Fatal(err)
		}
		got := product(want, a)
		if factored.Solve(got.RawMatrix().Data); !mat.EqualApprox(got, want, 1e-12) {
			t.Errorf("the solutions for size %d are wrong", n)
		}
		var inverse mat.Dense
		if err := inverse.Inverse(a); err != nil {
			t.Fatal(err)
		}
		if share := factored.Condition() / (mat.Norm(a, 1) * mat.Norm(&inverse, 1)); !(share > 0.3 && share < 1.001) {
			t.Errorf("the estimate for size %d is %v of the condition", n, share)
		}
	}
}

func TestOrthonormalizeCompletesDependentRows(t *testing.T) {
	const n = 53
	a := gramOf(7, n, one)
	a.SetRow(3, make([]float64, n))
	first := slices.Clone(a.RawRowView(0))
	if err := linalg.Orthonormalize(t.Context(), a.RawMatrix().Data, n, 0); err != nil {
		t.Fatal(err)
	}
	products, err := linalg.Multiply(t.Context(), a.RawMatrix().Data, mat.DenseCopyOf(a.T()).RawMatrix().Data, n)
	if err != nil || !mat.EqualApprox(mat.NewDense(n, n, products), mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)), 1e-14) {
		t.Errorf("the rows are not orthonormal: %v", err)
	}
	if floats.Scale(1/floats.Norm(first, 2), first); !floats.EqualApprox(a.RawRowView(0), first, 1e-15) {
		t.Error("the first row changed direction")
	}
}

func TestFailures(t *testing.T) {
	for _, a := range [][]float64{{1, 2, 2, 1}, {1, 1, 1, 1}, {0, 0, 0, 1}, {1, math.NaN(), math.NaN(), 1}, {math.Inf(1), 0, 0, 1}} {
		if _, err := linalg.NewCholesky(t.Context(), a, 2); !errors.Is(err, linalg.ErrNotPositive) {
			t.Errorf("Cholesky of %v: %v", a, err)
		}
	}
	if _, _, err := linalg.Eigen(t.Context(), []float64{1, math.NaN(), math.NaN(), 1}, 2, 1); !errors.Is(err, linalg.ErrNoConvergence) {
		t.Errorf("Eigen of NaN: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, choleskyErr := linalg.NewCholesky(ctx, []float64{1}, 1)
	if _, _, err := linalg.Eigen(ctx, []float64{1}, 1, 1); !errors.Is(err, context.Canceled) || !errors.Is(choleskyErr, context.Canceled) {
		t.Errorf("cancelled, they returned %v and %v", err, choleskyErr)
	}
}

func TestWorkersChangeNoBit(t *testing.T) {
	const n = 830 // enough for every step to be shared
	square := gramOf(n+9, n, one)
	a := square.RawMatrix().Data
	answer := func(workers, k int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(workers))
		values, vectors, err := linalg.Eigen(t.Context(), a, n, k)
		factored, choleskyErr := linalg.NewCholesky(t.Context(), a, n)
		if err != nil || choleskyErr != nil {
			t.Fatal(err, choleskyErr)
		}
		image := product(mat.NewDense(1, n, vectors[:n]), square).RawRowView(0)
		if floats.AddScaled(image, -values[0], vectors[:n]); !(floats.Norm(image, 2) < 1e-13*values[0]) {
			t.Errorf("the first vector has a residual of %g", floats.Norm(image, 2))
		}
		factored.Solve(vectors)
		return slices.Concat(values, vectors[:40*n], []float64{factored.Condition()})
	}
	if !slices.Equal(answer(1, 40), answer(8, 70)) {
		t.Error("the answers differ")
	}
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
					if err := solve(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		for _, k := range []int{0, 32, n} {
			time(fmt.Sprint("vectors", k), func() error { _, _, err := linalg.Eigen(b.Context(), a, n, k); return err })
		}
		var factored *linalg.Cholesky
		time("cholesky", func() (err error) { factored, err = linalg.NewCholesky(b.Context(), a, n); return err })
		time("condition", func() error { factored.Condition(); return nil })
	}
}
