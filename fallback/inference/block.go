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

// sumBlock computes the scores of some rows, with a row in each lane.
func (b *batch[K, H, T]) sumBlock(l *packed.Layout, sums []float64, start, end int) error {
	outputs, tests, groups := b.outputs(), 2*len(l.Slots), parallel.CeilDiv(end-start, lanes)
	cells, pooledCells := borrow[[lanes]K](nil, groups*tests)
	defer giveBack(pooledCells)
	leaves, pooledLeaves := borrow[uint32](nil, groups*lanes)
	defer giveBack(pooledLeaves)
	for first := start; first < end; first += lanes {
		x, stride := b.values[first*b.Stride:], b.Stride
		for row := first; row < min(first+lanes, end); row++ {
			if err := check(b.row(row)); err != nil {
				return ops.AtRow(err, row)
			}
			copy(sums[(row-start)*outputs:], b.model.Ensemble.Base)
		}
		if end-first < lanes { // the spare lanes get rows of zeros
			x, stride = make([]T, lanes*b.Cols), b.Cols
			for row := first; row < end; row++ {
				copy(x[(row-first)*stride:], b.row(row))
			}
		}
		fill[K](l, cells[(first-start)/lanes*tests:], x, stride)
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
			addValues(sums[t.Output:], outputs, l.Values, leaves[:end-start])
			continue
		}
		for row, leaf := range leaves[:end-start] {
			addEntries(sums[row*outputs:], l.Entries[leaf:])
		}
	}
	divide(sums, b.model.Link.Divisor)
	return nil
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
// order costs a tenth as much for each line. An array of a few lines has probably stayed in the cache.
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
