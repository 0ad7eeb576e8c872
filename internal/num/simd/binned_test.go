package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func TestBinnedSumsAreAccurateInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ least, spread float64 }{{0, 0}, {0, 1}, {31.9, 0.2}, {3, 200}, {500, 400}, {1e6, 70}, {1e17, 300}, {1e300, 1e300}} {
		ys, logs := make([]float64, 4*PanelRows), make([]float64, 4*PanelRows)
		for i := range ys {
			ys[i] = c.least + c.spread*random.Float64()
			logs[i] = -ys[i] * math.Ln2
		}
		inOrder, shuffled, plain := EmptySum(), EmptySum(), EmptySum()
		inOrder.Admit(Exponents(ys, 1, make([]float64, len(ys))))
		inOrder.AddPowers(ys)
		approx.Equal(t, floats.LogSumExp(logs), inOrder.Log(), approx.Tolerance{Abs: 2e-15, Rel: 4e-16}, c)

		slices.Sort(ys)
		slices.Reverse(ys) // so that the level moves as often as it can
		for part := range slices.Chunk(ys, PanelRows) {
			shuffled.Admit(slices.Min(part))
			shuffled.AddPowers(part)
		}
		for i, y := range ys {
			plain.Admit(y)
			plain.addPowersGo(ys[i : i+1])
		}
		assert.Equal(t, inOrder, shuffled, c)
		assert.Equal(t, inOrder, plain, c)
	}
}

func TestBinnedSumsOfPlainTerms(t *testing.T) {
	terms := []float64{5e-324, 0, 1e-300, 1e-20, 0x1p-32, 1e-3, 1, 1.5}
	for n := range len(terms) + 1 {
		rising, falling, total := EmptySum(), EmptySum(), floats.Sum(terms[:n])
		for i := range n {
			rising.Add(terms[i])
			falling.Add(terms[n-1-i])
		}
		assert.Equal(t, rising, falling)
		if n == 0 || n > 2 {
			approx.Equal(t, math.Log(total), rising.Log(), approx.Tolerance{Abs: 2e-16, Rel: 4e-16})
		}
	}
}
