package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// guarded returns values with NaN on both sides, so that a read past them shows in the result.
func guarded[T Float](n int, value func() float64) (inner, whole []T) {
	whole = slices.Repeat([]T{T(math.NaN())}, n+64)
	for i := range n {
		whole[32+i] = T(value())
	}
	return whole[32:][:n], whole
}

func testRowRoutines[T Float](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 80; n++ {
		x, _ := guarded[T](n, random.NormFloat64)
		origin, _ := guarded[T](n, random.NormFloat64)
		center, _ := guarded[float64](n, random.NormFloat64)
		got := SquaredDistance(x, center)
		approx.Equal(t, squaredDistanceGo(x, center), got, approx.Tolerance{}, "%d columns", n)
		assert.Positive(t, got, "%d columns", n)
		checkRounding(t, x, origin)
		checkExactSums(t, x, random)
	}
}

// Both twins must keep to what the filter's bounds assume: half a step in each column, and the true norm.
func checkRounding[T Float](t *testing.T, x, origin []T) {
	for name, round := range map[string]func(*Quantized, int, Block[T], []int32, []T, T){"fastest": Quantize[T], "go": quantizeGo[T]} {
		r := NewQuantized(16, len(x))
		round(r, 1, Packed(x, len(x)), make([]int32, 14), origin, 4)
		step, norm := float64(r.Steps[14]), 0.0
		for col := range 2 * pairsIn(len(x)) {
			got, want := step*float64(r.pairs[14*r.stride+col/2][col%2]), 0.0
			if col < len(x) {
				want = 4 * float64(x[col]-origin[col])
			}
			norm += got * got
			approx.Equal(t, want, got, approx.Tolerance{Abs: 0.51 * step}, "%s: column %d of %d", name, col, len(x))
		}
		approx.Equal(t, 1, float64(r.Norms[14])/norm, approx.Tolerance{Abs: 0x1p-22}, "%s: the norm of %d columns", name, len(x))
		approx.Equal(t, QuantizedLength, math.Sqrt(norm)/step, approx.Tolerance{Abs: 5}, "%s: the steps in %d columns", name, len(x))
		assert.Zero(t, r.Steps[0]+r.Steps[15], "%s: vectors that were not listed", name)
	}
}

func checkExactSums[T Float](t *testing.T, x []T, random *rand.Rand) {
	got, want, residuals := make([]exact.Pair, len(x)), make([]exact.Pair, len(x)), make([]float64, len(x))
	for i := range 8 {
		weight, errors, wantLeft := math.Ldexp(random.NormFloat64(), 40*i), i%2 == 1, false
		left := AddExactly(got, residuals, x, weight, errors)
		for col := range x {
			var rest [1]float64
			wantLeft = AddExactly(want[col:], rest[:], x[col:][:1], weight, errors) || wantLeft // one column is left to Go
			approx.Slices(t, []float64{want[col].Hi, want[col].Lo, rest[0]}, []float64{got[col].Hi, got[col].Lo, residuals[col]},
				approx.Tolerance{}, "column %d of %d", col, len(x))
		}
		assert.Equal(t, wantLeft, left, "%d columns, with residuals %v", len(x), residuals)
	}
}

func TestRowRoutinesMatchTheirTwins(t *testing.T) {
	t.Run("float32", testRowRoutines[float32])
	t.Run("float64", testRowRoutines[float64])
}
