package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/table"
)

// guarded returns values with NaN on both sides, which any read past them would spread.
func guarded[T table.Float](n int, value func() float64) (inner, whole []T) {
	whole = slices.Repeat([]T{T(math.NaN())}, n+64)
	for i := range n {
		whole[32+i] = T(value())
	}
	return whole[32:][:n], whole
}

func testRowRoutines[T table.Float](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := 1; n < 80; n++ {
		x, _ := guarded[T](n, random.NormFloat64)
		origin, _ := guarded[T](n, random.NormFloat64)
		center, _ := guarded[float64](n, random.NormFloat64)
		if got, want := SquaredDistance(x, center), squaredDistanceGo(x, center); got != want || !(got > 0) {
			t.Errorf("%d columns: distance %v, and %v in Go", n, got, want)
		}
		got, whole := guarded[float32](n, random.NormFloat64)
		want := make([]float32, n)
		norm, wantNorm := Reframe(got, x, origin, 4), reframeGo(want, x, origin, 4)
		if !slices.Equal(got, want) || !(math.Abs(float64(norm/wantNorm-1)) < 1e-5) || !math.IsNaN(float64(whole[32+n])) {
			t.Errorf("%d columns: reframed to %v with norm %v, and to %v with %v in Go", n, whole[32:33+n], norm, want, wantNorm)
		}
	}
}

func TestRowRoutinesMatchTheirTwins(t *testing.T) {
	t.Run("float32", testRowRoutines[float32])
	t.Run("float64", testRowRoutines[float64])
}

// Small integers make every score exact, so each kernel can be held to the definition.
func TestFiltersMatchTheirDefinition(t *testing.T) {
	const cols, stride, panels, firstCenter, limit = 7, 9, 3, 64, -20
	for _, f := range Filters() {
		t.Run(f.Name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(2, 2))
			integer := func() float64 { return float64(random.IntN(19) - 9) }
			tile := Tile{Stride: stride, Cols: cols}
			tile.Rows, _ = guarded[float32]((f.TileRows-1)*stride+cols, integer)
			tile.Panels, _ = guarded[float32](panels*f.PanelSize(cols), integer)
			width, infinity := f.PanelCenters(), float32(math.Inf(1))
			state, flags := slices.Repeat([]float32{infinity}, f.TileRows*f.StateSize()), make([]uint16, panels*width/16*f.TileRows)
			f.Track(tile, firstCenter, state)
			f.Within(tile, slices.Repeat([]float32{limit}, f.TileRows), flags, f.TileRows)
			tracked, limits, lanes := slices.Clone(state), make([]float32, f.TileRows), make([]uint32, f.TileRows)
			f.Lead(state, slices.Repeat([]float32{10}, f.TileRows), Margin{PerNorm: 4, PerScore: 0.5, Floor: 1}, limits, lanes)

			for row := range f.TileRows {
				byLane, least := make([][]float32, f.Lanes), infinity
				for j := range panels * width {
					center := tile.Panels[j/width*f.PanelSize(cols)+j%width:]
					score := center[0]
					for col := range cols {
						score += tile.Rows[row*stride+col] * center[(col+1)*width]
					}
					byLane[j%f.Lanes], least = append(byLane[j%f.Lanes], score), min(least, score)
					if flagged := flags[j/16*f.TileRows+row]>>(j%16)&1 == 1; flagged != (score <= limit) {
						t.Fatalf("row %d and centre %d score %v, and the flag is %v", row, j, score, flagged)
					}
				}
				own, wantLimit := tracked[row*f.StateSize():], 41+least/2
				for lane, scores := range byLane {
					sorted := slices.Sorted(slices.Values(scores))
					got := []any{own[lane], own[f.Lanes+lane], f.Center(own, lane), limits[row], lanes[row]>>lane&1 == 1, lanes[row]>>(16+lane)&1 == 1, state[row*f.StateSize()+lane]}
					want := []any{sorted[0], sorted[1], firstCenter + slices.Index(scores, sorted[0])*f.Lanes + lane, wantLimit, sorted[0] <= wantLimit, sorted[1] <= wantLimit, infinity}
					if !slices.Equal(got, want) {
						t.Fatalf("row %d, lane %d: got %v, want %v", row, lane, got, want)
					}
				}
			}
		})
	}
}
