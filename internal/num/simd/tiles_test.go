package simd

import (
	"math/rand/v2"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func randomPanel(random *rand.Rand, cols int) (rows [PanelRows][]float64, p Panel) {
	p = make(Panel, PanelRows*cols)
	for i := range rows {
		for range cols {
			rows[i] = append(rows[i], random.NormFloat64())
		}
		p.Put(i, rows[i])
	}
	return rows, p
}

func TestPanelSumsAreThoseOfSinglePairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	single := map[Term]func(a, b []float64) float64{
		SquaredTerm: SquaredDistance[float64], AbsoluteTerm: AbsoluteDistance[float64],
		ProductTerm: func(a, b []float64) float64 { return Dot(a, nil, b) },
	}
	for _, cols := range []int{1, 2, 3, 5, 9, 16, 17, 47, 160, 161, 700, 2577} {
		left, a := randomPanel(random, cols)
		right, b := randomPanel(random, cols)
		for term, sum := range single {
			var want, got PairTile
			for i := range want {
				want[i] = sum(left[i/PanelRows], right[i%PanelRows])
			}
			for _, kernel := range append(vectorLanes(), plainLaneKernel) {
				s := NewPanelSummer(term, cols)
				s.kernel = kernel
				s.Sum(&got, a, b)
				approx.Slices(t, want[:], got[:], approx.Tolerance{}, "%s, term %d, %d columns", kernel.name, term, cols)
			}
		}
	}
}
