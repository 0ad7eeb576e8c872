package kdtree

import (
	"context"
	"math/bits"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// taskRows is few enough rows to stay in a core's cache while it splits them all the way down.
const taskRows = 1 << 12

// directions returns the rows scaled to unit length, or none if any has no direction.
func directions(ctx context.Context, h table.Host) (table.Host, error) {
	unit := table.NewHost(table.Shape{Rows: h.Rows, Cols: h.Cols})
	var lost atomic.Bool
	err := parallel.Blocks(ctx, parallel.Workers(), h.Rows, taskRows, func(_, start, end int) {
		for row := start; row < end; row++ {
			if !seam.Prepare(unit.Float64s[row*h.Cols:][:h.Cols], &h, row, seam.Cosine) {
				lost.Store(true)
			}
		}
	})
	if lost.Load() {
		return table.Host{}, err
	}
	return unit, err
}

// entry is a row, and its value in the column that is being split.
type entry struct {
	value float64
	row   int32
}

// arrange orders the rows so that each aligned run of 2^i leaves is split at its middle along one column.
func arrange(ctx context.Context, h *table.Host) ([]entry, error) {
	order := make([]entry, h.Rows)
	err := parallel.Blocks(ctx, parallel.Workers(), h.Rows, 8*taskRows, func(_, start, end int) {
		for row := start; row < end; row++ {
			order[row].row = int32(row)
		}
	})
	for span := max(1<<bits.Len(uint(h.Rows-1)), taskRows); span >= taskRows && err == nil; span /= 2 {
		lowest := span
		if span == taskRows {
			lowest = 2 * LeafRows
		}
		err = parallel.Blocks(ctx, parallel.Workers(), h.Rows, span, func(_, start, end int) {
			for size := span; size >= lowest; size /= 2 {
				for first := start; first+size/2 < end; first += size {
					split(h, order[first:min(first+size, end)], size/2)
				}
			}
		})
	}
	return order, err
}

func split(h *table.Host, entries []entry, left int) {
	if h.Single {
		loadWidest(h.Float32s, h.Stride, h.Cols, entries)
	} else {
		loadWidest(h.Float64s, h.Stride, h.Cols, entries)
	}
	selectLeast(entries, left)
}

// loadWidest gives the entries their values in the column that varies most over a sample of them.
func loadWidest[T table.Float](values []T, stride, cols int, entries []entry) {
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
	widest, most := 0, 0.0
	for col := range cols {
		if spread := squares[col] - sums[col]*sums[col]/sampled; spread > most {
			widest, most = col, spread
		}
	}
	for i := range entries {
		entries[i].value = float64(values[int(entries[i].row)*stride+widest])
	}
}

// selectLeast moves the count least entries to the front.
func selectLeast(entries []entry, count int) {
	random := uint64(len(entries))
	draw := func() float64 {
		random = random*6364136223846793005 + 1442695040888963407
		return entries[(random>>32)*uint64(len(entries))>>32].value
	}
	for count > 0 && count < len(entries) {
		a, b, c := draw(), draw(), draw()
		pivot := max(min(a, b), min(max(a, b), c))
		cut := partition(entries, pivot, false)
		if cut == 0 {
			// The pivot is the least, and its copies need no order among themselves.
			if cut = partition(entries, pivot, true); cut >= count {
				return
			}
		}
		if cut > count {
			entries = entries[:cut]
		} else {
			entries, count = entries[cut:], count-cut
		}
	}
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
