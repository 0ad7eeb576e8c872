package ivf

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// maxCopies is the most rows, itself included, that may equal a query of the calibration.
const maxCopies = 28

// truth is the exact neighbours of the calibration's queries, which are rows of the file.
//
// They stand for queries that the file has never seen. So each is left out of its own answer, and so are its copies, which
// any search finds: they would hide that the neighbours of a new query are missed.
type truth struct {
	ops.Neighbors
	queries []heldOut // those that have enough other neighbours
	copies  int       // the most that any of them has
}

// heldOut is a query, and the range of keys that its copies have.
type heldOut struct {
	index, copies   int
	least, greatest float64
}

func (q heldOut) isCopy(key float64) bool { return key >= q.least && key <= q.greatest }

// newTruth takes the exact neighbours of the listed rows, maxCopies more than will be asked for.
func newTruth(exact ops.Neighbors, rows []int, metric ops.Metric) *truth {
	t := &truth{Neighbors: exact}
	for i, row := range rows {
		keys, q := exact.Keys[i*exact.K:][:exact.K], heldOut{index: i, least: math.Inf(1)}
		if metric != ops.InnerProduct {
			// A row that is a hundred times nearer than the last neighbour is as good as a copy.
			q.least, q.greatest = 0, keys[exact.K-1]/1e4
		} else if own := slices.Index(exact.Rows[i*exact.K:][:exact.K], int32(row)); own >= 0 {
			q.least, q.greatest = keys[own], keys[own]
		}
		for _, key := range keys {
			if q.isCopy(key) {
				q.copies++
			}
		}
		if q.copies <= maxCopies {
			t.queries = append(t.queries, q)
		}
	}
	// Copies take candidates, so a few queries with many would raise everyone's effort.
	slices.SortStableFunc(t.queries, func(a, b heldOut) int { return a.copies - b.copies })
	if len(t.queries) > 0 {
		t.copies = max(1, t.queries[len(t.queries)*15/16].copies)
		t.queries = slices.DeleteFunc(t.queries, func(q heldOut) bool { return q.copies > t.copies })
	}
	return t
}

// recall returns the share of their k nearest that the queries found, and its standard error. found has t.copies more than k
// for each. A row that ties with the k-th nearest counts.
func (t *truth) recall(found ops.Neighbors, k int) (mean, standardError float64) {
	var sum, squares int
	for _, q := range t.queries {
		keys, hits := t.Keys[q.index*t.K:][:t.K], 0
		limit := keys[k-1]
		if limit >= q.least {
			limit = keys[k-1+q.copies]
		}
		for _, key := range found.Keys[q.index*found.K:][:found.K] {
			if key <= limit && hits < k && !q.isCopy(key) {
				hits++
			}
		}
		sum, squares = sum+hits, squares+hits*hits
	}
	n := float64(len(t.queries))
	variance := float64(len(t.queries)*squares-sum*sum) / (n * n)
	return float64(sum) / (n * float64(k)), math.Sqrt(variance/n) / float64(k)
}
