package smo

import (
	"sync"

	"github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// targets is the rows of some residuals, packed in tiles that the workers share.
type targets struct {
	rows     []int32
	tileRows int
	tiles    []*kernelsum.Packed
}

const mostTileRows = 512

func (o *operation) pack(rows []int32) (*targets, error) {
	t, workers := &targets{rows: rows, tileRows: mostTileRows}, o.workers()
	if workers > 1 {
		t.tileRows = min(parallel.RoundUp(parallel.CeilDiv(len(rows), 4*workers), ops.KernelTile), mostTileRows)
	}
	t.tiles = make([]*kernelsum.Packed, parallel.CeilDiv(len(rows), t.tileRows))
	return t, parallel.Blocks(o.ctx, workers, len(rows), t.tileRows, func(_, start, end int) {
		t.tiles[start/t.tileRows], _ = kernelsum.Pack(o.ctx, o.plan, o.rows, rows[start:end]) // Blocks reports the end of the context
	})
}

// change is how far one row's coefficient has moved.
type change struct {
	row    int32
	by     float64
	values []float64 // where the cache keeps its kernel values with the targets, or nil
	known  bool      // whether they are there already
}

// tileScratch is the kernel values of a run of changes with a tile of targets, and their sums.
type tileScratch struct {
	values          [ops.KernelTile][mostTileRows + 8]float64 // padded, as a block is
	sums            [mostTileRows]float64
	sources, wanted [ops.KernelTile][]float64
	rows            [ops.KernelTile]int32
}

var tileScratches = sync.Pool{New: func() any { return new(tileScratch) }}

// subtract is an ops.ResidualUpdate. It fills the cache's new rows on the way.
func (o *operation) subtract(residual []float64, t *targets, changes []change) error {
	return parallel.Blocks(o.ctx, o.workers(), len(residual), t.tileRows, func(_, start, end int) {
		s := tileScratches.Get().(*tileScratch)
		defer tileScratches.Put(s)
		defer clear(s.sources[:]) // or the pool would keep the cache alive
		defer clear(s.wanted[:])
		for first := 0; first < len(changes); first += ops.KernelTile {
			run, missing := changes[first:min(first+ops.KernelTile, len(changes))], 0
			for i, c := range run {
				if s.sources[i] = s.values[i][:]; c.values != nil {
					s.sources[i] = c.values[start:end]
				}
				if !c.known {
					s.wanted[missing], s.rows[missing] = s.sources[i], c.row
					missing++
				}
			}
			if missing > 0 && t.tiles[start/t.tileRows].Values(o.ctx, 1, s.wanted[:missing], o.rows, s.rows[:missing]) != nil {
				return
			}
			sums := s.sums[:end-start]
			clear(sums)
			for i, c := range run {
				simd.AddScaled(sums, c.by, s.sources[i])
			}
			simd.AddScaled(residual[start:end], -1, sums)
		}
	})
}

// update needs no cache, and passes over its rows only once. So it packs the changes, which are usually fewer, with each run as a group.
func (o *operation) update(u ops.ResidualUpdate) error {
	changed, err := kernelsum.Pack(o.ctx, o.plan, o.rows, u.Changed)
	if err != nil {
		return err
	}
	w := ops.KernelWeights{Values: u.Changes, Outputs: 1, Starts: []int{0}}
	for first := 0; first < len(u.Changed); first += ops.KernelTile {
		w.Starts = append(w.Starts, min(first+ops.KernelTile, len(u.Changed)))
	}
	return parallel.Blocks(o.ctx, o.workers(), len(u.Rows), 192, func(_, start, end int) {
		sums := make([]float64, (end-start)*w.Groups())
		_ = changed.Sum(o.ctx, 1, sums, o.rows, u.Rows[start:end], w) // Blocks reports the end of the context
		for row := start; row < end; row++ {
			for _, sum := range sums[(row-start)*w.Groups():][:w.Groups()] {
				u.Residual[row] -= sum
			}
		}
	})
}
