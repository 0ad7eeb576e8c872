package kdtree

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// taskRows is few enough rows to stay in a core's cache while it splits them all the way down.
const taskRows = 1 << 12

// directions returns the rows scaled to unit length, and lists the zero rows, which have no direction.
func directions(ctx context.Context, h matrix.Host) (unit matrix.Host, undirected []int32, err error) {
	unit = matrix.NewHost(matrix.Shape{Rows: h.Rows, Cols: h.Cols})
	lost := hostmemory.Make[bool](h.Rows)
	err = parallel.Blocks(ctx, parallel.Workers(), h.Rows, taskRows, func(_, start, end int) {
		for row := start; row < end; row++ {
			lost[row] = !ops.Prepare(unit.Float64s[row*h.Cols:][:h.Cols], &h, row, ops.Cosine)
		}
	})
	return unit, ops.ActiveRows(lost), err
}

// entry is a row, and its value in the column that is being split.
type entry struct {
	value float64
	row   int32
}

// arrange orders the rows, but for those left out, by recursive median splits: each aligned run of 2^i leaves
// is split at its middle along its widest column.
func arrange(ctx context.Context, h *matrix.Host, leftOut []int32) ([]entry, error) {
	order := hostmemory.Make[entry](h.Rows - len(leftOut))
	err := parallel.Blocks(ctx, parallel.Workers(), h.Rows, 8*taskRows, func(_, start, end int) {
		passed, _ := slices.BinarySearch(leftOut, int32(start))
		for row := start; row < end; row++ {
			if passed < len(leftOut) && int(leftOut[passed]) == row {
				passed++
			} else {
				order[row-passed].row = int32(row)
			}
		}
	})
	for runLength := max(1<<bits.Len(uint(h.Rows-1)), taskRows); runLength >= taskRows && err == nil; runLength /= 2 {
		lowest := runLength
		if runLength == taskRows {
			lowest = 2 * LeafRows
		}
		err = parallel.Blocks(ctx, parallel.Workers(), len(order), runLength, func(_, start, end int) {
			for size := runLength; size >= lowest; size /= 2 {
				for first := start; first+size/2 < end; first += size {
					split(h, order[first:min(first+size, end)], size/2)
				}
			}
		})
	}
	return order, err
}

// split moves the left least entries along the widest column to the front. Entries that tie at the cut are
// split again by another column, or else copies of a few rows would be scattered over every leaf.
func split(h *matrix.Host, entries []entry, left int) {
	for len(entries) > 0 {
		if h.Float32 {
			loadWidest(h.Float32s, h.Stride, h.Cols, entries)
		} else {
			loadWidest(h.Float64s, h.Stride, h.Cols, entries)
		}
		entries, left = selectLeast(entries, left)
	}
}

// loadWidest gives the entries their values in the column that varies most over a sample of them, or
// their row numbers if they are all copies of one row.
func loadWidest[T matrix.Float](values []T, stride, cols int, entries []entry) {
	var sums, squares Point
	origin, sampled := values[int(entries[0].row)*stride:][:cols], 0.0
	for i := 0; i < len(entries); i += max(2, len(entries)/128) {
		for col, v := range values[int(entries[i].row)*stride:][:cols] {
			offset := float64(v) - float64(origin[col])
			sums[col] += offset
			squares[col] += offset * offset
		}
		sampled++
	}
	widest, most := -1, 0.0
	for col := range cols {
		if variance := squares[col] - sums[col]*sums[col]/sampled; variance > most {
			widest, most = col, variance
		}
	}
	for i := 1; i < len(entries) && widest < 0; i++ {
		for col, v := range values[int(entries[i].row)*stride:][:cols] {
			if v != origin[col] {
				widest = col
			}
		}
	}
	for i, e := range entries {
		if widest < 0 {
			entries[i].value = float64(e.row)
		} else {
			entries[i].value = float64(values[int(e.row)*stride+widest])
		}
	}
}

// selectLeast is quickselect: it moves the count least entries to the front. If the cut falls among equal
// ones, it returns them, and how many of them are before it.
func selectLeast(entries []entry, count int) (tied []entry, before int) {
	random := uint64(len(entries))
	draw := func() float64 {
		var i int
		random, i = rng.Draw(random, len(entries))
		return entries[i].value
	}
	for count > 0 && count < len(entries) {
		a, b, c := draw(), draw(), draw()
		pivot := max(min(a, b), min(max(a, b), c))
		cut := partition(entries, pivot, false)
		if cut == 0 {
			// The pivot is the least, and its copies need no order among themselves.
			if cut = partition(entries, pivot, true); cut > count {
				return entries[:cut], count
			}
		}
		if cut > count {
			entries = entries[:cut]
		} else {
			entries, count = entries[cut:], count-cut
		}
	}
	return nil, 0
}

// partition moves the entries below the pivot to the front, with no branch to mispredict, and counts them.
func partition(entries []entry, pivot float64, orEqual bool) (cut int) {
	for i, e := range entries {
		entries[i], entries[cut] = entries[cut], e
		cut += oneIf(e.value < pivot) | oneIf(orEqual)&oneIf(e.value <= pivot)
	}
	return cut
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Order returns usable rows in the order of their tree's leaves, the same for any number of workers.
func Order(ctx context.Context, h matrix.Host) ([]int32, error) {
	entries, err := arrange(ctx, &h, nil)
	if err != nil {
		return nil, err
	}
	rows := hostmemory.Make[int32](h.Rows)
	return rows, parallel.Each(ctx, h.Rows, func(place int) { rows[place] = entries[place].row })
}
