package simd

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func TestPairsAreSymmetricAndMatchTheirTwin(t *testing.T) {
	const rows, guard = 12, -7
	random, list := rand.New(rand.NewPCG(1, 2)), []int32{3, 0, 11, 5, 1, 2, 4, 6, 10, 9, 8, 7}
	for _, p := range []Pairs{{Width: 8}, {Width: 8, Absolute: true}, {Width: 72}, {Width: 136, Absolute: true}} {
		for range rows * p.Width {
			p.Values = append(p.Values, float32(random.NormFloat64()))
		}
		var got [rows][rows + 1]float32
		for a := int32(0); a < rows; a += 2 {
			got[a][rows], got[a+1][rows] = guard, guard
			p.Measure(got[a][:], got[a+1][:], list[a], list[a+1], list)
		}
		want := make([]float32, rows)
		for a := range rows {
			p.measureGo(want, list[a], list)
			approx.Slices(t, want, got[a][:rows], approx.Tolerance{Rel: 1e-5}, "width %d, row %d", p.Width, a)
			require.Equal(t, float32(guard), got[a][rows], "width %d: the value past row %d", p.Width, a)
			for b := range rows {
				require.Equal(t, got[b][a], got[a][b], "width %d: rows %d and %d, either way", p.Width, a, b)
			}
		}
	}
}
