package forest

import (
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/grown"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// batch is the device memory in which several trees grow at once.
type batch struct {
	*plan
	trees   int // how many it has room for
	storage cuda.Ptr
	level   levelParam

	// What grow leaves: the lengths of the nodes and class weights, which are on the device, and the sets.
	counts countsParam
	sets   []ops.BinSet
}

// newBatch makes room for as many of count trees as memory and tuning allow.
func newBatch(pl *plan, count int) *batch {
	const maxBlocksY = 1<<16 - 1
	b, rows := &batch{plan: pl}, pl.sample.Rows
	most := min(tuning.batchRows/rows, tuning.batchVisits/(rows*pl.forest.MaxFeatures), maxBlocksY)
	for b.trees = evenly(count, max(most, 1)); b.trees > 1; b.trees = evenly(count, b.trees/2) {
		if b.storage = b.s.AllocSpare(b.arrays().Bytes()); b.storage != 0 {
			b.arrays().Place(b.storage)
			return b
		}
	}
	b.storage = b.arrays().Alloc(b.s)
	return b
}

// arrays has room for the most that any trees can need.
func (b *batch) arrays() launch.Slab {
	const entryBytes, openBytes, moveBytes, partBytes = 16, 24, 48, 8
	f, l, entries := &b.forest, &b.level, b.trees*b.sample.TreeEntries
	leaves := b.trees * min(max(b.sample.TreeEntries/f.MinRows, 1), 1<<min(f.MaxDepth, 31))
	open, large := min(entries/(smallRows+1), leaves), min(entries/f.LargeRows, leaves)
	return launch.Slab{
		launch.Array(&l.Entries, max(entryBytes*entries, b.drawnBytes())),
		launch.Array(&l.NextEntries, max(entryBytes*entries, b.drawnBytes())),
		launch.Array(&l.Open, openBytes*open),
		launch.Array(&l.NextOpen, openBytes*open),
		launch.Array(&l.Small, openBytes*max(2*open, b.trees)),
		launch.Array(&l.Moves, moveBytes*open),
		launch.Array(&l.Pieces, partBytes*(entries/f.PieceRows+large)),
		launch.Array(&l.Chunks, partBytes*(entries/chunkRows+open)),
		launch.Array(&l.Histograms, 4*f.HistogramWords*large),
		launch.Array(&l.Nodes, int(unsafe.Sizeof(grown.Node{}))*2*leaves),
		launch.Array(&l.ClassWeights, int(unsafe.Sizeof(grown.ClassWeight{}))*min(entries, leaves*f.Classes)*launch.Flag(b.byClasses)),
		launch.Array(&l.Sets, int(unsafe.Sizeof(ops.BinSet{}))*(entries/ops.MinSubsetRows)),
		launch.Array(&b.sample.Sizes, 4*b.trees),
		launch.Array(&l.Counts, int(unsafe.Sizeof(b.counts))),
	}
}

// drawnBytes is the size of the bootstrap samples' weights, which borrow one array of entries.
func (b *batch) drawnBytes() int {
	return 4 * b.trees * b.sample.Rows * launch.Flag(b.sample.Draws > 0)
}

// grow grows count trees, from number first on. Their roots are the first nodes.
func (b *batch) grow(first, count int) error {
	s, l, c := b.s, &b.level, &b.counts
	b.sets, l.FirstSet = nil, 0
	b.openRoots(first, count)
	for l.Depth = 0; ; l.Depth++ {
		l.Open, l.NextOpen = l.NextOpen, l.Open
		if err := b.readCounts(); err != nil || c.Open+c.Small == 0 {
			return err
		}
		perLevel := int(unsafe.Offsetof(c.Sets))
		s.Fill(l.Counts.Add(perLevel), 0, int(unsafe.Sizeof(*c))-perLevel)
		if c.Small > 0 {
			b.subtrees(s, launch.Warps(int(c.Small), subtreeWarps), forestSubtreesArgs{Forest: b.forest, Level: *l, Count: int(c.Small)})
		}
		if c.Large > 0 {
			s.Fill(l.Histograms, 0, 4*b.forest.HistogramWords*int(c.Large))
			b.sum(s, b.blocks(c.Pieces), forestSumArgs{Forest: b.forest, Level: *l})
		}
		if c.Open > 0 {
			b.closeNodes(s, b.blocks(c.Open), forestCloseArgs{Forest: b.forest, Level: *l})
			chunks := int(c.Open+c.Pieces) * parallel.CeilDiv(b.forest.PieceRows, chunkRows) // roughly the most
			launchForestPartition(s, launch.GridStride(s, chunks*launch.WarpThreads), forestPartitionArgs{Forest: b.forest, Level: *l})
		}
		l.Entries, l.NextEntries = l.NextEntries, l.Entries
	}
}

func (b *batch) openRoots(first, count int) {
	s, l, sample := b.s, b.level, b.sample
	sample.FirstTree = first
	s.Upload(l.Counts, gpu.Dense([]countsParam{{Nodes: uint64(count)}}))
	s.Fill(sample.Sizes, 0, 4*count)
	if sample.Draws > 0 {
		sample.Weights = l.NextEntries
		s.Fill(sample.Weights, 0, b.drawnBytes())
		grid := launch.GridStride(s, parallel.CeilDiv(sample.Draws, 4))
		grid.BlocksY = count
		launchForestDraw(s, grid, forestDrawArgs{Sample: sample})
	}
	grid := launch.Warps(parallel.CeilDiv(sample.Rows, chunkRows), launch.BlockThreads/launch.WarpThreads)
	grid.BlocksY = count
	launchForestListRows(s, grid, forestListRowsArgs{Sample: sample, Entries: l.Entries})
	launchForestOpenRoots(s, launch.Warps(count, 1), forestOpenRootsArgs{Forest: b.forest, Level: l, Sample: sample})
}

// readCounts waits for a level. It takes that level's sets too, since only a level's have a useful bound.
func (b *batch) readCounts() error {
	if err := gpu.Get(b.s, unsafe.Slice(&b.counts, 1), b.level.Counts); err != nil || b.counts.Sets == 0 {
		return err
	}
	first := len(b.sets)
	b.level.FirstSet += int(b.counts.Sets)
	b.sets = slices.Grow(b.sets, int(b.counts.Sets))[:b.level.FirstSet]
	return gpu.Get(b.s, b.sets[first:], b.level.Sets)
}
