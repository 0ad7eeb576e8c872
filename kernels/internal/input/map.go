package input

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Map returns a matrix with a row of cols results for each of the source's, in the source's precision,
// and on the host or the device as the source is. apply launches the kernel that maps a block.
func (src *Source) Map(cols int, apply func(Block, OutputParam)) (*matrix.Storage, error) {
	return src.mapRows(matrix.Shape{Rows: src.Rows, Cols: cols, Float32: src.Float32}, src.Host == nil, apply)
}

// MapToHost is Map into float64 in host memory.
func (src *Source) MapToHost(cols int, apply func(Block, OutputParam)) ([]float64, error) {
	result, err := src.mapRows(matrix.Shape{Rows: src.Rows, Cols: cols}, false, apply)
	if err != nil {
		return nil, err
	}
	return result.OnHost().Float64s, nil
}

func (src *Source) mapRows(shape matrix.Shape, onDevice bool, apply func(Block, OutputParam)) (*matrix.Storage, error) {
	s, step, held := src.Session, src.PassRows(0), shape.Rows
	if !onDevice {
		if err := valid.HostResult(shape); err != nil {
			return nil, err
		}
		step = src.PassRows(shape.RowBytes())
		held = step
	}
	out := OutputParam{Values: s.Alloc(held * shape.RowBytes()), IsFloat32: launch.Flag(shape.Float32), NonFinite: s.Zeroed(4)}
	defer s.Free(out.Values, out.NonFinite)
	if err := s.Err(); err != nil {
		return nil, err
	}
	var result matrix.Host
	if !onDevice {
		result = matrix.NewHost(shape)
	}
	_ = src.Pass(step, func(b Block) {
		if onDevice {
			apply(b, OutputParam{Values: out.Values.Add(b.First * shape.RowBytes()), IsFloat32: out.IsFloat32, NonFinite: out.NonFinite})
			return
		}
		apply(b, out)
		_ = gpu.Get(s, result.Source().Slice(b.First, b.Rows).Bytes, out.Values)
	})
	var nonFinite [1]uint32
	switch err := gpu.Get(s, nonFinite[:], out.NonFinite); {
	case err != nil:
		return nil, err
	case nonFinite[0] != 0:
		return nil, src.NonFiniteError()
	case onDevice:
		return matrix.Adopt(s, shape, out.Values)
	default:
		return matrix.OnHost(result), nil
	}
}
