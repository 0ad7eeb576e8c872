package density

import (
	"math"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// boruvkaRound is one round of Boruvka's algorithm for the minimum spanning tree.
type boruvkaRound struct {
	CoreKeys   []float64     // each row's core distance, as a key; the same in every round
	Components []int32       // each row's component id, which is the number of one of that component's rows
	Bounds     []weightBound // by component; a search may lower one to the weight of an edge that leaves it
	Active     []bool        // the rows to search from
	Edges      []ops.Edge    // the result, written for the active rows
}

// weightBound is an upper bound on a weight, with an atomic minimum. It holds the bits of a float64, which order
// as the weights do because those are not negative.
type weightBound uint64

// unbounded is above every weight.
var unbounded = weightBound(math.Float64bits(math.Inf(1)))

// Load returns the weight.
func (b *weightBound) Load() float64 { return math.Float64frombits(atomic.LoadUint64((*uint64)(b))) }

// Lower makes the bound at most weight.
func (b *weightBound) Lower(weight float64) {
	for old := b.Load(); weight < old; old = b.Load() {
		atomic.CompareAndSwapUint64((*uint64)(b), math.Float64bits(old), math.Float64bits(weight))
	}
}
