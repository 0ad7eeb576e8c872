package kernels

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// newSearch reads queries where they are, unless that is another device.
func (x *index) newSearch(queries *matrix.Storage, k int) (*search, error) {
	q := &search{index: x, queries: x.source, own: queries == nil, k: k}
	switch {
	case q.own:
	case queries.Device() == x.s.Device():
		q.queries = newSource(x.s, queries, queries.Shape().Rows)
	default:
		host, err := queries.HostInUse(x.s.Context())
		if err != nil {
			return nil, err
		}
		q.queries = &source{Shape: host.Shape, s: x.s, host: &host}
	}
	return q, x.s.Err()
}

func (x *index) Nearest(queries *matrix.Storage, k int) (ops.Neighbors, error) {
	q, err := x.newSearch(queries, k)
	if err != nil {
		return ops.Neighbors{}, err
	}
	rows, keys := makeAhead[int32](q.queries.Rows*k), makeAhead[float64](q.queries.Rows*k)
	err = q.run(func(batch block) {
		_ = gpu.Get(x.s, rows()[batch.first*k:][:batch.Rows*k], q.bestRows)
		_ = gpu.Get(x.s, keys()[batch.first*k:][:batch.Rows*k], q.bestKeys)
	})
	if err != nil {
		return ops.Neighbors{}, err
	}
	return ops.Neighbors{K: k, Rows: rows(), Keys: keys()}, nil
}

// nearestOnDevice is Nearest into new device arrays of int32 and float64, which the caller frees.
func (x *index) nearestOnDevice(queries *matrix.Storage, k int) (rows, keys cuda.Ptr, err error) {
	q, err := x.newSearch(queries, k)
	if err != nil {
		return 0, 0, err
	}
	rows, keys = x.s.Alloc(4*q.queries.Rows*k), x.s.Alloc(8*q.queries.Rows*k)
	return rows, keys, q.run(func(batch block) {
		spread(x.s, kernel(&selectImage, "copy_best"), batch.Rows*k,
			fields{q.bestRows, q.bestKeys, k, 0.0}, batch.Rows, rows.Add(4*batch.first*k), keys.Add(8*batch.first*k))
	})
}

func (x *index) Within(queries *matrix.Storage, limit float64) (ops.Neighborhoods, error) {
	q, err := x.newSearch(queries, 0)
	if err != nil {
		return ops.Neighborhoods{}, err
	}
	result := ops.Neighborhoods{Ends: make([]int, q.queries.Rows)}
	var pieces [][]foundRow
	q.radius, q.gathered = limit, func(found []foundRow) { pieces = append(pieces, found) }
	err = q.run(func(batch block) {
		appendInOrder(x.s.Context(), &result, result.Ends[batch.first:][:batch.Rows], pieces)
		pieces = nil
	})
	return result, err
}

// appendInOrder adds one batch's rows to the result, and sets that batch's ends.
func appendInOrder(ctx context.Context, result *ops.Neighborhoods, ends []int, pieces [][]foundRow) {
	starts := make([]int, len(ends)+1)
	for _, piece := range pieces {
		for _, found := range piece {
			starts[found.query+1]++
		}
	}
	for query := range ends {
		ends[query] = starts[query]
		starts[query+1] += starts[query]
	}
	grouped := make([]foundRow, starts[len(ends)])
	for _, piece := range pieces {
		for _, found := range piece {
			grouped[ends[found.query]] = found
			ends[found.query]++
		}
	}
	before := len(result.Rows)
	result.Rows = slices.Grow(result.Rows, len(grouped))[:before+len(grouped)]
	result.Keys = slices.Grow(result.Keys, len(grouped))[:before+len(grouped)]
	_ = parallel.Blocks(ctx, parallel.Workers(), len(ends), 64, func(_, first, last int) {
		for query := first; query < last; query++ {
			own := grouped[starts[query]:ends[query]]
			slices.SortFunc(own, func(a, b foundRow) int { return cmp.Or(cmp.Compare(a.key, b.key), int(a.row-b.row)) })
			for i, found := range own {
				result.Rows[before+starts[query]+i], result.Keys[before+starts[query]+i] = found.row, found.key
			}
			ends[query] += before
		}
	})
}
