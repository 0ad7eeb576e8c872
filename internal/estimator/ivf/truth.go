package ivf

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// maxCopies is the most rows, itself included, that may equal a query of the calibration.
const maxCopies = 28

// truth is the ground truth: the exact neighbours of the calibration's queries, which are rows of the file.
//
// They stand for queries that the file has never seen. So each is left out of its own answer, and so are its copies, which
// any search finds: they would hide that the neighbours of a new query are missed.
type truth struct {
	ops.Neighbors
	all     []heldOut
	queries []heldOut // those that can stand for new ones
	copies  int       // the most that any of them has
}

// heldOut is a query, and the range of keys that its copies have. Under the inner product other rows may tie with them.
type heldOut struct {
	index, copies   int
	least, greatest float64
	isSeen          bool // k-means had a copy of it
}

func (q heldOut) tiesWithCopies(key float64) bool { return key >= q.least && key <= q.greatest }

// newTruth takes the exact neighbours of the listed rows, maxCopies more than will be asked for.
func (b *build) newTruth(exact ops.Neighbors, rows *data.Matrix, listed []int) (*truth, error) {
	t := &truth{Neighbors: exact, queries: make([]heldOut, len(listed))}
	ties := make([][]int, len(listed))
	for i, row := range listed {
		neighbors, keys := exact.Rows[i*exact.K:][:exact.K], exact.Keys[i*exact.K:][:exact.K]
		q := heldOut{index: i, least: math.Inf(1)}
		if b.Metric != ops.InnerProduct {
			// A row that is a hundred times nearer than the last neighbour is as good as a copy.
			q.least, q.greatest = 0, keys[exact.K-1]/1e4
		} else if own := slices.Index(neighbors, int32(row)); own >= 0 {
			q.least, q.greatest = keys[own], keys[own]
		}
		for j, key := range keys {
			if !q.tiesWithCopies(key) {
				continue
			}
			_, isSampled := slices.BinarySearch(b.sample, int(neighbors[j]))
			q.isSeen = q.isSeen || isSampled
			if q.copies++; b.Metric == ops.InnerProduct && int(neighbors[j]) != row {
				ties[i] = append(ties[i], int(neighbors[j]))
			}
		}
		t.queries[i] = q
	}
	if err := b.eachUnequal(rows, listed, ties, func(i int) { t.queries[i].copies-- }); err != nil {
		return nil, err
	}
	t.all = slices.Clone(t.queries)
	t.queries = slices.DeleteFunc(t.queries, func(q heldOut) bool { return q.copies > maxCopies })
	// The centres lean towards the rows that k-means saw, whose neighbours are then easier to find than a new query's.
	if unseen := slices.DeleteFunc(slices.Clone(t.queries), func(q heldOut) bool { return q.isSeen }); len(unseen) >= Limits.Queries/4 {
		t.queries = unseen
	}
	// Copies take candidates, so a few queries with many would raise everyone's effort.
	slices.SortStableFunc(t.queries, func(a, b heldOut) int { return a.copies - b.copies })
	if len(t.queries) > 0 {
		t.copies = max(1, t.queries[len(t.queries)*15/16].copies)
		t.queries = slices.DeleteFunc(t.queries, func(q heldOut) bool { return q.copies > t.copies })
	}
	return t, nil
}

// eachUnequal calls visit(i) for each row in others[i] that differs from row listed[i].
func (b *build) eachUnequal(rows *data.Matrix, listed []int, others [][]int, visit func(i int)) error {
	const maxValues = 1 << 22 // to copy at a time
	var wanted, queries []int
	for i, row := range listed {
		if len(others[i]) > 0 {
			wanted, queries = append(append(wanted, row), others[i]...), append(queries, i)
		}
		if len(wanted) == 0 || len(wanted)*b.Cols < maxValues && i+1 < len(listed) {
			continue
		}
		err := b.withRows(rows, wanted, func(taken *data.Matrix) (err error) {
			host := matrix.Of(taken).OnHost()
			if taken.OnDevice() {
				if host, err = matrix.Of(taken).Head(b.ctx, len(wanted)); err != nil {
					return err
				}
			}
			at := 0
			for _, query := range queries {
				own := host.Gather([]int{at})
				for range others[query] {
					if at++; !slices.Equal(own, host.Gather([]int{at})) {
						visit(query)
					}
				}
				at++
			}
			return nil
		})
		if err != nil {
			return err
		}
		wanted, queries = wanted[:0], queries[:0]
	}
	return nil
}

// recall returns the share of their k nearest that the queries found, and its standard error. found has t.copies more than k
// for each. A row that ties with the k-th nearest counts.
//
// Under the inner product a query need not probe the list of its own copies, so the share may be lower if they count.
func (t *truth) recall(found ops.Neighbors, k int) (mean, standardError float64) {
	mean, standardError = t.recallWithout(t.copies, t.queries, found, k)
	if t.copies > 1 || len(t.all) > len(t.queries) {
		if withCopies, itsError := t.recallWithout(1, t.all, found, k); withCopies < mean {
			return withCopies, itsError
		}
	}
	return mean, standardError
}

// recallWithout is the recall of some queries, with up to so many of each one's copies left out.
func (t *truth) recallWithout(most int, queries []heldOut, found ops.Neighbors, k int) (mean, standardError float64) {
	var sum, squares int
	for _, q := range queries {
		q.copies = min(q.copies, most)
		keys, hits, copies := t.Keys[q.index*t.K:][:t.K], 0, 0
		limit := keys[k-1]
		if limit >= q.least {
			limit = keys[k-1+q.copies]
		}
		for _, key := range found.Keys[q.index*found.K:][:found.K] {
			if copies < q.copies && q.tiesWithCopies(key) {
				copies++
			} else if key <= limit && hits < k {
				hits++
			}
		}
		sum, squares = sum+hits, squares+hits*hits
	}
	n := float64(len(queries))
	variance := float64(len(queries)*squares-sum*sum) / (n * n)
	return float64(sum) / (n * float64(k)), math.Sqrt(variance/n) / float64(k)
}
