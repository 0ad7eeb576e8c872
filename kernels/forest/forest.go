// Package forest is ops.Forest on the GPU.
//
// A batch of trees grows a level at a time, and the host reads only how many nodes each level has. A node is a range of its tree's list
// of rows, in any order, since sums are integers. Its size decides who searches it.
//
//	small   up to 32 rows   a warp, which grows its whole subtree without histograms (subtrees.cu)
//	medium                  a block, which sums histograms in shared memory (nodes.cu)
//	large                   a block, after one for each piece has added to histograms in global memory (pieces.cu)
//
// Nodes are numbered as they come. The host's cores put each tree in order while the next batch grows.
package forest

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/histogram"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/table"
)

// Run calls algorithm with a matrix's rows on the session's device. When memory runs out it calls it again from the start, with the
// rows streamed. Their bins must fit, beside one tree.
func Run(s *gpu.Session, t *matrix.Storage, algorithm func(ops.Forest) error) error {
	open := func(src *input.Source) *forest { return &forest{s: s, src: src} }
	return table.RunBeside(s, t, open, func(f *forest, x ops.Table) error {
		f.Table = x
		return algorithm(f)
	})
}

type forest struct {
	ops.Table
	s        *gpu.Session
	src      *input.Source
	binned   histogram.BinnedRowsParam
	features int
	byRow    []uint8 // once Bins has been asked for them
}

func (f *forest) Bin(features []ops.Binned, firstRow int) error {
	s, src := f.s, f.src
	s.Free(f.binned.Bins)
	f.features, f.byRow = len(features), nil
	f.binned = histogram.BinnedRowsParam{Bins: s.Alloc(histogram.Strips(f.features) * f.stripBytes()), StripRows: src.Rows}
	binner := histogram.NewBinner(src, features, firstRow)
	_ = src.Pass(src.PassRows(0), func(b input.Block) { binner.Bin(b, f.binned.From(b.First)) }) // a failure sticks
	return binner.Close()
}

func (f *forest) stripBytes() int { return f.src.Rows * histogram.StripFeatures }

func (f *forest) Bins() ([]uint8, error) {
	const width = histogram.StripFeatures
	if f.byRow != nil {
		return f.byRow, nil
	}
	byRow, strip := hugepage.Make[uint8](f.src.Rows*f.features), hugepage.Make[uint8](f.stripBytes())
	for first := 0; first < f.features; first += width {
		if err := gpu.Get(f.s, strip, f.binned.Bins.Add(first/width*len(strip))); err != nil {
			return nil, err
		}
		err := parallel.Each(f.s.Context(), f.src.Rows, func(row int) { copy(byRow[row*f.features:][first:f.features], strip[row*width:][:width]) })
		if err != nil {
			return nil, err
		}
	}
	f.byRow = byRow
	return byRow, nil
}

func (f *forest) Grow(p *ops.ForestProblem, first, count int, report func(trees int)) ([]ops.ForestTree, error) {
	if count == 0 {
		return nil, f.s.Err()
	}
	plan, err := newPlan(f.s, p)
	if err != nil {
		return nil, err
	}
	defer plan.free()
	plan.forest.Bins, plan.forest.RowStride, plan.forest.StripStride = f.binned.Bins, histogram.StripFeatures, f.stripBytes()
	if p.Bins != nil {
		plan.forest.Bins, plan.forest.RowStride, plan.forest.StripStride = put(plan, p.Bins), len(p.Features), histogram.StripFeatures
	}
	b := newBatch(plan, count)
	defer f.s.Free(b.storage)

	trees, finisher := make([]ops.ForestTree, count), newFinisher(f.s, p, report)
	defer finisher.running.Wait()
	for done := 0; done < count; done += b.trees {
		some := trees[done:min(done+b.trees, count)]
		if err := b.grow(first+done, len(some)); err != nil {
			return nil, err
		}
		if err := finisher.start(b, some); err != nil {
			return nil, err
		}
	}
	if err := finisher.wait(); err != nil {
		return nil, err
	}
	return trees, nil
}
