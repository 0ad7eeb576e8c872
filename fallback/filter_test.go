package fallback

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/gputest"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
	"github.com/gpuaccel/gpuaccel/internal/testrows"
)

func checkFilter[T table.Float](t *rapid.T, kernel *simd.Filter) {
	drawn := testrows.Hostile(t, 250)
	centers, cols := testrows.Centers(t, drawn, 128), len(drawn[0])
	var values []T
	for _, v := range slices.Concat(drawn...) {
		values = append(values, T(v))
	}
	r, err := open(t.Context(), table.HostOf(len(drawn), cols, cols, values), values, kernel)
	if err != nil {
		t.Fatal(err)
	}
	labels, radii, flags := make([]int, r.Rows), make([]float64, r.Rows), make([]uint16, 8*r.Rows)
	for row := range radii {
		radii[row] = simd.SquaredDistance(r.row(row), centers[row%(len(centers)/cols)*cols:])
	}
	f := r.filterFor(centers)
	if err := f.nearest(everyRow, func(_, row int, v verdict) { labels[row] = v.center }); err != nil || f.within(radii, flags) != nil {
		t.Fatal(err)
	}
	for row, label := range labels {
		if want := simd.Nearest(r.row(row), centers); label != want {
			t.Fatalf("row %d: got centre %d, want %d", row, label, want)
		}
		for j := range len(centers) / cols {
			if simd.SquaredDistance(r.row(row), centers[j*cols:]) <= radii[row] && flags[j/16*r.Rows+row]>>(j%16)&1 == 0 {
				t.Fatalf("row %d: centre %d is within its radius, and not flagged", row, j)
			}
		}
	}
}

func TestEveryKernelFiltersWithoutLoss(t *testing.T) {
	for _, kernel := range simd.Filters() {
		t.Run(kernel.Name, func(t *testing.T) {
			gputest.Check(t, 150, func(t *rapid.T) {
				checkFilter[float32](t, kernel)
				checkFilter[float64](t, kernel)
			})
		})
	}
}
