package manifold

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Every start spans a cube of this side, with enough jitter to part points that coincide.
const cubeSide, jitter = 10, 1e-4

var wholeCube = cell{size: [2]float32{1, 1}}

// startWithoutGraph returns nil for the spectral start.
func (p *problem) startWithoutGraph(ctx context.Context, method string) (start []float32, err error) {
	switch p.Init {
	case Spectral:
		return nil, nil
	case Random:
		start = make([]float32, p.n*p.NComponents)
	case PCA:
		start, err = p.principalComponents(ctx, method)
	default:
		start = slices.Clone(p.start)
	}
	if err != nil {
		return nil, err
	}
	return start, p.stretch(ctx, start, partition{runs: []int{0, 1}}, []cell{wholeCube})
}

// spectralStart lays out each component of the graph by itself, in a cell of its own.
func (p *problem) spectralStart(ctx context.Context, m ops.UMAP, graph ops.Graph) ([]float32, error) {
	roots, err := graph.Components()
	if err != nil {
		return nil, err
	}
	count := min(p.NComponents, maxVectors, p.n-1)
	width := subspaceWidth(count)
	parts := newPartition(roots, p.n, min(1024, (1<<20)/(width*width)))
	var start []float32
	if len(parts.runs) == 1 {
		start = make([]float32, p.n*p.NComponents)
	} else if start, err = p.eigenvectors(ctx, graph, parts, count); err != nil {
		return nil, err
	}
	sites, err := p.sites(ctx, m, parts)
	if err != nil {
		return nil, err
	}
	cells, components := make([]cell, len(sites)), make([]int, len(sites))
	for c := range components {
		components[c] = c
	}
	parts.tile(cells, components, sites, wholeCube, p.NComponents)
	return start, p.stretch(ctx, start, parts, cells)
}

// sites says roughly where components lie among one another: the greatest by classical scaling of a
// few rows' means, and the rest at random.
func (p *problem) sites(ctx context.Context, m ops.UMAP, parts partition) ([][2]float32, error) {
	const mostMeasured, sampled = 64, 8
	sites := make([][2]float32, len(parts.sizes))
	for c := range sites {
		sites[c] = [2]float32{ops.Noise(p.seed(seedCells), 2*c) / 4, ops.Noise(p.seed(seedCells), 2*c+1) / 4}
	}
	measured := min(len(sites), mostMeasured, (1<<22)/(sampled*p.cols))
	if measured < 3 {
		return sites, nil
	}
	var chosen []int
	for c, first := 0, 0; c < measured; c, first = c+1, first+parts.sizes[c] {
		for i := range sampled {
			chosen = append(chosen, int(parts.Members[first+parts.sizes[c]/sampled*i+parts.sizes[c]%sampled*i/sampled]))
		}
	}
	values, err := m.Gather(chosen)
	if err != nil {
		return nil, err
	}
	means, centre := mat.NewDense(measured, p.cols, nil), make([]float64, p.cols)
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
		sites[c] = [2]float32{float32(axes[c]), float32(axes[measured+c])}
	}
	return sites, nil
}

// stretch makes each component's positions span its cell. Where they have no extent, they scatter over it.
func (p *problem) stretch(ctx context.Context, positions []float32, parts partition, cells []cell) error {
	dims, groups := p.NComponents, len(parts.runs)-1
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
			c := parts.componentOf(v)
			for d := range dims {
				i, at := v*dims+d, c*dims+d
				var share float32
				if c < groups && low[at] < high[at] {
					share = (positions[i] - low[at]) / (high[at] - low[at])
				} else {
					share = (ops.Noise(scatterKey, i) + 1) / 2
				}
				from, size := (1-cells[c].size[1])/2, cells[c].size[1]
				if d < 2 {
					from, size = cells[c].low[d], cells[c].size[d]
				}
				positions[i] = cubeSide*(from+size*(fill*share+(1-fill)/2)) + jitter*ops.Noise(jitterKey, i)
			}
		}
	})
}

// extents returns the least and greatest coordinates of each group.
func extents(ctx context.Context, positions []float32, dims int, parts partition) (low, high []float32, err error) {
	n, size := len(positions)/dims, (len(parts.runs)-1)*dims
	block := max(parallel.CeilDiv(n, 16), 1<<14)
	blocks := parallel.CeilDiv(n, block)
	lows, highs := make([][]float32, blocks), make([][]float32, blocks)
	err = parallel.Blocks(ctx, parallel.Workers(), n, block, func(_, start, end int) {
		low, high := slices.Repeat([]float32{math.MaxFloat32}, size), slices.Repeat([]float32{-math.MaxFloat32}, size)
		for v := start; v < end; v++ {
			for d, at := 0, parts.componentOf(v)*dims; d < dims && at < size; d, at = d+1, at+1 {
				if value := positions[v*dims+d]; value < low[at] || value > high[at] {
					low[at], high[at] = min(low[at], value), max(high[at], value)
				}
			}
		}
		lows[start/block], highs[start/block] = low, high
	})
	if err != nil {
		return nil, nil, err
	}
	low, high = lows[0], highs[0]
	for b := range blocks {
		for at := range size {
			low[at], high[at] = min(low[at], lows[b][at]), max(high[at], highs[b][at])
		}
	}
	return low, high, nil
}
