// Package valid says which numbers and arguments the library can compute on, and holds the errors for the others.
package valid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// MaxMagnitude is the greatest value whose squares can be summed over any matrix in float64.
const MaxMagnitude = 1e144

// minMagnitude is where the squares of differences begin to underflow.
const minMagnitude = 1e-138

// Usable reports whether v is finite and not too large.
func Usable(v float64) bool { return -MaxMagnitude <= v && v <= MaxMagnitude }

// Squarable reports whether differences between values of v's magnitude can be squared without underflow.
func Squarable(v float64) bool { return math.Abs(v) >= minMagnitude }

// Check returns an error for the first number that is not usable.
func Check(input string, h matrix.Host) error {
	if h.Float32 {
		return checkValues(input, h, h.Float32s)
	}
	return checkValues(input, h, h.Float64s)
}

func checkValues[T matrix.Float](input string, h matrix.Host, values []T) error {
	const taskValues = 1 << 18
	if h.Rows*h.Cols <= taskValues {
		return checkRows(input, h, values, 0, h.Rows)
	}
	block := 1 + taskValues/h.Cols
	errs := make([]error, parallel.CeilDiv(h.Rows, block))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), h.Rows, block, func(_, start, end int) {
		errs[start/block] = checkRows(input, h, values, start, end)
	})
	return cmp.Or(errs...)
}

func checkRows[T matrix.Float](input string, h matrix.Host, values []T, start, end int) error {
	for row := start; row < end && h.Cols > 0; row++ {
		for col, v := range values[row*h.Stride:][:h.Cols] {
			if !Usable(float64(v)) {
				return &data.ValueError{Input: input, Row: row, Col: col, Value: float64(v)}
			}
		}
	}
	return nil
}

// CheckCSR is Check for sparse rows.
func CheckCSR(input string, c matrix.CSR) error {
	for p := c.Offsets[0]; p < c.Offsets[c.Rows]; p++ {
		if v := c.Value(p); !Usable(v) {
			return &data.ValueError{Input: input, Row: c.RowOf(p), Col: int(c.Indices[p]), Value: v}
		}
	}
	return nil
}

// CheckOnHost is Check for host rows of either layout.
func CheckOnHost(input string, rows *matrix.Storage) error {
	if rows.Shape().Sparse {
		return CheckCSR(input, rows.OnHostCSR())
	}
	return Check(input, rows.OnHost())
}

// Magnitudes is the least and greatest absolute value in a matrix, zeros aside.
// Both are zero if there is nothing else.
type Magnitudes struct{ Least, Greatest float64 }

// CheckFit refuses data whose distances would all round to zero.
func (m Magnitudes) CheckFit() error {
	if m.Greatest > 0 && m.Greatest < minMagnitude {
		return fmt.Errorf("%w: the largest magnitude in X is %g, which is too small to square in float64; rescale the data",
			data.ErrInvalidInput, m.Greatest)
	}
	return nil
}

// ErrNilContext is a call that was given no context.
var ErrNilContext = fmt.Errorf("%w: %w", data.ErrInvalidInput, gpu.ErrNilContext)

// ErrOverflow is finite input whose result is not.
var ErrOverflow = fmt.Errorf("%w: the result overflows; rescale the data", data.ErrInvalidInput)

// Unsupported is the error for a method that a model lacks. It lets a caller tell that from bad rows, and try another.
type Unsupported string

func (e Unsupported) Error() string { return string(e) }

func (Unsupported) Unwrap() []error { return []error{data.ErrInvalidInput, errors.ErrUnsupported} }

// Finite reports whether every value is finite.
func Finite(values ...float64) bool {
	for _, v := range values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// Targets checks that y has an element for each row. Labels and numbers each keep their wording, which programs may match.
func Targets[Y int | float64](y []Y, rows int) error {
	if len(y) == rows {
		return nil
	}
	what := "length of y"
	if _, areLabels := any(y).([]int); areLabels {
		what = "number of rows in y"
	}
	return &data.ShapeError{What: what, Got: len(y), Want: rows}
}

// HostResult refuses a dense result that does not fit in memory, before the work of computing it.
func HostResult(shape matrix.Shape) error {
	return shape.CheckDense("a result", "make fewer columns, or take the rows in batches")
}
