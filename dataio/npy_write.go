package dataio

import (
	"context"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/atomicfile"
)

// WriteNPY writes x as a NumPy .npy file of two dimensions. A float32 [data.Matrix] stays float32,
// and any other matrix is float64.
func WriteNPY(path string, x mat.Matrix) error {
	m, err := data.FromMatrix(x)
	switch {
	case err != nil:
		return fmt.Errorf("cannot write %s: %w", path, err)
	case m.IsFloat32():
		return writeMatrix[float32](path, "<f4", m)
	default:
		return writeMatrix[float64](path, "<f8", m)
	}
}

// WriteNPYLabels writes labels as a NumPy .npy file of int64, in one dimension.
func WriteNPYLabels(path string, labels []int) error {
	return writeArray[int64](path, formatNPYHeader("<i8", fmt.Sprintf("(%d,)", len(labels))), labels)
}

func writeMatrix[T float32 | float64](path, descr string, m *data.Matrix) error {
	values, err := data.ToSlice[T](context.Background(), m)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	rows, cols := m.Dims()
	return writeArray[T](path, formatNPYHeader(descr, fmt.Sprintf("(%d, %d)", rows, cols)), values)
}

// writeArray writes the header, and then the values as little-endian Stored.
func writeArray[Stored, T int | int64 | float32 | float64](path string, header []byte, values []T) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		if _, err := w.Write(header); err != nil {
			return err
		}
		stored := make([]Stored, min(len(values), chunkElements))
		for chunk := range slices.Chunk(values, chunkElements) {
			for i, v := range chunk {
				stored[i] = Stored(v)
			}
			raw := reinterpret[byte](stored[:len(chunk)])
			if hostIsBigEndian {
				swapBytes(raw, len(raw)/len(chunk))
			}
			if _, err := w.Write(raw); err != nil {
				return err
			}
		}
		return nil
	})
}
