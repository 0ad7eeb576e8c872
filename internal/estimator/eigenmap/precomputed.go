package eigenmap

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// leastWeight is the least share of the greatest weight that is kept. Float32 then has room for the inverse of any degree.
const leastWeight = 1e-30

// adjacencyOf returns the graph of (X + X') / 2 without its diagonal. Its weights are float32, in units of the greatest value in X.
func adjacencyOf(ctx context.Context, x *matrix.Storage) (edges ops.Adjacency, unit float64, err error) {
	if shape := x.Shape(); shape.Cols != shape.Rows {
		return edges, 0, &data.ShapeError{What: "number of columns in X, a precomputed affinity,", Got: shape.Cols, Want: shape.Rows}
	}
	rows, err := x.CSR(ctx)
	if err == nil {
		err = valid.CheckCSR("X", rows)
	}
	if err == nil {
		unit, err = greatestWeight(ctx, rows)
	}
	if err != nil {
		return edges, 0, err
	}
	columns := rows.Transposed()
	eachArc := func(v int, visit func(ops.Arc)) {
		i, j := rows.Offsets[v], columns.Offsets[v]
		for i < rows.Offsets[v+1] || j < columns.Offsets[v+1] {
			to, sum := min(indexAt(&rows, v, i), indexAt(&columns, v, j)), 0.0
			if indexAt(&rows, v, i) == to {
				sum, i = rows.Value(i), i+1
			}
			if indexAt(&columns, v, j) == to {
				sum, j = sum+columns.Value(j), j+1
			}
			if weight := sum / unit / 2; to != v && weight >= leastWeight {
				visit(ops.Arc{To: int32(to), Weight: float32(weight)})
			}
		}
	}
	edges.Offsets = hostmemory.Make[int64](rows.Rows + 1)
	err = rows.EachRange(ctx, func(start, end int) {
		for v := start; v < end; v++ {
			eachArc(v, func(ops.Arc) { edges.Offsets[v+1]++ })
		}
	})
	if err != nil {
		return edges, 0, err
	}
	for v := range rows.Rows {
		edges.Offsets[v+1] += edges.Offsets[v]
	}
	edges.List = hostmemory.Make[ops.Arc](int(edges.Offsets[rows.Rows]))
	return edges, unit, rows.EachRange(ctx, func(start, end int) {
		next := edges.Offsets[start]
		for v := start; v < end; v++ {
			eachArc(v, func(arc ops.Arc) { edges.List[next], next = arc, next+1 })
		}
	})
}

// indexAt returns the column at a position of a row, or one past the last column at the row's end.
func indexAt(c *matrix.CSR, row, position int) int {
	if position == c.Offsets[row+1] {
		return c.Cols
	}
	return int(c.Indices[position])
}

// greatestWeight refuses a negative value. It ignores the diagonal.
func greatestWeight(ctx context.Context, rows matrix.CSR) (greatest float64, err error) {
	for row := 0; row < rows.Rows && ctx.Err() == nil; row++ {
		for i := rows.Offsets[row]; i < rows.Offsets[row+1]; i++ {
			switch value := rows.Value(i); {
			case int(rows.Indices[i]) == row:
			case value < 0:
				return 0, fmt.Errorf("%w: X has the negative affinity %v at row %d, column %d", data.ErrInvalidInput, value, row, rows.Indices[i])
			default:
				greatest = max(greatest, value)
			}
		}
	}
	return greatest, ctx.Err()
}
