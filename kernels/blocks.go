package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// block is consecutive rows of the input, in device memory.
type block struct {
	matrix.Shape
	first  int
	values cuda.Ptr
}

func (b block) fields() fields { return fields{b.values, b.Rows, b.Cols, flag(b.Float32)} }

// slice returns count of the block's rows, after skipping some.
func (b block) slice(skip, count int) block {
	b.first, b.values, b.Rows = b.first+skip, b.values.Add(skip*b.RowBytes()), count
	return b
}

// source brings the input to the kernels, a block at a time. It is the one place where data larger
// than the device is streamed: whatever is summed over its blocks works at any size.
type source struct {
	matrix.Shape
	s    *gpu.Session
	host *matrix.Host // nil if the input lives on the device

	values    cuda.Ptr // all the rows, if they are on the device at once
	blockRows int
	relays    [3]cuda.Ptr // one being read, one being filled, and one for slack
	kept      []cuda.Ptr  // the leading blocks, for as long as there is room
	passes    int
}

// newSource prepares blocks of this many rows. If that is all of them, the first pass uploads them for good.
func newSource(s *gpu.Session, t *matrix.Storage, blockRows int) *source {
	src := &source{Shape: t.Shape(), s: s, blockRows: blockRows}
	if t.Device() != nil {
		src.values = t.Values()
		return src
	}
	src.host = new(t.OnHost())
	if src.whole() {
		src.values = s.Alloc(src.Bytes())
		return src
	}
	for i := range src.relays {
		src.relays[i] = s.Alloc(blockRows * src.RowBytes())
	}
	s.Streaming()
	return src
}

func (src *source) whole() bool { return src.blockRows >= src.Rows }

// all returns the rows of a source that holds them all.
func (src *source) all() block { return block{src.Shape, 0, src.values} }

// maxScratchBytes bounds what a pass keeps for each row of a block.
const maxScratchBytes = 256 << 20

// step returns the rows for each block of the next pass, which needs this much scratch memory for each.
func (src *source) step(scratchPerRow int) int {
	if !src.whole() {
		return src.blockRows
	}
	step := maxScratchBytes / max(scratchPerRow, 1)
	if src.host != nil && src.passes == 0 {
		// Work on all but the last part is hidden behind the upload.
		step = min(step, max(src.Rows/16, (16<<20)/src.RowBytes()))
	}
	return min(parallel.RoundUp(max(step, 1), tileVectors), src.Rows)
}

// pass visits every row once, in blocks of step rows, with uploads running ahead of the kernels.
// Only a whole source may take another step than its blockRows. Scratch memory is best allocated
// beforehand, when kept blocks can still make room for it.
func (src *source) pass(step int, visit func(block)) error {
	if err := src.s.Err(); err != nil {
		return err
	}
	blocks := make([]block, parallel.CeilDiv(src.Rows, step))
	parts := make([]gpu.Part, len(blocks))
	filled := len(src.kept)
	src.keepWhatFits(len(blocks))
	for i := range blocks {
		b, upload := block{src.Shape, i * step, 0}, true
		b.Rows = min(step, src.Rows-b.first)
		switch {
		case src.values != 0:
			b.values, upload = src.values.Add(b.first*src.RowBytes()), src.host != nil && src.passes == 0
		case i < len(src.kept):
			b.values, upload = src.kept[i], i >= filled
		default:
			b.values = src.relays[i%len(src.relays)]
		}
		if blocks[i] = b; upload {
			parts[i] = gpu.Part{To: b.values, From: src.host.Source().Slice(b.first, b.Rows)}
		}
	}
	src.passes++
	reclaim := src.s.Reclaim
	src.s.Reclaim = nil
	defer func() { src.s.Reclaim = reclaim }()
	return src.s.Feed(parts, func(i int) { visit(blocks[i]) })
}

// keepWhatFits takes spare memory for blocks, once a second pass shows that they will be read again.
func (src *source) keepWhatFits(blocks int) {
	if src.values != 0 || src.passes != 1 {
		return
	}
	giveBack := func() bool {
		last := len(src.kept) - 1
		if last < 0 {
			return false
		}
		src.s.Free(src.kept[last])
		src.kept = src.kept[:last]
		return true
	}
	src.s.Reclaim = giveBack
	for len(src.kept) < blocks {
		p := src.s.AllocSpare(src.blockRows * src.RowBytes())
		if p == 0 {
			// Other calls, and the driver when it loads a kernel, cannot ask for kept blocks.
			for range parallel.CeilDiv(len(src.kept), 8) {
				giveBack()
			}
			return
		}
		src.kept = append(src.kept, p)
	}
}

// Blocks are at most this large when streamed: enough to fill the device, and to hide each block's
// fixed costs behind its upload.
const maxBlockBytes = 64 << 20

// shrinking calls work with ever fewer rows to a block, starting with all, until they fit in memory.
func shrinking(s *gpu.Session, shape matrix.Shape, work func(blockRows int) error) error {
	for blockRows := shape.Rows; ; {
		err := work(blockRows)
		if err == nil || blockRows <= tileVectors || !s.StartOver() {
			return err
		}
		blockRows = parallel.RoundUp(max(1, min(blockRows/4, shape.Rows/8, maxBlockBytes/shape.RowBytes())), tileVectors)
		logging.Logger().Debug("gpuaccel: starting again with smaller blocks", "block_rows", blockRows, "error", err)
	}
}
