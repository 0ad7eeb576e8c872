package kmeans

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
)

// centerSet is float64 centres on the device.
//
// Equal centres tie for every row near them, which would send all those rows to the re-rank. Ties go to the lowest
// index, so the later copies are left out of the filter. They come from rows that repeat: as first centres, or
// as those of clusters that were empty.
type centerSet struct {
	values    cuda.Ptr
	copies    cuda.Ptr // a byte for each centre, set if it equals an earlier one
	hasCopies bool     // if not, copies means nothing
}

// excludeCopies notes which of a set's centres, given here on the host, equal an earlier one.
func (l *lloyd) excludeCopies(set *centerSet, values []float64) {
	firsts := robust.FirstCopies(values, l.Cols, l.Rows)
	if set.hasCopies = firsts != nil; !set.hasCopies {
		return
	}
	copies := make([]bool, l.clusters)
	for j, first := range firsts {
		copies[j] = first != j
	}
	l.s.Upload(set.copies, gpu.Dense(copies))
}

func (l *lloyd) quantizeCenters(set centerSet) {
	if !set.hasCopies {
		set.copies = 0
	}
	l.quantizer.Centers(&l.quantizedCenters, set.values, l.clusters, set.copies)
	if l.tabulates() {
		l.quantizer.TabulateLengths(&l.quantizedCenters)
	}
}

// tabulates reports whether the filter bounds its errors by a table of the centres' lengths. That costs a little for each
// pass and row, so it starts only once many rows have been ambiguous.
func (l *lloyd) tabulates() bool { return l.manyAmbiguous || l.quantizer.Cells > 1 }
