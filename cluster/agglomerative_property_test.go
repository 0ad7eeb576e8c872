package cluster_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

func requireSameTree(t rapid.TB, want, got *cluster.AgglomerativeClusteringModel) {
	t.Helper()
	approx.Slices(t, want.Distances(), got.Distances(), approx.Tolerance{})
	require.Equal(t, want.Children(), got.Children())
}

// requireGreedy replays the merges on a matrix of distances with the Lance-Williams formulas. Each must be at its stated
// distance, with no cluster nearer to either side. Since the distances increase, that is the definition, however ties fall.
func requireGreedy(t rapid.TB, rows [][]float64, model *cluster.AgglomerativeClusteringModel) {
	t.Helper()
	const rounding = 1e-11
	n, settings, heights := len(rows), model.Settings(), model.Distances()
	norm := map[data.Metric]float64{data.Euclidean: 2, data.Manhattan: 1}[settings.Metric]
	d, sizes, slots := make([][]float64, n), make([]float64, n), make([]int, n)
	for i := range rows {
		d[i], sizes[i], slots[i] = make([]float64, n), 1, i
		for j := range rows {
			d[i][j] = floats.Distance(rows[i], rows[j], norm)
		}
	}
	require.True(t, slices.IsSorted(heights))
	require.Len(t, heights, n-1)
	for i, pair := range model.Children() {
		a, b := slots[pair[0]], slots[pair[1]]
		between, m, o := d[a][b], sizes[a], sizes[b]
		approx.Equal(t, between, heights[i], approx.Tolerance{Rel: rounding}, "merge %d", i)
		sizes[a], sizes[b], slots = m+o, 0, append(slots, a)
		for k, size := range sizes {
			x, y := d[a][k], d[b][k]
			if size == 0 || k == a {
				continue
			}
			if !(min(x, y) >= between*(1-rounding)) {
				t.Fatalf("merge %d is at %v, and another cluster is at %v", i, between, min(x, y))
			}
			switch settings.Linkage {
			case cluster.WardLinkage:
				d[a][k] = math.Sqrt(((m+size)*x*x + (o+size)*y*y - size*between*between) / (m + o + size))
			case cluster.SingleLinkage:
				d[a][k] = min(x, y)
			case cluster.AverageLinkage:
				d[a][k] = (m*x + o*y) / (m + o)
			case cluster.CompleteLinkage:
				d[a][k] = max(x, y)
			}
			d[k][a] = d[a][k]
		}
	}
}

func TestSmallHostileRowsMergeGreedilyOnBothBackEnds(t *testing.T) {
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	gputest.Check(t, 25, func(t *rapid.T) {
		rows := testrows.Hostile(t, 40)
		rows = append(rows, rows[0])
		if rapid.Bool().Draw(t, "narrow") { // or else Ward's linkage would seldom search
			for i, row := range rows {
				rows[i] = row[:min(len(row), max(1, len(rows)/5))]
			}
		}
		settings := cluster.AgglomerativeClustering{Linkage: rapid.SampledFrom(linkages).Draw(t, "linkage")}
		if settings.Linkage != cluster.WardLinkage && rapid.Bool().Draw(t, "Manhattan") {
			settings.Metric = data.Manhattan
		}
		x := reference.InPrecision(t, rows, false)
		model := agglomerate(cpu, t, settings, x)
		requireGreedy(t, rows, model)
		requireSameTree(t, model, agglomerate(gpu, t, settings, x))
	})
}

func tabulate(n, cols int, value func(row, col int) float64) [][]float64 {
	rows := make([][]float64, n)
	for row := range rows {
		for col := range cols {
			rows[row] = append(rows[row], value(row, col))
		}
	}
	return rows
}

// orthogonal makes five copies of a diagonal matrix, which are too many rows for Ward's linkage to keep their distances.
func orthogonal(length func(row int) float64) func(n int) [][]float64 {
	return func(n int) [][]float64 {
		side := min(5*int(math.Sqrt(float64(n))), 1000)
		rows := tabulate(side, side, func(_, _ int) float64 { return 0 })
		for i := range rows {
			rows[i][i] = length(i)
		}
		return slices.Repeat(rows, 5)
	}
}

type rowKind struct {
	name string
	rows func(n int) [][]float64
}

// awkwardKinds give few reciprocal pairs, many ties, or a weak filter.
var awkwardKinds = func() []rowKind {
	kinds := []rowKind{
		{"normal", func(n int) [][]float64 { return blobs(1, n, 32, 1) }},
		{"wide", func(n int) [][]float64 {
			return blobs(4, 4*int(math.Sqrt(float64(n))), 2*int(math.Sqrt(float64(n))), 3)
		}},
		{"a plane", func(n int) [][]float64 { return blobs(2, n, 2, 5) }},
		{"growing gaps", func(n int) [][]float64 {
			return tabulate(n, 1, func(row, _ int) float64 { return float64(row) * float64(row) })
		}},
		{"a grid", func(n int) [][]float64 {
			side := int(math.Sqrt(float64(n)))
			return tabulate(n, 2, func(row, col int) float64 { return 0.1 * float64([]int{row / side, row % side}[col]) })
		}},
		{"all equal", func(n int) [][]float64 { return tabulate(n, 3, func(_, _ int) float64 { return 7 }) }},
		{"near copies", func(n int) [][]float64 {
			noise := blobs(3, n, 8, 1)
			return tabulate(n, 8, func(row, col int) float64 { return float64(row%3*col) + 1e-12*noise[row][col] })
		}},
		{"a simplex", orthogonal(func(int) float64 { return 0.3 })},
		{"a hub", orthogonal(func(row int) float64 { return float64(min(row, 1)) })},
		{"growing lengths", orthogonal(func(row int) float64 { return float64(1000 + row) })},
	}
	for _, trait := range testrows.Traits {
		kinds = append(kinds, rowKind{trait.Name, func(n int) [][]float64 { return trait.Rows(n, 32) }})
	}
	return kinds
}()

func TestAwkwardRowsMergeGreedilyOnAnyNumberOfCores(t *testing.T) {
	gputest.RequireThorough(t)
	ctx := gputest.CPU(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, kind := range awkwardKinds {
		rows := kind.rows(300)
		for _, linkage := range linkages {
			t.Run(kind.name+"/"+string(linkage), func(t *testing.T) {
				settings, x := cluster.AgglomerativeClustering{Linkage: linkage}, reference.InPrecision(t, rows, false)
				runtime.GOMAXPROCS(1)
				model := agglomerate(ctx, t, settings, x)
				requireGreedy(t, rows, model)
				runtime.GOMAXPROCS(3)
				requireSameTree(t, model, agglomerate(ctx, t, settings, x))
			})
		}
	}
}

func TestAwkwardRowsGiveTheSameTreeOnBothBackEnds(t *testing.T) {
	n := 140
	if gputest.Large(t) {
		n = 2000
	}
	for _, kind := range gputest.QuickCases(3, awkwardKinds...) {
		rows := kind.rows(n)
		for _, linkage := range linkages {
			t.Run(kind.name+"/"+string(linkage), func(t *testing.T) {
				settings, x := cluster.AgglomerativeClustering{Linkage: linkage}, reference.InPrecision(t, rows, false)
				requireSameTree(t, agglomerate(gputest.CPU(t), t, settings, x), agglomerate(gputest.GPU(t), t, settings, x))
			})
		}
	}
}
