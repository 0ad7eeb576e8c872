package inference

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// blockRows returns how many rows go through one tree before the next. Small trees take few, whose keys stay in the first cache.
// A large tree comes from main memory for each block, so it takes as many as the second cache and the cores' shares allow.
func (b *batch[K, H, T]) blockRows() int {
	const leastRows, cacheBytes = 32, 1 << 20
	l := b.model.Layout()
	rowBytes := 2*len(l.Slots)*int(unsafe.Sizeof(K(0))) + b.outputs() // a tree touches few of a row's sums
	rows := min(len(b.nodes)/max(len(l.Trees), 1)/8, parallel.CeilDiv(b.Rows, parallel.Workers()))
	return parallel.RoundUp(max(min(max(rows, leastRows), cacheBytes/rowBytes), 1), lanes)
}

// scoreBlock checks some rows and computes their scores. Those that do not fill a group go singly.
func (b *batch[K, H, T]) scoreBlock(scores []float64, start, end int) error {
	for row := start; row < end; row++ {
		if err := ops.CheckTreeRow(b.row(row)); err != nil {
			return ops.AtRow(err, row)
		}
	}
	outputs, groups := b.outputs(), (end-start)/lanes
	if groups > 0 {
		b.scoreGroups(scores[:groups*lanes*outputs], start, groups)
	}
	for i := groups * lanes; i < end-start; i++ {
		sumRow(b.model, b.nodes, scores[i*outputs:][:outputs], b.row(start+i))
	}
	return nil
}

// scoreGroups takes rows through one tree after another, with a row in each lane.
func (b *batch[K, H, T]) scoreGroups(sums []float64, start, groups int) {
	l, outputs := b.model.Layout(), b.outputs()
	cells, pooledCells := borrow[[lanes]K](nil, groups*2*len(l.Slots))
	defer giveBack(pooledCells)
	leaves, pooledLeaves := borrow[uint32](nil, groups*lanes)
	defer giveBack(pooledLeaves)
	for group := range groups {
		fill[K](l, cells[group*2*len(l.Slots):], b.values[(start+group*lanes)*b.Stride:], b.Stride)
	}
	for row := range leaves {
		copy(sums[row*outputs:], b.model.Ensemble.Base)
	}
	for i, t := range l.Trees {
		if i%256 == 255 && b.ctx.Err() != nil {
			break
		}
		nodes, values := l.Extent(i)
		prefetch(b.nodes[t.Root:][:nodes], len(leaves)*int(t.Steps))
		prefetch(values, 2*len(leaves))
		from := packed.Start{Roots: [lanes]uint32{t.Root, t.Root, t.Root, t.Root, t.Root, t.Root, t.Root, t.Root}, Steps: t.Steps}
		if walk(l, b.nodes, cells, &from, t.HasSets, leaves); t.Output != packed.Several {
			addValues(sums[t.Output:], outputs, l.Values, leaves)
			continue
		}
		for row, leaf := range leaves {
			addEntries(sums[row*outputs:], l.Entries[leaf:])
		}
	}
	divide(sums, b.model.Link.Divisor)
}

// addValues adds each row's leaf to its sum. The sums are stride apart.
//
//go:noinline
func addValues(sums []float64, stride int, values []float64, leaves []uint32) {
	for row, leaf := range leaves {
		sums[row*stride] += values[leaf]
	}
}

// prefetch brings an array into the cache, if this many scattered reads of it are about to miss most of its lines. Reading in
// order costs far less for each line. An array of a few lines has probably stayed in the cache.
func prefetch[E any](values []E, reads int) {
	const lineBytes, fewLines = 64, 256
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(E))))
	if lines := len(bytes) / lineBytes; lines > fewLines && lines < reads {
		sumEvery(lineBytes, bytes)
	}
}

//go:noinline
func sumEvery(step int, bytes []byte) (sum byte) {
	for i := 0; i < len(bytes); i += step {
		sum += bytes[i]
	}
	return sum
}
