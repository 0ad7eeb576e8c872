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
	rows, cols, count, found := float64(index.Rows), float64(index.Cols), float64(queries), float64(k+1)
	work := dispatch.Work{Scan: dispatch.Scan(queries, index.Cols), Syncs: 6, TransferBytes: 12 * count * found}
	switch {
	case index.Sparse:
		// How many values meet is not known. Under Zipf's law it is about a tenth of a row's, for each pair of rows.
		stored := float64(index.Stored) / rows
		work.Scan = count * (rows*(0.05+stored/80) + 8*found*(stored+32))
	case kdtree.Suits(index, metric):
		// The number of rows that a kd-tree search visits doubles with about every two columns.
		work.ProductFlops = count * (3*(cols+4)*min(rows, (64+4*found)*math.Exp2(0.6*cols)) + 2000*found)
		work.Slow.SavedFlops = 0.8 * work.ProductFlops // the walk prunes in float32
	case metric == ops.Manhattan:
		work.ProductFlops = 4 * count * rows * cols
	default:
		// A few queries cost as much as a whole tile of them, and each re-ranks some rows that later leave its top-k.
		work.FilterFlops = 2 * max(count, 12) * rows * (cols + 8)
		work.Scan += count * min(rows, found*math.Log2(1+rows/found)) * (cols + 32) / 8
	}
	return work
}

func (c *Corpus) work(queries, k int) dispatch.Work {
	shape := c.Rows.Shape()
	work := SearchWork(shape, c.Metric, queries, k)
	if c.keepsRows() && c.onHost.Built() == nil {
		work.HostScan += 4 * dispatch.ScanOf(shape) // the CPU would first have to build its index
	}
	return work
}
