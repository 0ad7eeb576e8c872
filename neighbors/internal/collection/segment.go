package collection

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// segment is immutable vectors in the order of their ids. So an id is found with no map, and a tie that goes to the lowest
// row goes to the lowest id.
type segment[K ID] struct {
	ids  []K
	rows matrix.Host // contiguous float32

	unfiltered memo
}

func newSegment[K ID](ids []K, rows matrix.Host) *segment[K] {
	return &segment[K]{ids: ids, rows: rows, unfiltered: newMemo()}
}

func (s *segment[K]) vector(row int) []float32 {
	return s.rows.Float32s[row*s.rows.Cols:][:s.rows.Cols]
}

// withIndex returns the part in which every row is live.
func (s *segment[K]) withIndex(x *index) part[K] {
	return part[K]{segment: s, index: x, live: ops.AllRows(len(s.ids)), count: len(s.ids)}
}

// sortedCopy returns the segment of a batch. Of the rows of one id it keeps the last, as putting them one by one would.
func sortedCopy[K ID](ctx context.Context, ids []K, rows matrix.Host) (*segment[K], error) {
	type entry struct {
		id  K
		row int
	}
	entries := make([]entry, len(ids))
	for row, id := range ids {
		entries[row] = entry{id, row}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.id, b.id), b.row-a.row) })
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.id == b.id })
	sorted, order := make([]K, len(entries)), make([]int, len(entries))
	for i, e := range entries {
		sorted[i], order[i] = e.id, e.row
	}
	rows, err := rows.Take(ctx, order)
	return newSegment(sorted, rows), err
}

// mergedCopy returns the segment of the live rows of some parts.
func mergedCopy[K ID](ctx context.Context, parts []part[K], cols int) (*segment[K], error) {
	type entry struct {
		id        K
		part, row int32
	}
	// Starting from the smallest, the merges together cost little more than the last.
	parts = slices.SortedFunc(slices.Values(parts), func(a, b part[K]) int { return a.count - b.count })
	var entries []entry
	for i, p := range parts {
		merged := make([]entry, 0, len(entries)+p.count)
		for _, row := range p.live.First(p.count) {
			for ; len(entries) > 0 && entries[0].id < p.ids[row]; entries = entries[1:] {
				merged = append(merged, entries[0])
			}
			merged = append(merged, entry{p.ids[row], int32(i), row})
		}
		entries = append(merged, entries...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s := newSegment(make([]K, len(entries)), matrix.NewHost(matrix.Shape{Rows: len(entries), Cols: cols, Float32: true}))
	return s, parallel.Blocks(ctx, parallel.Workers(), len(entries), 1+taskValues/cols, func(_, start, end int) {
		for row := start; row < end; row++ {
			e := entries[row]
			s.ids[row] = e.id
			copy(s.vector(row), parts[e.part].vector(int(e.row)))
		}
	})
}

// index is what searches a segment. It is freed when the last snapshot that has it is released.
type index struct {
	*backend.Corpus
	placement accel.Placement
	isKept    bool // false for a segment no larger than the buffer, which is searched as that is

	users atomic.Int64
	freed chan struct{}
}

var unindexed = accel.Placement{Backend: accel.CPU, Reason: accel.FasterOnCPU, Detail: "there are too few vectors to index"}

func (c *Collection[K]) noIndex(rows matrix.Host) *index {
	return &index{Corpus: backend.NewCorpus(matrix.OnHost(rows), c.Metric), placement: unindexed, freed: make(chan struct{})}
}

// buildIndex returns the index of a new segment: an approximate one, if that is wanted and the rows are many.
func (c *Collection[K]) buildIndex(ctx context.Context, method string, rows matrix.Host) (*index, error) {
	if rows.Rows < c.limits.ApproximateRows {
		return c.keepIndex(ctx, method, rows, nil)
	}
	return kept(ivf.Keep(ctx, method, matrix.Wrap[data.Matrix](matrix.OnHost(rows)), c.Settings.Settings))
}

// keepIndex returns an index through a file that is already calibrated, or an exact one if that is nil.
func (c *Collection[K]) keepIndex(ctx context.Context, method string, rows matrix.Host, file *ops.CalibratedFile) (*index, error) {
	x := c.noIndex(rows)
	if file == nil && rows.Rows <= c.limits.BufferRows {
		return x, nil
	}
	return kept(x.WithFile(file).Keep(ctx, method))
}

func kept(corpus *backend.Corpus, placement accel.Placement, err error) (*index, error) {
	if err != nil {
		return nil, err
	}
	return &index{Corpus: corpus, placement: placement, isKept: true, freed: make(chan struct{})}, nil
}
