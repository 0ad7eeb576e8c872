package manifold

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// copyStart checks InitEmbedding, and returns it in float32. components is zero if any number will do.
func copyStart(ctx context.Context, given mat.Matrix, rows, components int) ([]float32, error) {
	host, err := estimator.OnHost(ctx, "InitEmbedding", given)
	switch {
	case err != nil:
		return nil, err
	case host.Rows != rows:
		return nil, &data.ShapeError{What: "number of rows in InitEmbedding", Got: host.Rows, Want: rows}
	case components > 0 && host.Cols != components:
		return nil, &data.ShapeError{What: "number of columns in InitEmbedding", Got: host.Cols, Want: components}
	}
	start := hostmemory.Make[float32](rows * host.Cols)[:0]
	for row := range rows {
		for col := range host.Cols {
			v := host.At(row, col)
			if !valid.Usable(v) {
				return nil, &data.ValueError{Input: "InitEmbedding", Row: row, Col: col, Value: v}
			}
			if math.Abs(v) > maxPosition {
				return nil, valid.Within(fmt.Sprintf("InitEmbedding at row %d, column %d", row, col), v, -maxPosition, maxPosition)
			}
			start = append(start, float32(v))
		}
	}
	return start, nil
}

// bindStart saves what copyStart returned, and loads it into the setting.
func bindStart(start *[]float32, setting *mat.Matrix, rows, components int) modelfile.Array {
	return modelfile.Convert("init", 2, func() ([]float32, []int) { return *start, []int{rows, components} },
		func(values []float32, shape []int) error {
			*setting = matrixOf(values, shape[1])
			return nil
		})
}

func initTwice(init Init) error {
	return &data.SettingError{Field: "Init", Value: fmt.Sprintf("%q", init), Want: "empty when InitEmbedding is given"}
}

func isOutOfRange(coordinate float32) bool { return !(math.Abs(float64(coordinate)) <= maxPosition) }

// fixedLists returns a graph in which every row has k neighbours.
func fixedLists(indices []int32, distances []float64, rows, k int) *neighbors.Neighbors {
	offsets := hostmemory.Make[int](rows + 1)
	for i := range offsets {
		offsets[i] = i * k
	}
	return &neighbors.Neighbors{Indices: parallel.Widen(indices), Distances: distances, Offsets: offsets}
}

// copyKNN checks a graph, and returns the first k neighbours of each row apart from itself.
func copyKNN(ctx context.Context, g *neighbors.Neighbors, rows, k int) (*ops.Neighbors, error) {
	switch {
	case g.Len() != rows:
		return nil, &data.ShapeError{What: "number of rows in PrecomputedKNN", Got: g.Len(), Want: rows}
	case len(g.Distances) != len(g.Indices):
		return nil, &data.ShapeError{What: "length of PrecomputedKNN.Distances", Got: len(g.Distances), Want: len(g.Indices)}
	case g.Offsets[0] < 0 || g.Offsets[rows] > len(g.Indices) || !slices.IsSorted(g.Offsets):
		return nil, fmt.Errorf("%w: PrecomputedKNN.Offsets must rise, within the %d indices", data.ErrInvalidInput, len(g.Indices))
	case len(g.Indices) < rows*k:
		return nil, fmt.Errorf("%w: PrecomputedKNN has %d neighbours, and NNeighbors calls for %d for each of %d rows",
			data.ErrInvalidInput, len(g.Indices), k, rows)
	}
	const block = 2048
	found := &ops.Neighbors{K: k, Rows: hostmemory.Make[int32](rows * k), Keys: hostmemory.Make[float64](rows * k)}
	errs := make([]error, parallel.CeilDiv(rows, block))
	err := parallel.Blocks(ctx, parallel.Workers(), rows, block, func(_, start, end int) {
		sorted := make([]int32, k)
		for row := start; row < end && errs[start/block] == nil; row++ {
			errs[start/block] = copyNeighbors(g, row, found.Rows[row*k:][:k], found.Keys[row*k:][:k], sorted)
		}
	})
	return found, cmp.Or(err, cmp.Or(errs...))
}

func copyNeighbors(g *neighbors.Neighbors, row int, indices []int32, distances []float64, sorted []int32) error {
	invalid := func(format string, args ...any) error {
		return fmt.Errorf("%w: row %d of PrecomputedKNN %s", data.ErrInvalidInput, row, fmt.Sprintf(format, args...))
	}
	listed, measured := g.Row(row)
	taken := 0
	for col := 0; col < len(listed) && taken < len(indices); col++ {
		switch index, distance := listed[col], measured[col]; {
		case index == row:
		case index < 0 || index >= g.Len():
			return invalid("lists row %d, and X has %d", index, g.Len())
		case !valid.Usable(distance):
			return &data.ValueError{Input: "PrecomputedKNN.Distances", Row: row, Col: col, Value: distance}
		case distance < 0:
			return invalid("has the negative distance %v", distance)
		case taken > 0 && distance < distances[taken-1]:
			return invalid("is not in order of distance")
		default:
			indices[taken], distances[taken] = int32(index), distance
			taken++
		}
	}
	if taken < len(indices) {
		return invalid("lists %d other rows, and NNeighbors calls for %d", taken, len(indices))
	}
	copy(sorted, indices)
	if slices.Sort(sorted); len(slices.Compact(sorted)) < taken {
		return invalid("lists a row twice")
	}
	return nil
}

// classesOf numbers the labels from zero, and leaves -1 as it is.
func classesOf(y []int, rows int) ([]int32, error) {
	if len(y) != rows {
		return nil, &data.ShapeError{What: "length of y", Got: len(y), Want: rows}
	}
	classes, numbers := hostmemory.Make[int32](rows), map[int]int32{-1: -1}
	for i, label := range y {
		number, seen := numbers[label]
		if !seen {
			number = int32(len(numbers) - 1)
			numbers[label] = number
		}
		classes[i] = number
	}
	return classes, nil
}
