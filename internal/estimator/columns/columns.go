// Package columns picks columns of sparse rows on the host, for the solvers whose work should follow the stored values.
package columns

import (
	"cmp"
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/sparsegram"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Gatherer copies the listed columns, which increase, of the rows of all ranks.
type Gatherer func(cols []int) (matrix.CSR, error)

// Of returns the Gatherer of sparse input, for an algorithm that backend.Run has called.
func Of(ctx context.Context, in ranks.Input) Gatherer {
	return func(cols []int) (own matrix.CSR, err error) {
		if in.OwnRows() > 0 {
			if own, err = matrix.Of(in.Own).CSRInUse(ctx); err == nil {
				own, err = pick(ctx, own, cols)
			}
		}
		if in.Group == nil {
			return own, err
		}
		return stack(in.Group, own, len(cols), err)
	}
}

// Split is sparsegram.ShiftedColumns, as a list of columns.
func Split(x matrix.CSR, origin []float64) (split []lsq.SparseColumn, rest []float64) {
	t, rest := sparsegram.ShiftedColumns(x, origin)
	for col := range t.Rows {
		start, end := t.Offsets[col], t.Offsets[col+1]
		split = append(split, lsq.SparseColumn{Rows: t.Indices[start:end], Values: t.Float64s[start:end]})
	}
	return split, rest
}

// stack gives every rank the rows of all. failure is this rank's error in finding its own.
func stack(g *ranks.Group, own matrix.CSR, cols int, failure error) (matrix.CSR, error) {
	var packed []float64 // for each row its length, and then the index and value of each entry
	for row := 0; row < own.Rows && failure == nil; row++ {
		packed = append(packed, float64(own.Offsets[row+1]-own.Offsets[row]))
		for p := own.Offsets[row]; p < own.Offsets[row+1]; p++ {
			packed = append(packed, float64(own.Indices[p]), own.Value(p))
		}
	}
	packed, err := ranks.Concat(g, "sparse columns", packed, failure)
	offsets, indices, values := []int{0}, []int32{}, []float64{}
	for len(packed) > 0 {
		end := 1 + 2*int(packed[0])
		for i := 1; i < end; i += 2 {
			indices, values = append(indices, int32(packed[i])), append(values, packed[i+1])
		}
		offsets, packed = append(offsets, len(values)), packed[end:]
	}
	return matrix.CSROf(cols, offsets, indices, values), err
}

// pick copies the listed columns, which increase.
func pick(ctx context.Context, x matrix.CSR, cols []int) (matrix.CSR, error) {
	places, offsets := hostmemory.Make[int32](x.Cols), hostmemory.Make[int](x.Rows+1) // places count from 1
	for i, col := range cols {
		places[col] = int32(i + 1)
	}
	err := x.EachRange(ctx, func(start, end int) {
		for row := start; row < end; row++ {
			count := int32(0)
			for _, col := range x.Indices[x.Offsets[row]:x.Offsets[row+1]] {
				count += min(places[col], 1)
			}
			offsets[row+1] = int(count)
		}
	})
	for row := range x.Rows {
		offsets[row+1] += offsets[row]
	}
	picked := matrix.NewCSR(len(cols), offsets, x.Float32)
	return picked, cmp.Or(err, x.EachRange(ctx, func(start, end int) {
		if x.Float32 {
			copyPlaced[float32](picked.Slice(start, end-start), x.Slice(start, end-start), places)
		} else {
			copyPlaced[float64](picked.Slice(start, end-start), x.Slice(start, end-start), places)
		}
	}))
}

// copyPlaced writes every entry and keeps only some, since a branch would often be mispredicted.
func copyPlaced[T matrix.Float](to, from matrix.CSR, places []int32) {
	out, in := matrix.ValuesOf[T](to), matrix.ValuesOf[T](from)
	for p, next, end := from.Offsets[0], to.Offsets[0], to.Offsets[to.Rows]; next < end; p++ {
		place := places[from.Indices[p]]
		to.Indices[next], out[next] = place-1, in[p]
		next += int(min(place, 1))
	}
}
