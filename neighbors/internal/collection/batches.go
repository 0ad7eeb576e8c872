package collection

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/batch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// batchKey says which concurrent searches one batch can serve.
type batchKey[K ID] struct {
	filter *Filter[K]
	k      int
}

// Search returns the k nearest allowed vectors to each query, or all if they are fewer. Small searches that run at the same
// time share a batch, where that is quicker.
func (c *Collection[K]) Search(ctx context.Context, method string, x *matrix.Storage, k int, filter *Filter[K]) (Found[K], error) {
	// Queries that are on a device stay there, and the search of each segment checks them.
	if x.Device() == nil || !x.Shape().Float32 {
		rows, err := vectorsOf(ctx, x)
		if err != nil {
			return Found[K]{}, err
		}
		x = matrix.OnHost(rows)
	}
	call := batch.Call[batchKey[K]]{Method: method, Key: batchKey[K]{filter, k}, Queries: matrix.Wrap[data.Matrix](x), K: k}
	if !c.gainsFromBatches(ctx, k, filter) {
		return c.search(ctx, method, call.Queries, k, filter)
	}
	if c.Recall == 0 {
		call.Key.k = batch.ClassOf(k)
	}
	all, first, err := c.batches.Do(ctx, call, func(ctx context.Context, queries *data.Matrix, k int) (Found[K], error) {
		return c.search(ctx, method, queries, k, filter)
	})
	all.First, all.K = first*all.Stride, min(k, all.K)
	return all, err
}

// gainsFromBatches judges by the largest segment.
func (c *Collection[K]) gainsFromBatches(ctx context.Context, k int, filter *Filter[K]) bool {
	parts := c.contents().parts
	if len(parts) == 0 {
		return false
	}
	largest := slices.MaxFunc(parts, func(a, b part[K]) int { return a.count - b.count })
	if !largest.index.GainsFromBatches(ctx, min(k, largest.count)) {
		return false
	}
	selected, err := filter.inPart(ctx, &largest)
	return err == nil && (selected.allowed != nil || selected.count*c.Cols >= backend.MinScanToMerge)
}
