package ops

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// NeighborLists is the result of a search, left where it was found so that the next step need not cross PCIe.
// It is valid as long as its operation is, or until it is passed to another step, which may free it.
type NeighborLists interface {
	OnHost() (Neighbors, error)
	// Reaching returns the queries whose last key is at least this, in order, and a copy of their lists.
	Reaching(key float64) (queries []int32, lists Neighbors, err error)
	// Replace is a step that gives some distinct queries other lists.
	Replace(queries []int32, lists Neighbors) (NeighborLists, error)
}

// OnHost is that of NeighborLists.
func (n Neighbors) OnHost() (Neighbors, error) { return n, nil }

// Reaching is that of NeighborLists.
func (n Neighbors) Reaching(key float64) (queries []int32, lists Neighbors, err error) {
	lists.K = n.K
	for first := 0; first < len(n.Keys); first += n.K {
		if end := first + n.K; n.Keys[end-1] >= key {
			queries = append(queries, int32(first/n.K))
			lists.Rows, lists.Keys = append(lists.Rows, n.Rows[first:end]...), append(lists.Keys, n.Keys[first:end]...)
		}
	}
	return queries, lists, nil
}

// Replace is that of NeighborLists. It leaves n as it is, since a model may hold it.
func (n Neighbors) Replace(queries []int32, lists Neighbors) (NeighborLists, error) {
	if len(queries) > 0 {
		n.Rows, n.Keys = slices.Clone(n.Rows), slices.Clone(n.Keys)
	}
	for i, query := range queries {
		copy(n.Rows[int(query)*n.K:], lists.Rows[i*n.K:][:n.K])
		copy(n.Keys[int(query)*n.K:], lists.Keys[i*n.K:][:n.K])
	}
	return n, nil
}

// Numbering is a permutation that gives each row its number as a vertex of a graph. Where neighbours have nearby
// numbers, a pass over the edges finds their far ends in the cache. Nil numbers the vertices as the rows are.
type Numbering []int32

// ByVertex takes equally many values for each row, and returns them in the order of the vertices.
func ByVertex[T int32 | float32 | float64](ctx context.Context, numbers Numbering, byRow []T) ([]T, error) {
	return permute(ctx, numbers, byRow, func(row, vertex int) (from, to int) { return row, vertex })
}

// ByRow undoes [ByVertex].
func ByRow[T int32 | float32 | float64](ctx context.Context, numbers Numbering, byVertex []T) ([]T, error) {
	return permute(ctx, numbers, byVertex, func(row, vertex int) (from, to int) { return vertex, row })
}

func permute[T int32 | float32 | float64](ctx context.Context, numbers Numbering, values []T, direct func(row, vertex int) (from, to int)) ([]T, error) {
	if numbers == nil || values == nil {
		return values, nil
	}
	permuted, width := hugepage.Unzeroed[T](len(values)), len(values)/len(numbers)
	return permuted, parallel.Blocks(ctx, parallel.Workers(), len(numbers), 1+(1<<16)/width, func(_, start, end int) {
		for row := start; row < end; row++ {
			from, to := direct(row, int(numbers[row]))
			copy(permuted[to*width:], values[from*width:][:width])
		}
	})
}

// RowsOf returns the rows of some vertices.
func (n Numbering) RowsOf(vertices []int) []int {
	if n == nil {
		return vertices
	}
	wanted, rowOf := make(RowSet, parallel.CeilDiv(len(n), 64)), map[int]int{}
	for _, vertex := range vertices {
		wanted[vertex/64] |= 1 << (vertex % 64)
	}
	for row, vertex := range n {
		if wanted.Has(int(vertex)) {
			rowOf[int(vertex)] = row
		}
	}
	rows := make([]int, len(vertices))
	for i, vertex := range vertices {
		rows[i] = rowOf[vertex]
	}
	return rows
}
