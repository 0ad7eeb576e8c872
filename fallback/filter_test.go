package fallback

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

func checkFilter[T matrix.Float](t *rapid.T, kernel *simd.Filter) {
	drawn := testrows.Hostile(t, 250)
	centers, cols := testrows.Centers(t, drawn, 300), len(drawn[0])
	var values []T
	for _, v := range slices.Concat(drawn...) {
		values = append(values, T(v))
	}
	r, err := open(t.Context(), matrix.HostOf(len(drawn), cols, cols, values), values, kernel)
	if err != nil {
		t.Fatal(err)
	}
	verdicts, radii, flags := make([]verdict, r.Rows), make([]float64, r.Rows), make([]uint16, 8*r.Rows)
	for row := range radii {
		radii[row] = simd.SquaredDistance(r.row(row), centers[row%(len(centers)/cols)*cols:])
	}
	f := r.filterFor(centers)
	if err := f.nearest(everyRow, func(_, row int, v verdict) { verdicts[row] = v }); err != nil {
		t.Fatal(err)
	}
	if err := r.filterFor(centers[:min(len(centers), ops.MaxPool*cols)]).within(radii, flags); err != nil {
		t.Fatal(err)
	}
	for row, v := range verdicts {
		if want := simd.Nearest(r.row(row), centers); v.center != want {
			t.Fatalf("row %d: got centre %d, want %d", row, v.center, want)
		}
		least := math.Sqrt(simd.SquaredDistance(r.row(row), centers[v.center*cols:]))
		for j := range len(centers) / cols {
			squared := simd.SquaredDistance(r.row(row), centers[j*cols:])
			if gap := (math.Sqrt(squared) - least) * f.frame.Scale; j != v.center && !(gap >= float64(v.gap)) {
				t.Fatalf("row %d: centre %d is %v farther than the nearest, and the gap is said to be %v", row, j, gap, v.gap)
			}
			if j < ops.MaxPool && squared <= radii[row] && flags[j/16*r.Rows+row]>>(j%16)&1 == 0 {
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

// A filter that ruled nothing out would still be right, so this counts.
func TestTightClustersFarApartAreProvenAndThenSkipped(t *testing.T) {
	const n, cols, clusters, spacing = 1200, 33, 12, 30
	random, values, centers := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols), make([]float64, clusters*cols)
	for i := range values {
		j := i / cols % clusters
		centers[j*cols+i%cols] = float64(j%2 + spacing*(j/2))
		values[i] = centers[j*cols+i%cols] + random.NormFloat64()
	}
	for _, kernel := range simd.Filters() {
		r, err := open(t.Context(), matrix.HostOf(n, cols, cols, values), values, kernel)
		if err != nil {
			t.Fatal(err)
		}
		p, searched := r.Lloyd(centers, nil).(*partition[float64]), atomic.Int64{}
		for range 2 {
			_, err = p.Step()
			p.Accept()
		}
		if err != nil || p.label(true, func(int, int, int) { searched.Add(1) }) != nil || searched.Load() > n/10 {
			t.Errorf("%s: %d of %d rows were searched in the third step; error %v", kernel.Name, searched.Load(), n, err)
		}
	}
}

// Each column's square rounds to zero, so the two rows tie, however many columns part them.
func TestUnderflowInEveryColumnIsATie(t *testing.T) {
	const cols = maxFilteredCols
	values := slices.Concat(slices.Repeat([]float64{0x1.6p-538}, cols), make([]float64, cols))
	r, err := open(t.Context(), matrix.HostOf(2, cols, cols, values), values, simd.Filters()[0])
	if err != nil {
		t.Fatal(err)
	}
	labels := []int{-1, -1}
	err = r.filterFor(values).nearest(everyRow, func(_, row int, v verdict) { labels[row] = v.center })
	if err != nil || !slices.Equal(labels, []int{0, 0}) {
		t.Errorf("got centres %v with error %v, want the first for both rows", labels, err)
	}
}
