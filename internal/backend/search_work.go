package backend

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// SearchWork is the expected size of a search for k rows for each query, apart from preparing the index.
func SearchWork(index matrix.Shape, metric ops.Metric, queries, k int) dispatch.Work {
	rows, cols, asked, found := float64(index.Rows), float64(index.Cols), float64(queries), float64(k+1)
	work := dispatch.Work{Scan: dispatch.Scan(queries, index.Cols), Syncs: 6, TransferBytes: 12 * asked * found}
	switch {
	case kdtree.Suits(index, metric):
		// The rows that a walk measures double with about every two columns.
		work.ProductFlops = asked * (3*(cols+4)*min(rows, (64+4*found)*math.Exp2(0.6*cols)) + 2000*found)
	case metric == ops.Manhattan:
		work.ProductFlops = 4 * asked * rows * cols
	default:
		// A few queries cost as much as a whole tile of them, and each measures some rows that it later drops.
		work.FilterFlops = 2 * max(asked, 12) * rows * (cols + 8)
		work.Scan += asked * min(rows, found*math.Log2(1+rows/found)) * (cols + 32) / 8
	}
	return work
}
