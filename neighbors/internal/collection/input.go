package collection

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// taskValues is how many values are worth a goroutine's copying or checking.
const taskValues = 1 << 18

// vectorsOf returns checked float32 rows on the host. They are the matrix's own, if those are such.
func vectorsOf(ctx context.Context, x *matrix.Storage) (given matrix.Host, err error) {
	if given = x.OnHost(); x.Device() != nil {
		// Unlike Host, this leaves no copy with the caller's matrix.
		if given, err = x.Head(ctx, given.Rows); err != nil {
			return given, err
		}
	}
	rows := given
	if !given.Float32 {
		rows = matrix.NewHost(matrix.Shape{Rows: given.Rows, Cols: given.Cols, Float32: true})
	}
	var isBad atomic.Bool
	err = parallel.Blocks(ctx, parallel.Workers(), rows.Rows, 1+taskValues/rows.Cols, func(_, start, end int) {
		for row := start; row < end; row++ {
			vector := rows.Float32s[row*rows.Stride:][:rows.Cols]
			if !given.Float32 {
				round(vector, given.Float64s[row*given.Stride:][:given.Cols])
			}
			if !isFinite(vector) {
				isBad.Store(true)
			}
		}
	})
	if err == nil && isBad.Load() {
		err = explain(given)
	}
	return rows, err
}

func round(to []float32, from []float64) {
	for col, v := range from {
		if to[col] = float32(v); math.Abs(v) > math.MaxFloat32 {
			to[col] = float32(math.Inf(1)) // Go leaves the conversion of such a value to the machine
		}
	}
}

func isFinite(vector []float32) bool {
	const exponent = 0x7f800000
	for _, v := range vector {
		if math.Float32bits(v)&exponent == exponent {
			return false
		}
	}
	return true
}

// explain returns the error about a value that is not a finite float32.
func explain(h matrix.Host) error {
	for row := range h.Rows {
		for col := range h.Cols {
			if v := h.At(row, col); !valid.Finite(v) {
				return &data.ValueError{Input: "X", Row: row, Col: col, Value: v}
			} else if math.Abs(v) > math.MaxFloat32 {
				return fmt.Errorf("%w: X has %v at row %d, column %d: that is too large for float32, which a collection holds", data.ErrInvalidInput, v, row, col)
			}
		}
	}
	return nil
}
