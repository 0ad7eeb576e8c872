package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/batch"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mergeKey says which values of k one search can serve.
type mergeKey struct {
	probedK int // what a file finds depends on k, so those must be equal
	kClass  int
}

// MergeQueries makes Nearest merge small calls that run at the same time. Call it before the first.
func (c *Corpus) MergeQueries() { c.merger = new(batch.Merger[mergeKey, ops.Neighbors]) }

// MinScanToMerge is how many values a query must score on the CPU, for each core, for a batch to repay the time that the cores
// stand idle between batches. Tests lower it.
var MinScanToMerge = 1 << 17

// GainsFromBatches reports whether concurrent searches for the k nearest rows to one query each are faster as a batch than
// side by side. On a GPU they always are. On the CPU they are if they are long and read the same memory, which a batch reads once.
func (c *Corpus) GainsFromBatches(ctx context.Context, k int) bool {
	if ctx == nil {
		return false
	}
	probe, isProbed := c.probeFor(k)
	if c.keptOn() != nil {
		work := c.work(1, k)
		if isProbed {
			work = c.probeCallWork(1, probe, false)
		}
		rows := c.Rows.Shape()
		if dispatch.ExpectsGPU(ctx, c.keptOn(), matrix.Shape{Rows: 1, Cols: rows.Cols, Sparse: rows.Sparse, Stored: rows.Stored / rows.Rows}, work) {
			return true
		}
	}
	shape, centers, scanned := c.Rows.Shape(), 0.0, 0.0
	if prepared := c.onHost.Built(); isProbed {
		centers, scanned = float64(len(c.file.Rows.Sizes)), probe.ScannedRows(shape.Rows)
	} else if prepared != nil {
		scanned = float64(prepared.RecentScan())
	}
	// A row that one query scans is likely to serve another of a small batch only if each scans a good share of the rows.
	const smallBatch = 8
	shared := centers + scanned*min(1, smallBatch*scanned/float64(shape.Rows))
	if isProbed {
		shared /= 4 // codes are narrower than the filter's values, and a batch of probes stops all the cores three times
	}
	return shared*float64(shape.Cols) >= float64(MinScanToMerge*parallel.Workers())
}

func (c *Corpus) nearestMerged(ctx context.Context, method string, queries *data.Matrix, k int) (ops.Neighbors, error) {
	key := mergeKey{kClass: batch.ClassOf(k)}
	if _, isProbed := c.probeFor(k); isProbed {
		key.probedK = k
	}
	all, first, err := c.merger.Do(ctx, batch.Call[mergeKey]{Method: method, Key: key, Queries: queries, K: k},
		func(ctx context.Context, queries *data.Matrix, k int) (ops.Neighbors, error) {
			return c.nearest(ctx, method, queries, k)
		})
	count := c.inputOf(queries).Shape().Rows
	if err != nil || len(all.Rows) == count*k {
		return all, err
	}
	own := ops.Neighbors{K: k, Rows: hostmemory.Make[int32](count * k)[:0], Keys: hostmemory.Make[float64](count * k)[:0]}
	for query := first; query < first+count; query++ {
		own.Rows, own.Keys = append(own.Rows, all.Rows[query*all.K:][:k]...), append(own.Keys, all.Keys[query*all.K:][:k]...)
	}
	return own, nil
}
