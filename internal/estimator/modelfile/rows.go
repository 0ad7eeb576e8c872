package modelfile

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// BindRows ties the training rows that a model keeps, which are dense, to the array of their precision.
func BindRows(name32, name64 string, h *matrix.Host) []Array {
	return []Array{Bind(name32, &h.Float32s, &h.Rows, &h.Cols), Bind(name64, &h.Float64s, &h.Rows, &h.Cols)}
}

// RestoreRows completes and checks rows that were decoded.
func RestoreRows(h *matrix.Host) error {
	if h.Float32, h.Stride = h.Float32s != nil, h.Cols; h.Float32 == (h.Float64s != nil) {
		return errors.New("it must have its training rows in one precision")
	}
	return valid.Check("the training rows", *h)
}
