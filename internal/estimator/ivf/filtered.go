package ivf

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// filteredEfforts calibrates for a hard filter: it allows the lists on one side of a plane, and the queries lie on the other.
func (b *build) filteredEfforts(corpus *backend.Corpus, rows *data.Matrix) (efforts []ops.Effort, err error) {
	isAllowed, allowed := b.halfOfLists(), make(ops.RowSet, (b.Rows+63)/64)
	for row, list := range b.file.Rows.Of {
		if isAllowed[list] {
			allowed[row/64] |= 1 << (row % 64)
		}
	}
	outside := slices.DeleteFunc(slices.Clone(b.queries), allowed.Has)
	c := calibration{build: b, corpus: corpus, scope: b.file.NewScope(allowed)}
	if len(outside) == 0 || c.scope.Rows < b.depth() {
		return nil, nil
	}
	err = b.withRows(rows, outside, func(queries *data.Matrix) error {
		exact, err := corpus.NearestAmong(b.ctx, b.step("finding true neighbours"), queries, b.depth(), allowed)
		if err != nil {
			return err
		}
		c.queries = queries
		if c.truth, err = b.newTruth(exact, rows, outside); err == nil {
			efforts, err = c.efforts("calibrating filters")
		}
		return err
	})
	return efforts, err
}

// halfOfLists marks lists that have half of the rows: the first along the line from one centre to another.
func (b *build) halfOfLists() []bool {
	lists := b.file.Rows
	center := func(list int) []float64 { return lists.Centers[list*b.Cols:][:b.Cols] }
	order, positions := make([]int, len(lists.Sizes)), make([]float64, len(lists.Sizes))
	for list := range order {
		order[list] = list
		positions[list] = simd.SquaredDistance(center(list), center(0)) - simd.SquaredDistance(center(list), center(len(order)-1))
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(positions[i], positions[j]) })
	marked, rows := make([]bool, len(order)), 0
	for ; rows < b.Rows/2; order = order[1:] {
		marked[order[0]], rows = true, rows+int(lists.Sizes[order[0]])
	}
	return marked
}
