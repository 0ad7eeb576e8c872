package dataio

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio/internal/codec"
	"github.com/gpuaccel/gpuaccel/internal/matrix/column"
)

// chunkElements bounds the scratch memory of a conversion.
const chunkElements = 1 << 16

// ReadNPY reads a NumPy .npy file of booleans, integers or floats, in either byte order and either
// layout. An array of one dimension is one column. float32 stays float32, and every other type
// becomes float64.
func ReadNPY(path string) (*data.Matrix, error) {
	m, err := readNPY(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	return m, nil
}

func readNPY(path string) (*data.Matrix, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header, err := readNPYHeader(file)
	if err != nil {
		return nil, err
	}
	body, err := checkedBody(file, header)
	if err != nil {
		return nil, err
	}
	return header.read(body)
}

func readNPYTable(file *io.SectionReader, budget *codec.Budget) (*column.Set, error) {
	header, err := readNPYHeader(file)
	if err == nil {
		err = header.checkLength(file.Size() - int64(header.bytes))
	}
	if err == nil {
		err = budget.Spend(int64(header.rows)*int64(header.cols), 8)
	}
	if err != nil {
		return nil, err
	}
	m, err := header.read(file)
	if err != nil {
		return nil, err
	}
	return unnamedColumns(m)
}

func (h npyHeader) read(body io.Reader) (*data.Matrix, error) {
	if h.code == "f4" {
		return readBody[float32](body, h)
	}
	return readBody[float64](body, h)
}

// checkedBody returns the rest of the file, once it is known to be as long as the header says.
func checkedBody(file *os.File, h npyHeader) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var body io.Reader = file
	have := info.Size() - int64(h.bytes)
	if !info.Mode().IsRegular() {
		// A pipe has no size, so memory must grow only as bytes arrive.
		arrived := new(bytes.Buffer)
		if have, err = arrived.ReadFrom(io.LimitReader(file, h.bodyBytes()+1)); err != nil {
			return nil, err
		}
		body = arrived
	}
	return body, h.checkLength(have)
}

func (h npyHeader) bodyBytes() int64 { return int64(h.rows) * int64(h.cols) * int64(h.size) }

func (h npyHeader) checkLength(have int64) error {
	switch want := h.bodyBytes(); {
	case have < want:
		return fmt.Errorf("the file is truncated: its header claims %d x %d elements in %d bytes, and %d follow", h.rows, h.cols, want, have)
	case have > want:
		return fmt.Errorf("more follows the %d x %d elements that its header describes; save one array in a file", h.rows, h.cols)
	default:
		return nil
	}
}

func readBody[T float32 | float64](body io.Reader, h npyHeader) (*data.Matrix, error) {
	values := make([]T, h.rows*h.cols)
	read := elementReader[T](body, h.dtype)
	var err error
	if h.columnMajor {
		err = readColumns(values, h.rows, h.cols, read)
	} else {
		err = read(values)
	}
	if err != nil {
		return nil, asTruncation(err)
	}
	return data.FromSlice(h.rows, h.cols, values)
}

// elementReader returns a function that fills a slice with the next elements.
func elementReader[T float32 | float64](body io.Reader, d dtype) func([]T) error {
	readRaw := func(raw []byte) error {
		_, err := io.ReadFull(body, raw)
		if err == nil && d.swapped {
			swapBytes(raw, d.size)
		}
		return err
	}
	convert := wideners[d.code]
	if convert == nil {
		return func(dst []T) error { return readRaw(reinterpret[byte](dst)) }
	}
	scratch := reinterpret[byte](make([]uint64, chunkElements)) // aligned for any element
	return func(dst []T) error {
		for chunk := range slices.Chunk(any(dst).([]float64), chunkElements) {
			raw := scratch[:len(chunk)*d.size]
			if err := readRaw(raw); err != nil {
				return err
			}
			convert(chunk, raw)
		}
		return nil
	}
}

// readColumns stores elements that arrive column after column as rows.
func readColumns[T any](values []T, rows, cols int, read func([]T) error) error {
	chunk := make([]T, min(len(values), chunkElements))
	row, col := 0, 0
	for left := len(values); left > 0; left -= len(chunk) {
		chunk = chunk[:min(left, len(chunk))]
		if err := read(chunk); err != nil {
			return err
		}
		for _, v := range chunk {
			values[row*cols+col] = v
			if row++; row == rows {
				row, col = 0, col+1
			}
		}
	}
	return nil
}
