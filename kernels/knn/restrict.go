package knn

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// restriction is a search's filter, and the arrays of its view of the index. restrict.cu explains it.
type restriction struct{ allowed, slotRows, nextCopies, bias cuda.Ptr }

// NearestAmong is that of ops.FilteredIndex.
func (x *Index) NearestAmong(queries *matrix.Storage, k int, allowed ops.RowSet) (ops.Neighbors, error) {
	q, err := x.newSearch(queries, k)
	if err != nil {
		return ops.Neighbors{}, err
	}
	r, biasBytes := &q.restriction, distance.BiasBytes(x.BlockRows+(x.Cells.Count-1)*distance.CenterGroup)
	arrays := launch.Slab{launch.Array(&r.allowed, 8*len(allowed)), launch.Array(&r.slotRows, biasBytes), launch.Array(&r.bias, biasBytes)}
	if x.nextCopies != 0 {
		arrays = append(arrays, launch.Array(&r.nextCopies, 4*x.BlockRows))
	}
	defer q.s.Free(arrays.Alloc(q.s))
	q.s.Upload(r.allowed, gpu.Dense([]uint64(allowed)))
	found, err := q.nearest()
	if err == nil && x.metric == ops.Cosine {
		// A query with no direction gets the first rows, with no search.
		for rows := range slices.Chunk(found.Rows, k) {
			if slices.ContainsFunc(rows, func(row int32) bool { return !allowed.Has(int(row)) }) {
				copy(rows, allowed.First(k))
			}
		}
	}
	return found, err
}

// view returns a block of the index as the search sees it.
func (r restriction) view(s *gpu.Session, block IndexParam) IndexParam {
	if r.allowed == 0 {
		return block
	}
	view := block
	view.SlotRows, view.NextCopies, view.Slots.Bias = r.slotRows, r.nextCopies, r.bias
	launchRestrictIndex(s, launch.GridStride(s, block.Rows.Count), restrictIndexArgs{Index: block, Allowed: r.allowed, View: view})
	return view
}
