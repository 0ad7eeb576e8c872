package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/histogram"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// arrays is a set of a page's arrays, which lie in this order.
type arrays int

const (
	bins arrays = 1 << iota
	nodes
	targets
	weights
	scores
	gradients
	arrayCount = iota

	everyOutput = -1
)

const (
	entryBytes = 16 // of a row in a list
	// maxPageRows keeps a row's number in its page, and any count of rows, within 32 bits.
	maxPageRows = 1 << 30
)

// pages is the state of every row. One page holds it all if the device has room. Otherwise there is a page for each of the
// source's blocks, and those that do not fit wait on the host, from where each pass brings only the arrays that it needs.
type pages struct {
	s       *gpu.Session
	src     *input.Source
	rows    int // of every page but the last
	outputs int
	starts  [arrayCount + 1]int // of each array in a page, in bytes for each row; the last is the total
	list    []page
	staging cuda.Ptr // holds a page from the host while a pass works on it
}

type page struct {
	device cuda.Ptr
	host   []byte // if device is zero
}

// newPages takes the memory for the pages, and for the lists of one page's rows.
func newPages(src *input.Source, p *ops.BoostingProblem) (_ *pages, entries cuda.Ptr) {
	s := src.Session
	ps := &pages{s: s, src: src, rows: min(parallel.RoundUp(src.Rows, input.RowMultiple), maxPageRows), outputs: len(p.Base)}
	for i, bytes := range [arrayCount]int{histogram.Strips(len(p.Features)) * histogram.StripFeatures, 4, 4, 4 * min(len(p.Weights), 1), 4 * ps.outputs, 8 * ps.outputs} {
		ps.starts[i+1] = ps.starts[i] + bytes
	}
	// An eighth is left for the small arrays of each round.
	allFit := src.IsWhole() || s.HasRoom((ps.starts[arrayCount]*src.Rows+entryBytes*ps.rows)/8*9)
	if !allFit {
		ps.rows = min(ps.rows, src.BlockRows)
	}
	ps.list, entries = make([]page, parallel.CeilDiv(src.Rows, ps.rows)), s.Alloc(entryBytes*ps.rows)
	if allFit {
		for i := range ps.list {
			ps.list[i].device = s.Alloc(ps.bytes())
		}
	} else {
		ps.keepWhatFits()
	}
	return ps, entries
}

func (ps *pages) bytes() int { return ps.rows * ps.starts[arrayCount] }

func (ps *pages) keepWhatFits() {
	s, kept := ps.s, 0
	s.Streaming()
	for ps.staging = s.Alloc(ps.bytes()); kept < len(ps.list); kept++ {
		if ps.list[kept].device = s.AllocSpare(ps.bytes()); ps.list[kept].device == 0 {
			break
		}
	}
	for i := kept - parallel.CeilDiv(kept, 8); i < len(ps.list) && s.Err() == nil; i++ {
		s.Free(ps.list[i].device)
		ps.list[i] = page{host: make([]byte, ps.bytes())}
	}
}

// param returns page i, from an output on.
func (ps *pages) param(i, output int) pageParam {
	first := ps.list[i].device
	if first == 0 {
		first = ps.staging
	}
	var at [arrayCount]cuda.Ptr
	for a := range at {
		if start, end := ps.span(a, output); start < end {
			at[a] = first.Add(start)
		}
	}
	return pageParam{
		Binned: histogram.BinnedRowsParam{Bins: at[0], StripRows: ps.rows}, Rows: min(ps.rows, ps.src.Rows-i*ps.rows),
		Nodes: at[1], Targets: at[2], Weights: at[3], Scores: at[4], Gradients: at[5],
	}
}

// span returns the bytes of a page that hold an array, or its part for one output.
func (ps *pages) span(array, output int) (start, end int) {
	start, end = ps.starts[array]*ps.rows, ps.starts[array+1]*ps.rows
	if output == everyOutput || 1<<array&(scores|gradients) == 0 {
		return start, end
	}
	each := (end - start) / ps.outputs
	return start + output*each, start + (output+1)*each
}

// transfer copies some arrays of a page that is on the host to the staging buffer, or back.
func (ps *pages) transfer(i, output int, which arrays, back bool) {
	for a := 0; a < arrayCount && ps.list[i].host != nil; a++ {
		switch start, end := ps.span(a, output); {
		case which>>a&1 == 0 || start == end:
		case back:
			_ = gpu.Get(ps.s, ps.list[i].host[start:end], ps.staging.Add(start))
		default:
			ps.s.Upload(ps.staging.Add(start), gpu.Dense(ps.list[i].host[start:end]))
		}
	}
}

// eachOf visits the pages, for work on one output that reads and writes those arrays.
func (ps *pages) eachOf(output int, reads, writes arrays, visit func(pageParam)) {
	for i := 0; i < len(ps.list) && ps.s.Err() == nil; i++ {
		ps.transfer(i, output, reads, false)
		visit(ps.param(i, output))
		ps.transfer(i, output, writes, true)
	}
}

// each is eachOf for all the outputs.
func (ps *pages) each(reads, writes arrays, visit func(pageParam)) {
	ps.eachOf(everyOutput, reads, writes, visit)
}

// fill bins the source's rows into the pages and uploads their targets and weights. start sets the other arrays.
func (ps *pages) fill(binner *histogram.Binner, p *ops.BoostingProblem, start func(pageParam)) {
	_ = ps.src.Pass(ps.src.PassRows(0), func(b input.Block) {
		for b.Rows > 0 {
			i, offset := b.First/ps.rows, b.First%ps.rows
			page := ps.param(i, everyOutput)
			part := b.Slice(0, min(b.Rows, page.Rows-offset))
			binner.Bin(part, page.Binned.From(offset))
			if b = b.Slice(part.Rows, b.Rows-part.Rows); offset+part.Rows == page.Rows {
				ps.transfer(i, everyOutput, bins, true)
			}
		}
	})
	for i := 0; i < len(ps.list) && ps.s.Err() == nil; i++ {
		page := ps.param(i, everyOutput)
		ps.s.Upload(page.Targets, gpu.Dense(p.Targets[i*ps.rows:][:page.Rows]))
		if p.Weights != nil {
			ps.s.Upload(page.Weights, gpu.Dense(p.Weights[i*ps.rows:][:page.Rows]))
		}
		start(page)
		ps.transfer(i, everyOutput, nodes|targets|weights|scores, true)
	}
}
