package simd

import (
	"math/rand/v2"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func TestThinKernelsAgreeWithTheDefinition(t *testing.T) {
	for _, k := range thinKernels {
		for _, shape := range [][2]int{{1, 1}, {2, 16}, {4, 41}, {23, 400}, {ThinRows, 811}} {
			checkThin[float32](t, k, shape[0], shape[1])
			checkThin[float64](t, k, shape[0], shape[1])
		}
	}
}

// checkThin uses small integers, whose sums are exact in any order.
func checkThin[T Float](t *testing.T, k thinKernel, rows, cols int) {
	random := rand.New(rand.NewPCG(1, 2))
	x, vectors := Block[T]{make([]T, rows*(cols+3)-3), rows, cols, cols + 3}, new(Buffer).Block(Pad+1, cols)
	for i := range x.Values {
		x.Values[i] = T(random.IntN(99))
	}
	for i := range vectors.Values {
		vectors.Values[i] = float64(random.IntN(99))
	}
	origin, want := vectors.Row(Pad), new(Buffer).Block(Pad+1, cols)
	copy(want.Values, vectors.Values)
	thin, dots := Thin[T]{X: x, Origin: origin, Ahead: x.Bytes()[:cols%2*rows*cols]}, new(ThinFactors)
	thin.dots(k, dots, vectors, new(ThinSums))
	for j := range Pad {
		factors := make([]float64, rows)
		Dots(factors, x, origin, vectors.Row(j))
		for i, factor := range factors {
			approx.Equal(t, factor, dots[i][j], approx.Tolerance{}, "%d lanes, %d x %d: dot %d, %d", k.lanes, rows, cols, i, j)
		}
		AddRows(want.Row(j), x, origin, factors)
	}
	thin.addRows(k, vectors, dots)
	approx.Slices(t, want.Values, vectors.Values, approx.Tolerance{}, "%d lanes, %d x %d: sums of rows", k.lanes, rows, cols)
}
