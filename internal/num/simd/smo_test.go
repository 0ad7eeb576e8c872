package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWorkingSetMatchesPlainGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for trial := range 200 {
		n := 8 * (1 + random.IntN(MaxWorkingSet/8))
		draw := func(choices ...float64) []float64 {
			values := make([]float64, n)
			for i := range values {
				if values[i] = random.NormFloat64(); trial%2 == 0 || len(choices) > 2 { // with ties
					values[i] = choices[random.IntN(len(choices))]
				}
			}
			return values
		}
		want := WorkingSet{Residual: draw(-1, 0), Up: draw(0, -0.5, -1e300), Down: draw(0, 0.5, 1e300), Diagonal: draw(1, 2), Image: draw(0, 1)}
		got, rising, falling := want, draw(0, 1), draw(0, 1)
		got.Residual, got.Image = slices.Clone(want.Residual), slices.Clone(want.Image)
		i := want.advanceGo(rising, falling, 0.5, 0.25)
		require.Equal(t, i, got.Advance(rising, falling, 0.5, 0.25))
		require.Equal(t, want, got)
		wantJ, wantGap := want.partnerGo(i, rising, 0.1)
		j, gap := got.Partner(i, rising, 0.1)
		require.Equal(t, []any{wantJ, wantGap}, []any{j, gap})
	}
}
