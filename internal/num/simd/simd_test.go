package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
)

// guarded returns values with NaN on both sides, which any read past them would spread.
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
		if got, want := SquaredDistance(x, center), squaredDistanceGo(x, center); got != want || !(got > 0) {
			t.Errorf("%d columns: distance %v, and %v in Go", n, got, want)
		}
		checkRounding(t, x, origin)
		checkExactSums(t, x, random)
	}
}

// Both twins must keep to what the filter's bounds assume: half a step in each column, and the true norm.
func checkRounding[T Float](t *testing.T, x, origin []T) {
	for name, round := range map[string]func(*Rounded, int, Block[T], []int32, []T, T){"fastest": Round[T], "go": roundGo[T]} {
		r := NewRounded(16, len(x))
		round(r, 1, Packed(x, len(x)), make([]int32, 14), origin, 4)
		step, norm := float64(r.Steps[14]), 0.0
		for col := range 2 * pairsIn(len(x)) {
			got, want := step*float64(r.pairs[14*r.stride+col/2][col%2]), 0.0
			if col < len(x) {
				want = 4 * float64(x[col]-origin[col])
			}
			if norm += got * got; !(math.Abs(got-want) <= 0.51*step) {
				t.Fatalf("%s: column %d of %d is %v, and rounds to %v in steps of %v", name, col, len(x), want, got, step)
			}
		}
		if !(math.Abs(float64(r.Norms[14])/norm-1) < 0x1p-22) || !(math.Abs(math.Sqrt(norm)/step-RoundedLength) < 5) || r.Steps[0]+r.Steps[15] != 0 {
			t.Errorf("%s: %d columns have norm %v, and got %v with steps %v", name, len(x), norm, r.Norms[14], r.Steps)
		}
	}
}

func checkExactSums[T Float](t *testing.T, x []T, random *rand.Rand) {
	got, want, rests := make([]exact.Pair, len(x)), make([]exact.Pair, len(x)), make([]float64, len(x))
	for i := range 8 {
		weight, errors, wantLeft := math.Ldexp(random.NormFloat64(), 40*i), i%2 == 1, false
		left := AddExactly(got, rests, x, weight, errors)
		for col := range x {
			var rest [1]float64
			wantLeft = AddExactly(want[col:], rest[:], x[col:][:1], weight, errors) || wantLeft // one column is left to Go
			if got[col] != want[col] || rests[col] != rest[0] {
				t.Fatalf("column %d of %d: got %v and %v, want %v and %v", col, len(x), got[col], rests[col], want[col], rest[0])
			}
		}
		if left != wantLeft {
			t.Errorf("%d columns: rests %v, and left is %v", len(x), rests, left)
		}
	}
}

func TestRowRoutinesMatchTheirTwins(t *testing.T) {
	t.Run("float32", testRowRoutines[float32])
	t.Run("float64", testRowRoutines[float64])
}
