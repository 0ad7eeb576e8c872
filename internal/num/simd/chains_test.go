package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func TestChainKernelsMatchTheirDefinition(t *testing.T) {
	const count = 2 * PanelRows
	random := rand.New(rand.NewPCG(1, 2))
	for _, k := range append(vectorChains(), plainChains) {
		for _, cols := range []int{1, 5, 33} {
			a, b := nanPadded[float64](random, 14, cols), nanPadded[float64](random, count, cols)
			panels := ChainPanels{make([]float64, count*cols), cols}
			panels.Put(0, b)
			for term := range ProductTerm + 1 {
				want, got := make([]float64, a.Rows*count), make([]float64, a.Rows*count)
				k.sum(term, Packed(got, count), a, panels.Values)
				for at := range want {
					for col, x := range a.Row(at / count) {
						y, sum := b.Row(at % count)[col], want[at]
						want[at] = [...]float64{math.FMA(x-y, x-y, sum), sum + math.Abs(x-y), math.FMA(x, y, sum)}[term]
					}
				}
				approx.Slices(t, want, got, approx.Tolerance{}, "%s, term %d of %d columns", k.name, term, cols)
			}
		}
	}
}

func TestVectorsGiveTheBitsOfSingleValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	values := []float64{0, 708.3, 708.6, 708.8, 709, 710, 1e300, math.Inf(1)}
	for range 1015 {
		values = append(values, math.Exp2(11-40*random.Float64()*random.Float64()))
	}
	norms := slices.Clone(values[8:])
	for name, apply := range map[string]func(part []float64, first int){
		"Decay":  func(part []float64, _ int) { Decay(part, 0, 1) },
		"Sqrt":   func(part []float64, _ int) { Sqrt(part) },
		"Expand": func(part []float64, first int) { Expand(part, 3, norms[first:]) },
	} {
		want, got := slices.Clone(values[:len(norms)]), slices.Clone(values[:len(norms)])
		for i := range want {
			apply(want[i:i+1], i)
		}
		apply(got, 0)
		approx.Slices(t, want, got, approx.Tolerance{}, name)
	}
}
