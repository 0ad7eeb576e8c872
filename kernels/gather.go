package kernels

import (
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// Gather copies the listed rows to the host.
func (src *source) Gather(rows []int) ([]float64, error) {
	if len(rows) == 0 {
		return nil, src.s.Err()
	}
	if src.host != nil {
		return src.host.Gather(rows), src.s.Err()
	}
	values, out := make([]float64, len(rows)*src.Cols), src.gatherOnDevice(rows)
	defer src.s.Free(out.values)
	return values, gpu.Get(src.s, values, out.values)
}

// gatherOnDevice copies the listed rows into a new block of float64.
func (src *source) gatherOnDevice(rows []int) block {
	b := block{Shape: matrix.Shape{Rows: len(rows), Cols: src.Cols}}
	if src.values == 0 {
		b.values = gpu.Put(src.s, src.host.Gather(rows))
		return b
	}
	src.arrive()
	list := gpu.Put(src.s, rows)
	defer src.s.Free(list)
	b.values = src.s.Alloc(b.Bytes())
	spread(src.s, kernel(&distancesImage, "gather_rows"), b.Rows*b.Cols, src.all().fields(), list, b.Rows, b.values)
	return b
}

// Take copies the listed rows of a device table into a new one.
func Take(s *gpu.Session, t *matrix.Storage, rows []int) (*matrix.Storage, error) {
	shape := t.Shape()
	shape.Rows = len(rows)
	list, taken := gpu.Put(s, rows), s.Alloc(shape.Bytes())
	defer s.Free(list)
	spread(s, kernel(&distancesImage, "take_rows"), shape.Bytes()/4, t.Values(), shape.RowBytes()/4, list, len(rows), taken)
	return matrix.Adopt(s, shape, taken)
}

// arrive uploads a whole source, unless a pass has.
func (src *source) arrive() {
	if src.host != nil && src.passes == 0 {
		_ = src.pass(src.Rows, func(block) {})
	}
}

// checkValues returns an error for the first number that is not usable.
func (src *source) checkValues() error {
	if src.host != nil {
		return valid.Check("X", *src.host)
	}
	index := []int{-1}
	first := gpu.Put(src.s, index)
	defer src.s.Free(first)
	spread(src.s, kernel(&packImage, "find_unusable"), src.Rows*src.Cols, src.all().fields(), valid.MaxMagnitude, first)
	if err := gpu.Get(src.s, index, first); err != nil || index[0] < 0 {
		return err
	}
	row, col := index[0]/src.Cols, index[0]%src.Cols
	values, err := src.Gather([]int{row})
	if err != nil {
		return err
	}
	return &data.ValueError{Input: "X", Row: row, Col: col, Value: values[col]}
}
