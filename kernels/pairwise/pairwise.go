// Package pairwise is ops.Pairwise on the GPU: reductions over the exact keys of every pair of rows.
package pairwise

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

const (
	lanes       = 16  // kLanes of panels.cuh
	tileThreads = 256 // kThreads of tile.cuh
)

// Run calls algorithm with a copy of a matrix's rows, in the order listed, or in their own if that is nil.
// The copy must fit on the device. When memory runs out it starts again, with the input streamed and less scratch.
func Run(s *gpu.Session, t *matrix.Storage, metric ops.Metric, order []int32, algorithm func(ops.Pairwise) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		p, err := pack(src, metric, order)
		if err != nil {
			return err
		}
		return algorithm(p)
	})
}

type packed struct {
	s         *gpu.Session
	panels    panelsParam
	count     int // of panels
	term      int
	scale     float64
	bandTiles int // the most blocks in a launch
}

func pack(src *input.Source, metric ops.Metric, order []int32) (*packed, error) {
	s := src.Session
	p := &packed{s: s, count: parallel.CeilDiv(src.Rows, ops.PanelRows), term: termSquared, scale: 1}
	p.panels = panelsParam{Rows: src.Rows, Cols: src.Cols, Steps: parallel.RoundUp(src.Cols, lanes)}
	switch metric {
	case ops.Manhattan:
		p.term = termAbsolute
	case ops.InnerProduct:
		p.term = termProduct
	case ops.Cosine:
		p.panels.InverseNorms = s.Zeroed(8 * p.count * ops.PanelRows)
	}
	// A launch fills the device many times over, but is short enough for prompt cancelling. Its scratch memory
	// shrinks with the input's blocks.
	p.bandTiles = min(max(int(1<<23*min(src.Session.Device().Speed().Float64, 1))/p.panels.Steps, 1<<10), 1<<15, p.count*p.count)
	p.bandTiles = max(p.bandTiles*src.BlockRows/src.Rows, p.count)

	values := p.count * ops.PanelRows * p.panels.Steps
	p.panels.Values = s.Zeroed(8 * values)
	args := packPanelsArgs{Panels: p.panels, Greatest: s.Zeroed(8)}
	if order != nil {
		places := make([]int32, len(order))
		for place, row := range order {
			places[row] = int32(place)
		}
		args.Places = gpu.Put(s, places)
	}
	_ = src.Pass(src.PassRows(0), func(b input.Block) {
		args.Block, args.First = b.Param(), b.First
		launchPackPanels(s, launch.GridStride(s, launch.QuadThreads*b.Rows), args)
	})
	var greatest [1]float64
	if err := gpu.Get(s, greatest[:], args.Greatest); err != nil {
		return nil, err
	}
	if !valid.Usable(greatest[0]) {
		return nil, src.NonFiniteError()
	}
	if scale := ops.Magnifier(greatest[0]); scale != 1 && metric != ops.Cosine {
		p.scale = scale
		launchScalePanels(s, launch.GridStride(s, values), scalePanelsArgs{Values: p.panels.Values, Count: values, Scale: scale})
	}
	return p, s.Err()
}

// eachBand covers the upper triangle of tiles with bands of panels, in order, and waits for what visit launches for each.
func (p *packed) eachBand(report func(done, total int), visit func(bandParam, cuda.Grid)) {
	tilesFrom := func(panel int) int { return (p.count - panel) * (p.count - panel + 1) / 2 }
	for first := 0; first < p.count; {
		left := p.count - first
		band := bandParam{First: first, Count: min(p.bandTiles/left, left)}
		visit(band, cuda.Grid{Blocks: band.Count * left, Threads: tileThreads})
		if p.s.Wait() != nil {
			return
		}
		first += band.Count
		report(tilesFrom(0)-tilesFrom(first), tilesFrom(0))
	}
}

func (p *packed) MeanDistances(starts []int32, report func(done, total int)) (own, nearest []float64, err error) {
	s, rows := p.s, p.panels.Rows
	own, nearest = hostmemory.Make[float64](rows), slices.Repeat([]float64{math.Inf(1)}, rows)
	m := meansParam{
		Starts: gpu.Put(s, starts), Firsts: gpu.Put(s, ops.FirstClusters(starts)), Own: s.Alloc(8 * rows), Nearest: gpu.Put(s, nearest),
		Carried: s.Zeroed(8 * rows), Edges: s.Alloc(p.bandTiles * 2 * ops.PanelRows * 16),
	}
	defer s.Free(m.Starts, m.Firsts, m.Own, m.Nearest, m.Carried, m.Edges)
	sumTiles := launchSumTilesSquared
	if p.term == termAbsolute {
		sumTiles = launchSumTilesAbsolute
	}
	p.eachBand(report, func(band bandParam, grid cuda.Grid) {
		sumTiles(s, grid, sumTilesArgs{Panels: p.panels, Band: band, Means: m})
		launchCarrySums(s, cuda.Grid{Blocks: p.count - band.First, Threads: ops.PanelRows}, carrySumsArgs{Rows: rows, Band: band, Means: m})
	})
	_ = gpu.Get(s, own, m.Own)
	return own, nearest, gpu.Get(s, nearest, m.Nearest)
}

func (p *packed) Keys(listed []int32, k int) ([]float64, error) {
	s, keys := p.s, parallel.MakeAhead[float64](len(listed))
	args := listedKeysArgs{Panels: p.panels, Term: p.term, Listed: gpu.Put(s, listed), K: k, Keys: s.Alloc(8 * len(listed))}
	defer s.Free(args.Listed, args.Keys)
	launchListedKeys(s, launch.GridStride(s, len(listed)), args)
	return keys(), gpu.Get(s, keys(), args.Keys)
}

func (p *packed) Histograms(bounds []float64, k int, report func(done, total int)) ([]int32, error) {
	s, counts := p.s, parallel.MakeAhead[int32](len(bounds))
	h := histogramsParam{Bounds: gpu.Put(s, bounds), Counts: s.Zeroed(4 * len(bounds)), K: k}
	defer s.Free(h.Bounds, h.Counts)
	countTiles := launchCountTilesSquared
	switch p.term {
	case termAbsolute:
		countTiles = launchCountTilesAbsolute
	case termProduct:
		countTiles = launchCountTilesProduct
	}
	p.eachBand(report, func(band bandParam, grid cuda.Grid) {
		countTiles(s, grid, countTilesArgs{Panels: p.panels, Band: band, Histograms: h})
	})
	return counts(), gpu.Get(s, counts(), h.Counts)
}
