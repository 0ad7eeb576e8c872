package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	panelFeatures = 64   // a task's features, which are one cache line of a row
	blockRows     = 2048 // few enough to stay in the L2 cache while one group of features after another reads them

	// A task's cells must be added to the others', which costs as much as some hundreds of rows.
	minTaskRows, maxTaskRows = 1 << 12, simd.MaxCellRows - maxTileRows
)

// builder is the state of a round's builds. All cells are zero between rounds.
type builder struct {
	scratch  []scratch       // of each worker
	frequent []*frequentBins // of each panel, or nil if it is dense
	tasks    []task
	shared   []panel        // those that have several tasks
	partials [][]simd.Cells // the cells of those tasks
}

// panel is some features of one build.
type panel struct {
	node, first, features int
	histogram, parent     []int64
	firstPartial, parts   int
}

// task is the rows of a panel that are in a range of tiles.
type task struct {
	panel
	firstTile, endTile int
	partial            []simd.Cells // nil if the panel has no other task
}

type scratch struct {
	cells      []simd.Cells
	terms      []simd.Cell
	rows, next []int // of a block, and of the one after it
}

// build sums the round's histograms. to returns where each goes, and any parent's to subtract it from.
func (b *booster) build(r *ops.Round, to func(build int) (histogram, parent []int64)) error {
	b.plan(r, to)
	err := b.team.Blocks(b.ctx, len(b.tasks), 1, func(worker, i, _ int) {
		s, t := &b.scratch[worker], &b.tasks[i]
		if s.cells == nil {
			*s = scratch{b.newCells(), make([]simd.Cell, blockRows), make([]int, blockRows), make([]int, blockRows)}
		}
		if t.partial != nil {
			b.sum(t.partial, s, r, t)
			return
		}
		b.sum(s.cells, s, r, t)
		for f := range t.features {
			b.unpack(&t.panel, f, s.cells, false)
		}
	})
	if err != nil {
		return err
	}
	width := min(panelFeatures, len(b.Features))
	return b.team.Blocks(b.ctx, len(b.shared)*width, 2, func(_, start, end int) {
		for i := start; i < end; i++ {
			p, f := &b.shared[i/width], i%width
			for part := 0; part < p.parts && f < p.features; part++ {
				b.unpack(p, f, b.partials[p.firstPartial+part], part > 0)
			}
		}
	})
}

func (b *booster) newCells() []simd.Cells {
	return make([]simd.Cells, min(panelFeatures, len(b.Features)))
}

// plan lists the tasks. It divides a panel's rows only as far as the cores need.
func (b *booster) plan(r *ops.Round, to func(build int) (histogram, parent []int64)) {
	b.tasks, b.shared = b.tasks[:0], b.shared[:0]
	taskRows, partials := 0, 0
	for _, build := range r.Builds {
		_, rows := b.count(build.Node)
		taskRows += rows * parallel.CeilDiv(len(b.Features), panelFeatures)
	}
	const tasksPerHelper = 3
	taskRows = min(max(taskRows/(1+tasksPerHelper*(b.team.Size()-1)), minTaskRows), maxTaskRows)
	for i, build := range r.Builds {
		p := panel{node: build.Node}
		p.histogram, p.parent = to(i)
		for ; p.first < len(b.Features); p.first += panelFeatures {
			p.features = min(panelFeatures, len(b.Features)-p.first)
			parts := b.divide(p, taskRows)
			if len(parts) == 1 {
				continue
			}
			p.firstPartial, p.parts = partials, len(parts)
			b.shared = append(b.shared, p)
			for j := range parts {
				if partials == len(b.partials) {
					b.partials = append(b.partials, b.newCells())
				}
				parts[j].partial = b.partials[partials]
				partials++
			}
		}
	}
}

// divide adds one or more tasks of about this many rows, and returns them.
func (b *booster) divide(p panel, taskRows int) []task {
	before, first, rows := len(b.tasks), 0, 0
	for i := range b.tiles {
		if t := &b.tiles[i]; t.training && len(t.rowsOf(p.node)) > 0 {
			if rows >= taskRows {
				b.tasks = append(b.tasks, task{panel: p, firstTile: first, endTile: i})
				first, rows = i, 0
			}
			rows += len(t.rowsOf(p.node))
		}
	}
	b.tasks = append(b.tasks, task{panel: p, firstTile: first, endTile: len(b.tiles)})
	return b.tasks[before:]
}
