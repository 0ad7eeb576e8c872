package kmeans

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// AllowSmallCells lets a few hundred rows be grouped into cells, until the test ends.
func AllowSmallCells(t *testing.T) {
	rows, least := rowsPerCell, leastAdapted
	rowsPerCell, leastAdapted = 32, 0
	t.Cleanup(func() { rowsPerCell, leastAdapted = rows, least })
}

// Cells returns how many cells the rows are in.
func Cells(k ops.KMeans) int { return k.(*rows).quantizer.Cells }

// Ambiguous returns how many rows the last labelling re-ranked.
func Ambiguous(state ops.Lloyd) (int, error) {
	var counts [2]uint32
	err := gpu.Get(state.(*lloyd).s, counts[:], state.(*lloyd).scratch)
	return int(counts[0] + counts[1]), err
}
