package simd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScreenFlagsTheProductsWithinTheirLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	integers := func(n int) (values []float32) { // whose sums are exact in any order
		for range n {
			values = append(values, float32(random.IntN(7)-3))
		}
		return values
	}
	for _, depth := range []int{1, 3, 4, 34} {
		left, right := integers(ScreenRows*(depth+2)), integers(ScreenCols*(depth+1))
		left[depth] = float32(math.NaN())
		screens := make([]Screen, len(screenKernels)+1)
		for i, kernel := range screenKernels {
			screens[i].runWith(kernel, left, right, ScreenRows, ScreenCols, depth)
		}
		screens[len(screenKernels)].runGo(left, right, ScreenRows, ScreenCols, depth)
		for at := range ScreenRows * ScreenCols {
			row, col := at/ScreenCols, at%ScreenCols
			x, y := left[row*(depth+2):], right[col/ScreenStrip*(depth+1)*ScreenStrip+col%ScreenStrip:]
			var want float32
			for step := range depth {
				want += x[step] * y[step*ScreenStrip]
			}
			within := row == 0 || want <= x[depth]*y[depth*ScreenStrip]+x[depth+1]
			for i := range screens {
				if flagged := screens[i].Flags(row, col&^63)>>(col%64)&1 == 1; screens[i].Products[row][col] != want || flagged != within {
					require.Failf(t, "wrong product or flag", "kernel %d, depth %d, row %d, column %d", i, depth, row, col)
				}
			}
		}
	}
}
