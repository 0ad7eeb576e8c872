// Package topk selects the rows with the greatest keys, in bounded memory.
package topk

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Ranking keeps the rows with the greatest positive keys, ties to the lowest row.
type Ranking struct {
	count int
	least float64 // no smaller key can still get in
	rows  []ops.Ranked
}

// New returns a ranking that keeps count rows.
func New(count int) *Ranking {
	return &Ranking{count: count, least: math.SmallestNonzeroFloat64}
}

// Offer enters a row. Rows may come in any order.
func (r *Ranking) Offer(row ops.Ranked) {
	if row.Key < r.least {
		return
	}
	if r.rows = append(r.rows, row); len(r.rows) > 2*r.count+64 {
		r.least = r.Best()[r.count-1].Key
	}
}

// Best returns the rows kept, greatest key first.
func (r *Ranking) Best() []ops.Ranked {
	slices.SortFunc(r.rows, func(a, b ops.Ranked) int { return cmp.Or(cmp.Compare(b.Key, a.Key), a.Row-b.Row) })
	r.rows = r.rows[:min(len(r.rows), r.count)]
	return r.rows
}
