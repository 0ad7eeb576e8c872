package simd

import (
	"math"
	"math/rand/v2"
	"testing"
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
			for b, w := range want {
				if got[a][b] != got[b][a] || got[a][rows] != guard || !(math.Abs(float64(got[a][b]-w)) <= 1e-5*float64(w)) {
					t.Fatalf("width %d: rows %d and %d are %v and %v apart, want %v", p.Width, a, b, got[a][b], got[b][a], w)
				}
			}
		}
	}
}
