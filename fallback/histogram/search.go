package histogram

import (
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// searchTree is a feature's edges as [ops.OrderedBits], in Eytzinger's layout: node 1 is the median, and the children of
// node k are 2k and 2k+1. It is padded with a key that only missingKey exceeds, which therefore finds MissingBin.
type searchTree [ops.HistogramBins]uint64

const missingKey = math.MaxUint64

func (t *searchTree) set(edges []float64) {
	for node := 1; node < len(t); node++ {
		level := bits.Len(uint(node))
		t[node] = missingKey - 1
		if i := (2*node+1)<<(8-level) - len(t) - 1; i < len(edges) {
			t[node] = ops.OrderedBits(edges[i] + 0)
		}
	}
}

// search counts the edges below each of the first keys. It has no branches, and four searches at a time overlap their loads.
func (t *searchTree) search(bins *[blockRows]uint8, keys *[blockRows]uint64, count int) {
	for i := 0; i < count; i += 4 {
		a, b, c, d, four := uint64(1), uint64(1), uint64(1), uint64(1), (*[4]uint64)(keys[i:])
		for range 4 {
			a, b, c, d = t.down(a, four[0]), t.down(b, four[1]), t.down(c, four[2]), t.down(d, four[3])
			a, b, c, d = t.down(a, four[0]), t.down(b, four[1]), t.down(c, four[2]), t.down(d, four[3])
		}
		bins[i], bins[i+1], bins[i+2], bins[i+3] = uint8(a), uint8(b), uint8(c), uint8(d)
	}
}

func (t *searchTree) down(node, key uint64) uint64 {
	_, below := bits.Sub64(t[uint8(node)], key, 0)
	node, _ = bits.Add64(node, node, below)
	return node
}
