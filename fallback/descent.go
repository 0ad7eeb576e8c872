package fallback

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// descent is NN-descent (Dong, Charikar and Li, 2011): a neighbour's neighbours are likely to be near,
// so each round compares the rows around each row with one another.
type descent struct {
	crew
	simd.Pairs
	n       int
	nearest *shortlists
	exact   panels // only for its keys
}

// descentSize is a few more than were asked for, which buys much recall.
func descentSize(k int) int { return max(k+k/8+5, 16) }

// descentPays reports whether exact search would take several times as long. That must not depend on
// the machine, or its answers would.
func descentPays(shape matrix.Shape, metric ops.Metric, k int) bool {
	// Nanoseconds for a row, measured on one AVX2 core.
	perColumn := 1.0 / 40
	if metric == ops.Manhattan {
		perColumn = 1.0 / 6
	}
	exact := float64(shape.Rows) * float64(shape.Cols+8) * perColumn
	approximate := float64(descentSize(k)) * (2200 + 3*float64(shape.Cols))
	const treeColumns = 8 // up to which exact search prunes nearly everything
	return shape.Cols > treeColumns && shape.Rows > max(4096, 16*descentSize(k)) && exact > 3*approximate
}

// descend returns likely neighbours of checked rows, with their exact keys. The rows outnumber descentSize.
func descend(c crew, h matrix.Host, metric ops.Metric, r ops.GraphRequest) (ops.Neighbors, error) {
	size := descentSize(r.K)
	d := &descent{crew: c, n: h.Rows, nearest: newShortlists(h.Rows, size), exact: panels{host: h, metric: metric}}
	if err := d.pack(h, metric); err != nil {
		return ops.Neighbors{}, err
	}
	order, err := d.plant(ops.Mix(r.Seed, 0))
	fresh, old := newShortlists(d.n, min(size, 48)), newShortlists(d.n, min(size, 48))
	rounds, changed := max(5, math.Ilogb(float64(d.n))), d.n*size
	for round := 0; err == nil && round < rounds && changed > d.n*size/500; round++ {
		r.Report(round, rounds)
		if err = d.sample(fresh, old, ops.Mix(r.Seed, uint64(1+round))); err == nil {
			changed, err = d.joinAll(order, fresh, old)
		}
	}
	if err != nil {
		return ops.Neighbors{}, err
	}
	return d.finish(h, order, r.K)
}

// pack makes the float32 copy, in a frame that keeps its digits, and empties the lists.
func (d *descent) pack(h matrix.Host, metric ops.Metric) error {
	chosen, width := ops.CenteringSample(h.Rows), h.Cols
	sample := make([]float64, len(chosen)*h.Cols)
	for i, row := range chosen {
		ops.Prepare(sample[i*h.Cols:][:h.Cols], &h, row, metric)
	}
	frame := ops.NewCentering(sample, h.Cols, false)
	if metric == ops.Cosine {
		width++ // for rows of zeros, which are at right angles to all others
		d.exact.inverseNorms = make([]float64, d.n)
	}
	width = parallel.RoundUp(width, 8)
	d.Pairs = simd.Pairs{Values: make([]float32, d.n*width), Width: width, Absolute: metric == ops.Manhattan}
	return d.each(d.n, width, func(start, end int) {
		wide := make([]float64, h.Cols)
		for i := start; i < end; i++ {
			row := d.Row(int32(i))
			if metric == ops.Cosine {
				ops.Prepare(wide, &h, i, ops.Euclidean)
				d.exact.inverseNorms[i] = simd.InverseNorm(wide)
			}
			if !ops.Prepare(wide, &h, i, metric) {
				row[h.Cols] = float32(frame.Scale)
			}
			for col, v := range wide {
				row[col] = float32((v - frame.Origin[col]) * frame.Scale)
			}
			d.nearest.empty(i)
		}
	})
}

// sample draws the rows to compare around each: among those that it lists, and those that list it.
func (d *descent) sample(fresh, old *shortlists, key uint64) error {
	size := d.nearest.size
	err := d.each(d.n, 4*size, func(start, end int) {
		for i := start; i < end; i++ {
			fresh.empty(i)
			old.empty(i)
		}
	})
	if err != nil {
		return err
	}
	return d.each(d.n, 64*size, func(start, end int) {
		for i := int32(start); i < int32(end); i++ {
			for _, e := range d.nearest.of(int(i)) {
				lists, other := old, e.row()
				if e&unjoined != 0 {
					lists = fresh
				}
				rank := uint32(ops.Mix(key, uint64(min(i, other))<<32|uint64(max(i, other))) >> 34)
				lists.offer(i, newEntry(rank, other))
				lists.offer(other, newEntry(rank, i))
			}
		}
	})
}

// joinAll runs one round, and counts the entries that it brought. Going by a tree's order keeps rows in cache.
func (d *descent) joinAll(order []int32, fresh, old *shortlists) (int, error) {
	size := d.nearest.size
	err := d.each(d.n, size*size, func(start, end int) {
		var drawn []int32
		for i := start; i < end; i++ {
			drawn = fresh.appendRows(drawn[:0], i)
			list := d.nearest.of(i)
			for place, e := range list {
				if list[place] &^= recent; e&unjoined != 0 && slices.Contains(drawn, e.row()) {
					list[place] &^= unjoined
				}
			}
		}
	})
	if err != nil {
		return 0, err
	}
	err = d.each(d.n, size*(8+d.Width/16), func(start, end int) {
		var j joiner
		for _, row := range order[start:end] {
			j.rows = fresh.appendRows(j.rows[:0], int(row))
			few := len(j.rows)
			j.rows = old.appendRows(j.rows, int(row))
			d.join(&j, few)
		}
	})
	if err != nil {
		return 0, err
	}
	var changed atomic.Int64
	err = d.each(len(d.nearest.entries), 2, func(start, end int) {
		var count listEntry
		for _, e := range d.nearest.entries[start:end] {
			count += e & recent / recent
		}
		changed.Add(int64(count))
	})
	return int(changed.Load()), err
}

// finish measures the listed rows exactly, and keeps the first k.
func (d *descent) finish(h matrix.Host, order []int32, k int) (ops.Neighbors, error) {
	size := d.nearest.size
	result := ops.Neighbors{K: k, Rows: make([]int32, d.n*k), Keys: make([]float64, d.n*k)}
	return result, d.each(d.n, size*(16+h.Cols/4), func(start, end int) {
		query, best := probe{values: make([]float64, h.Cols)}, found{make([]int32, 0, size), make([]float64, size)}
		for _, row := range order[start:end] {
			query.directed = ops.Prepare(query.values, &h, int(row), d.exact.metric)
			best.rows = d.nearest.appendRows(best.rows[:0], int(row))
			for i, other := range best.rows {
				best.keys[i] = d.exact.key(&query, int(other))
			}
			best.heapify()
			best.sortHeap()
			copy(result.Rows[int(row)*k:][:k], best.rows)
			copy(result.Keys[int(row)*k:][:k], best.keys)
		}
	})
}
