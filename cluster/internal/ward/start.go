package ward

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// start makes a cluster of each distinct row with its copies, since no filter could tell those apart. It returns the
// clusters, each one's first row, and the merges of the copies.
func start(ctx context.Context, h matrix.Host) (c *ops.Centroids, rows []int32, merges []merge, err error) {
	firsts, err := robust.FirstEqualRows(ctx, &h, ops.Euclidean, h.Rows, func(row int) int { return row })
	if err != nil {
		return nil, nil, nil, err
	}
	rows, merges = hostmemory.Make[int32](h.Rows)[:0], hostmemory.Make[merge](h.Rows - 1)[:0]
	sizes := hostmemory.Make[int32](h.Rows)
	for row, first := range firsts {
		if sizes[first]++; int(first) == row {
			rows = append(rows, first)
		} else {
			merges = append(merges, merge{ops.Merge{A: first, B: int32(row)}, sizes[first]})
		}
	}
	values := len(rows) * h.Cols
	c = &ops.Centroids{Cols: h.Cols, Anchors: hugepage.Unzeroed[float64](values), Offsets: hugepage.Unzeroed[float64](values), Sizes: hostmemory.Make[int32](len(rows))}
	c.Origin, c.Leads = survey(h, rows)
	if rows, err = arrange(ctx, h, rows, c.Leads); err != nil {
		return nil, nil, nil, err
	}
	return c, rows, merges, parallel.Each(ctx, len(rows), func(slot int) {
		anchor, offset := c.Row(int32(slot))
		clear(offset)
		ops.Prepare(anchor, &h, int(rows[slot]), ops.Euclidean)
		c.Sizes[slot] = sizes[rows[slot]]
	})
}

// survey returns the medians of a sample of the rows, and the columns in which it lies farthest from them.
func survey(h matrix.Host, rows []int32) (medians []float64, widest []int) {
	const sampled = 64
	sample := robust.StratifiedSample(len(rows), min(len(rows), sampled))
	medians, widest = hostmemory.Make[float64](h.Cols), hostmemory.Make[int](h.Cols)
	spreads, values := hostmemory.Make[float64](h.Cols), make([]float64, len(sample))
	for col := range h.Cols {
		for i, at := range sample {
			values[i] = h.At(int(rows[at]), col)
		}
		slices.Sort(values)
		medians[col], widest[col] = values[len(values)/2], col
		for _, v := range values {
			spreads[col] += math.Abs(v - medians[col])
		}
	}
	slices.SortStableFunc(widest, func(a, b int) int { return cmp.Compare(spreads[b], spreads[a]) })
	return medians, widest[:min(h.Cols, ops.MaxLeadColumns)]
}

// arrange returns the rows in the order of a kd-tree over some columns.
func arrange(ctx context.Context, h matrix.Host, rows []int32, cols []int) ([]int32, error) {
	points := matrix.NewHost(matrix.Shape{Rows: len(rows), Cols: len(cols)})
	err := parallel.Each(ctx, len(rows), func(i int) {
		for j, col := range cols {
			points.Float64s[i*len(cols)+j] = h.At(int(rows[i]), col)
		}
	})
	if err != nil {
		return nil, err
	}
	order, err := kdtree.Order(ctx, points)
	for place, i := range order {
		order[place] = rows[i]
	}
	return order, err
}
