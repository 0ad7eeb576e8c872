package manifold

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/spectral"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// The initial positions fill a cube of this side, with enough jitter to separate points that coincide.
const cubeSide, jitter = 10, 1e-4

var wholeCube = cell{size: [2]float32{1, 1}}

// startWithoutGraph returns the initial positions, rows x NComponents, or nil if they are to come from the graph.
func (p *problem) startWithoutGraph(ctx context.Context, x *data.Matrix) (start []float32, err error) {
	switch p.Init {
	case Spectral:
		return nil, nil
	case Random:
		start = hostmemory.Make[float32](p.n * p.NComponents)
	case PCA:
		var c components
		c, err = principalComponents(ctx, p.call, x, p.NComponents, math.MaxInt)
		start = c.scores
	default:
		start = slices.Clone(p.start)
	}
	if err != nil {
		return nil, err
	}
	return start, p.rescale(ctx, start, &spectral.Partition{Solved: 1}, []cell{wholeCube})
}

// spectralStart lays out each connected component by its Laplacian eigenvectors, in a cell of its own.
func (p *problem) spectralStart(ctx context.Context, rows ops.Gatherer, graph ops.Graph) ([]float32, error) {
	start, parts, err := spectral.Embed(ctx, graph, p.n, p.NComponents, p.seed(seedSubspace), p.reporter("spectral"))
	if err != nil {
		return nil, err
	}
	centroids, err := p.centroids(ctx, rows, &parts)
	if err != nil {
		return nil, err
	}
	cells, components := make([]cell, len(centroids)), hostmemory.Indices(len(centroids))
	treemap(cells, parts.Sizes, components, centroids, wholeCube, p.NComponents)
	return start, p.rescale(ctx, start, &parts, cells)
}

// centroids places the components in a plane, for treemap: the largest by classical multidimensional scaling of the
// mean of a few rows of each, and the rest at random.
func (p *problem) centroids(ctx context.Context, rows ops.Gatherer, parts *spectral.Partition) ([][2]float32, error) {
	const maxMeasured, sampled = 64, 8
	centroids := make([][2]float32, len(parts.Sizes))
	for c := range centroids {
		centroids[c] = [2]float32{rng.Uniform(p.seed(seedCells), 2*c) / 4, rng.Uniform(p.seed(seedCells), 2*c+1) / 4}
	}
	measured := min(len(centroids), maxMeasured, (1<<22)/(sampled*p.cols))
	if measured < 3 {
		return centroids, nil
	}
	var chosen []int
	for c, first := 0, 0; c < measured; c, first = c+1, first+parts.Sizes[c] {
		for i := range sampled {
			chosen = append(chosen, int(parts.Members[first+parts.Sizes[c]/sampled*i+parts.Sizes[c]%sampled*i/sampled]))
		}
	}
	values, err := rows.Gather(p.numbers.RowsOf(chosen))
	if err != nil {
		return nil, err
	}
	means, centre := mat.NewDense(measured, p.cols, hostmemory.Make[float64](measured*p.cols)), make([]float64, p.cols)
	for i := range chosen {
		row, scale := values[i*p.cols:][:p.cols], 1.0
		if p.metric == ops.Cosine {
			scale = simd.InverseNorm(row)
		}
		floats.AddScaled(means.RawRowView(i/sampled), scale, row)
		floats.AddScaled(centre, scale/float64(measured), row)
	}
	for c := range measured {
		floats.Sub(means.RawRowView(c), centre)
	}
	var products mat.Dense
	products.Mul(means, means.T())
	_, axes, err := linalg.Eigen(ctx, products.RawMatrix().Data, measured, 2)
	if err != nil {
		return nil, err
	}
	for c := range measured {
		centroids[c] = [2]float32{float32(axes[c]), float32(axes[measured+c])}
	}
	return centroids, nil
}

// cell is a rectangle in the first two dimensions of the unit cube.
type cell struct{ low, size [2]float32 }

// treemap divides a cell among components by recursive bisection, in proportion to their sizes. They then lie
// as their centroids do, and do not overlap.
func treemap(cells []cell, sizes, components []int, centroids [][2]float32, whole cell, axes int) {
	if len(components) == 1 {
		cells[components[0]] = whole
		return
	}
	axis, total := 0, 0
	if axes > 1 && whole.size[1] > whole.size[0] {
		axis = 1
	}
	slices.SortFunc(components, func(a, b int) int { return cmp.Or(cmp.Compare(centroids[a][axis], centroids[b][axis]), a-b) })
	for _, c := range components {
		total += sizes[c]
	}
	cut, before := 1, sizes[components[0]]
	for ; cut < len(components)-1 && 2*before+sizes[components[cut]] < total; cut++ {
		before += sizes[components[cut]]
	}
	lower, upper := whole, whole
	lower.size[axis] *= float32(before) / float32(total)
	upper.low[axis], upper.size[axis] = whole.low[axis]+lower.size[axis], whole.size[axis]*(float32(total-before)/float32(total))
	treemap(cells, sizes, components[:cut], centroids, lower, axes)
	treemap(cells, sizes, components[cut:], centroids, upper, axes)
}

// rescale scales each component's positions to fill its cell. Where they have no extent, they are drawn at random in it.
func (p *problem) rescale(ctx context.Context, positions []float32, parts *spectral.Partition, cells []cell) error {
	dims, groups := p.NComponents, parts.Solved
	low, high, err := extents(ctx, positions, dims, parts)
	if err != nil {
		return err
	}
	fill, scatterKey, jitterKey := float32(1), p.seed(seedScatter), p.seed(seedJitter)
	if len(cells) > 1 {
		fill = 0.9
	}
	return parallel.Blocks(ctx, parallel.Workers(), p.n, 1+(1<<15)/dims, func(_, start, end int) {
		for v := start; v < end; v++ {
			c := parts.ComponentOf(v)
			for d := range dims {
				i, at := v*dims+d, c*dims+d
				var fraction float32
				if c < groups && low[at] < high[at] {
					fraction = (positions[i] - low[at]) / (high[at] - low[at])
				} else {
					fraction = (rng.Uniform(scatterKey, i) + 1) / 2
				}
				from, size := (1-cells[c].size[1])/2, cells[c].size[1]
				if d < 2 {
					from, size = cells[c].low[d], cells[c].size[d]
				}
				positions[i] = cubeSide*(from+size*(fill*fraction+(1-fill)/2)) + jitter*rng.Uniform(jitterKey, i)
			}
		}
	})
}

// extents returns the least and greatest coordinates of each solved component, as components x dims.
func extents(ctx context.Context, positions []float32, dims int, parts *spectral.Partition) (low, high []float32, err error) {
	n, size := len(positions)/dims, parts.Solved*dims
	low, high = slices.Repeat([]float32{math.MaxFloat32}, size), slices.Repeat([]float32{-math.MaxFloat32}, size)
	var merging sync.Mutex
	return low, high, parallel.Blocks(ctx, parallel.Workers(), n, max(parallel.CeilDiv(n, 16), 1<<14), func(_, start, end int) {
		ownLow, ownHigh := slices.Repeat([]float32{math.MaxFloat32}, size), slices.Repeat([]float32{-math.MaxFloat32}, size)
		for v := start; v < end; v++ {
			for d, at := 0, parts.ComponentOf(v)*dims; d < dims && at < size; d, at = d+1, at+1 {
				if value := positions[v*dims+d]; value < ownLow[at] || value > ownHigh[at] {
					ownLow[at], ownHigh[at] = min(ownLow[at], value), max(ownHigh[at], value)
				}
			}
		}
		merging.Lock()
		defer merging.Unlock()
		for at := range size {
			low[at], high[at] = min(low[at], ownLow[at]), max(high[at], ownHigh[at])
		}
	})
}
