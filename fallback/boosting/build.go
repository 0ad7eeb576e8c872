package boosting

import (
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

const (
	panelFeatures = 64   // a task's features, which are one cache line of a row
	groupFeatures = 8    // the features of one pass over a block, whose cells fit in the L1 cache
	blockRows     = 2048 // few enough to stay in the L2 cache between those passes

	// A cell is the sum of gradients, and then the sum of Hessians with the count of rows above it, so that a row
	// is one 16-byte addition. A task has too few rows for either to overflow.
	countShift  = 44
	maxTaskRows = 1<<(countShift-ops.GradientBits) - 1 - maxTileRows
)

type cell = [2]int64

// builder is the state of a round's builds.
type builder struct {
	scratch []*scratch // of each worker
	panels  []panel
	tasks   []task
}

// panel is some features of one build.
type panel struct {
	node, first, features int
	histogram, parent     []int64
	mutex                 sync.Mutex
	started               bool // and so histogram has this round's sums
}

// task is the rows of a panel that are in a range of tiles.
type task struct{ panel, firstTile, endTile int }

type scratch struct {
	cells [panelFeatures][ops.HistogramBins]cell // all zero between tasks
	terms [blockRows]cell
	rows  [blockRows]int
}

// build sums the round's histograms. to returns where each goes, and any parent's to subtract it from.
func (b *booster) build(r *ops.Round, to func(build int) (histogram, parent []int64)) error {
	b.panels, b.tasks = b.panels[:0], b.tasks[:0]
	total := 0
	for _, build := range r.Builds {
		_, rows := b.count(build.Node)
		total += rows
	}
	// Every task ends by adding its cells to the histogram, so a node is divided only as far as the cores need.
	const minTaskRows = 1 << 12
	taskRows := min(max(total*parallel.CeilDiv(len(b.Features), panelFeatures)/(4*b.pool.Size), minTaskRows), maxTaskRows)
	for i, build := range r.Builds {
		histogram, parent := to(i)
		for first := 0; first < len(b.Features); first += panelFeatures {
			b.addTasks(build.Node, taskRows)
			b.panels = append(b.panels, panel{node: build.Node, first: first, features: min(panelFeatures, len(b.Features)-first), histogram: histogram, parent: parent})
		}
	}
	return parallel.Blocks(b.pool.Ctx, b.pool.Size, len(b.tasks), 1, func(worker, i, _ int) {
		if b.scratch[worker] == nil {
			b.scratch[worker] = new(scratch)
		}
		b.sum(b.scratch[worker], r, b.tasks[i])
		b.flush(b.scratch[worker], &b.panels[b.tasks[i].panel])
	})
}

// addTasks divides the next panel into one or more tasks of about this many rows.
func (b *booster) addTasks(node, taskRows int) {
	first, rows := 0, 0
	for i := range b.tiles {
		if rows >= taskRows {
			b.tasks = append(b.tasks, task{len(b.panels), first, i})
			first, rows = i, 0
		}
		if b.tiles[i].training {
			rows += len(b.tiles[i].rowsOf(node))
		}
	}
	b.tasks = append(b.tasks, task{len(b.panels), first, len(b.tiles)})
}

// sum adds a task's rows to the cells.
func (b *booster) sum(s *scratch, r *ops.Round, task task) {
	p, gradients := &b.panels[task.panel], b.gradients[r.Output*b.x.Rows:]
	for _, t := range b.tiles[task.firstTile:task.endTile] {
		if !t.training {
			continue
		}
		for _, offset := range t.rowsOf(p.node) {
			row := t.first + int(offset)
			g, h := ops.Quantize(gradients[row][0], gradients[row][1], r.GradientScale, r.HessianScale)
			for f, bin := range b.bins.ByRow[row*b.bins.RowStride+p.first:][:p.features] {
				s.cells[f][bin][0] += int64(g)
				s.cells[f][bin][1] += int64(h) + 1<<countShift
			}
		}
	}
}

// flush moves the cells into a panel's histogram, and takes them from its parent's.
func (b *booster) flush(s *scratch, p *panel) {
	const bins = ops.HistogramBins
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for f := range p.features {
		at := (p.first + f) * split.FeatureSize
		histogram := p.histogram[at:][:split.FeatureSize]
		if !p.started {
			clear(histogram)
		}
		for bin, c := range &s.cells[f] {
			for plane, v := range [...]int64{int64(uint64(c[1]) >> countShift), c[1] & (1<<countShift - 1), c[0]} {
				if histogram[plane*bins+bin] += v; p.parent != nil {
					p.parent[at+plane*bins+bin] -= v
				}
			}
		}
		clear(s.cells[f][:])
	}
	p.started = true
}
