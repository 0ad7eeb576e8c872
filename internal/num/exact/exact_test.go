package exact_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func sum(w exact.Window, values []float64) exact.Pair {
	limbs := make([]int64, w.Limbs)
	var pair exact.Pair
	for _, v := range values {
		w.Deposit(limbs, pair.Add(v))
	}
	w.Drain(limbs, &pair)
	return w.Value(limbs)
}

func TestSumIsExactInAnyOrderAndWindow(t *testing.T) {
	gputest.Check(t, 500, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-1e290, 1e290).Filter(func(v float64) bool { return v != 0 }), 1, 30).Draw(t, "values")
		for _, v := range values[:rapid.IntRange(0, len(values)).Draw(t, "cancelled")] {
			values = append(values, -v)
		}
		want, low, high := new(big.Rat), math.MaxInt, math.MinInt
		for _, v := range values {
			want.Add(want, new(big.Rat).SetFloat64(v))
			low, high = min(low, exact.LowestBit(v)), max(high, math.Ilogb(v)+1)
		}
		got := sum(exact.WindowFor(low, high), values)
		other := sum(exact.Everything, rapid.Permutation(values).Draw(t, "order"))
		approx.Slices(t, []float64{got.Hi, got.Lo}, []float64{other.Hi, other.Lo}, approx.Tolerance{}, "in another order and window")
		miss := new(big.Rat).Add(new(big.Rat).SetFloat64(got.Hi), new(big.Rat).SetFloat64(got.Lo))
		off, _ := miss.Sub(miss, want).Float64()
		approx.Equal(t, 0, off, approx.Tolerance{Abs: 0x1p-98 * math.Abs(got.Hi)}, "the error of %v", got)
	})
}
