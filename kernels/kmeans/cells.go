package kmeans

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// Tests lower these.
var (
	rowsPerCell  = 2048    // enough for a cell to repay its padding
	leastAdapted = 1 << 26 // in rows x centres x columns. Re-ranking every pair of a smaller problem costs less than the checks
)

// mostCells returns how many cells the quantised copy has room for. Streamed rows have one, since re-ranking them takes
// less time than uploading them.
func (r *rows) mostCells() int {
	if !r.IsWhole() || r.isSubset {
		return 1
	}
	return min(distance.MaxCells, r.Rows/rowsPerCell)
}

// quantizedRows returns the slots of the block that is in the quantised copy.
func (r *rows) quantizedRows(b input.Block) distance.QuantizedRowsParam {
	return r.quantized.Slice(0, distance.SlotsFor(b.Rows, r.quantizer.Cells))
}

// adapt follows the filter. If that proved too few labels it tightens the bounds, and where the centres are crowded it groups
// the rows into cells around them (distance/slots.cuh). It reports whether the filter must run again.
func (l *lloyd) adapt(centers centerSet, ambiguous ambiguousRowsParam) bool {
	cells := min(l.mostCells(), l.clusters, l.Rows/l.clusters) // their copies of the centres are no more than the rows
	if l.labellings++; cells < 2 || l.labellings < l.nextCheck || l.Rows*l.clusters*max(l.Cols, 8) < leastAdapted {
		return false
	}
	var counts [2]uint32 // of rows with many candidates, and with a pair
	if gpu.Get(l.s, counts[:], ambiguous.Counts) != nil {
		return false
	}
	const manyCost, untabulatedShare, ungroupedShare = 4, 16, 4 // in pairs, and as divisors of the rows
	const manyCenters = 1024                                    // beyond these, a pair counts for less, since only its cost does not grow with them
	cost := manyCost*int(counts[0]) + int(counts[1])*manyCenters/max(l.clusters, manyCenters)
	l.nextCheck = max(4, l.labellings*l.labellings) // a check stalls the device, so it is made ever more rarely
	if !l.manyAmbiguous && cost > l.Rows/untabulatedShare {
		l.manyAmbiguous, l.nextCheck = true, l.labellings+1
	}
	if cost <= l.Rows/ungroupedShare {
		return false
	}
	values := input.Block{Shape: matrix.Shape{Rows: l.clusters, Cols: l.Cols}, Values: centers.values}
	regrouped := l.quantizer.RegroupIfCrowded(l.All(), values, cells, func(anchors cuda.Ptr) cuda.Ptr {
		l.quantizer.Centers(&l.quantizedCenters, anchors, cells, 0)
		l.filter(l.All(), true) // a row's cell need not be the very nearest
		return l.labels
	})
	if regrouped {
		l.quantize(l.All(), 0)
	}
	return regrouped
}
