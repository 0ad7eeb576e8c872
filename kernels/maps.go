package kernels

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// output is where a kernel of cuda/maps.cu puts a block's results.
type output struct {
	values   cuda.Ptr
	single   bool
	troubled cuda.Ptr // zero if a later step will notice results that are not finite
}

func (o output) fields() fields { return fields{o.values, flag(o.single), o.troubled} }

// mapRows fills a new matrix with a row for each of the source's, on the device or on the host.
func (src *source) mapRows(shape matrix.Shape, onDevice bool, apply func(block, output)) (*matrix.Storage, error) {
	step, held := src.step(0), shape.Rows
	if !onDevice {
		step = src.step(shape.RowBytes())
		held = step
	}
	out := output{src.s.Alloc(held * shape.RowBytes()), shape.Float32, src.s.Zeroed(4)}
	defer src.s.Free(out.values, out.troubled)
	if err := src.s.Err(); err != nil {
		return nil, err
	}
	var result matrix.Host
	if !onDevice {
		result = matrix.NewHost(shape)
	}
	_ = src.pass(step, func(b block) {
		if onDevice {
			apply(b, output{out.values.Add(b.first * shape.RowBytes()), out.single, out.troubled})
			return
		}
		apply(b, out)
		_ = gpu.Get(src.s, result.Source().Slice(b.first, b.Rows).Bytes, out.values)
	})
	var troubled [1]uint32
	switch err := gpu.Get(src.s, troubled[:], out.troubled); {
	case err != nil:
		return nil, err
	case troubled[0] != 0:
		return nil, src.explain()
	case onDevice:
		return matrix.Adopt(src.s, shape, out.values)
	default:
		return matrix.OnHost(result), nil
	}
}

// mapAlike is mapRows in the source's precision, and on its side.
func (src *source) mapAlike(cols int, apply func(block, output)) (*matrix.Storage, error) {
	return src.mapRows(matrix.Shape{Rows: src.Rows, Cols: cols, Float32: src.Float32}, src.host == nil, apply)
}

// mapToHost is mapRows into float64 in host memory.
func (src *source) mapToHost(cols int, apply func(block, output)) ([]float64, error) {
	result, err := src.mapRows(matrix.Shape{Rows: src.Rows, Cols: cols}, false, apply)
	if err != nil {
		return nil, err
	}
	return result.OnHost().Float64s, nil
}

// projection is a ops.Affine on the device.
type projection struct {
	s                  *gpu.Session
	outputs            int
	origin, coef, bias cuda.Ptr
}

func (src *source) newProjection(a ops.Affine) *projection {
	outputs := len(a.Coef) / src.Cols
	return &projection{src.s, outputs, src.putOrigin(a.Origin, src.Cols), gpu.Put(src.s, a.Coef), src.putOrigin(a.Bias, outputs)}
}

func (p *projection) free() { p.s.Free(p.origin, p.coef, p.bias) }

func (p *projection) apply(b block, out output) {
	if p.outputs > simd.FewOutputs {
		p.applyInTiles(b, out)
		return
	}
	spread(p.s, kernel(&mapsImage, "project_few"), b.Rows*quadThreads, b.shifted(p.origin), fields{p.coef, p.bias, p.outputs}, out.fields())
}

func (p *projection) applyInTiles(b block, out output) {
	const tileRows, warps = 32, 4
	name, width := "project_32", 32
	if p.outputs <= 16 {
		name, width = "project_16", 16
	}
	tiles := parallel.CeilDiv(b.Rows, tileRows) * parallel.CeilDiv(p.outputs, width)
	p.s.Launch(kernel(&mapsImage, name), min(parallel.CeilDiv(tiles, warps), 1<<20), warps*warpThreads,
		b.shifted(p.origin), fields{p.coef, p.bias, p.outputs}, out.fields())
}

func (m matrixOps) Project(a ops.Affine) ([]float64, error) {
	p := m.newProjection(a)
	defer p.free()
	return m.mapToHost(p.outputs, p.apply)
}

func (m matrixOps) Transform(a ops.Affine) (*matrix.Storage, error) {
	p := m.newProjection(a)
	defer p.free()
	return m.mapAlike(p.outputs, p.apply)
}

// RowProducts projects the rows onto a group of their own number at a time.
func (m matrixOps) RowProducts(origin []float64) ([]float64, error) {
	group := min(m.blockRows, max(32, maxScratchBytes/(8*m.Cols)))
	p := &projection{s: m.s, origin: m.putOrigin(origin, m.Cols), bias: m.putOrigin(nil, group)}
	defer m.s.Free(p.origin, p.bias)
	all := make([]float64, m.Rows*m.Rows)
	for first := 0; first < m.Rows; first += group {
		list := make([]int, min(group, m.Rows-first))
		for i := range list {
			list[i] = first + i
		}
		rows := m.gatherOnDevice(list)
		rescale(m.s, rows, p.origin, 0, 0, math.Inf(-1), math.Inf(1), output{values: rows.values})
		p.coef, p.outputs = rows.values, rows.Rows
		strip, err := m.mapToHost(rows.Rows, p.applyInTiles)
		if m.s.Free(rows.values); err != nil {
			return nil, err
		}
		for i := range m.Rows {
			copy(all[i*m.Rows+first:], strip[i*rows.Rows:][:rows.Rows])
		}
	}
	return all, m.s.Err()
}

func rescale(s *gpu.Session, b block, origin, scale, offset cuda.Ptr, low, high float64, out output) {
	slices := columnSlices(s, b.Rows, b.Cols)
	s.Launch(kernel(&mapsImage, "rescale"), parallel.CeilDiv(slices*b.Cols, blockThreads), blockThreads,
		b.shifted(origin), scale, offset, low, high, slices, out.fields())
}

func (m matrixOps) Rescale(scaling ops.Scaling) (*matrix.Storage, error) {
	origin, scale, offset := m.putOrigin(scaling.Origin, m.Cols), gpu.Put(m.s, scaling.Scale), gpu.Put(m.s, scaling.Offset)
	defer m.s.Free(origin, scale, offset)
	return m.mapAlike(m.Cols, func(b block, out output) { rescale(m.s, b, origin, scale, offset, scaling.Low, scaling.High, out) })
}

func (m matrixOps) Normalize(norm ops.Norm) (*matrix.Storage, error) {
	return m.mapAlike(m.Cols, func(b block, out output) {
		spread(m.s, kernel(&mapsImage, "normalize"), b.Rows*quadThreads, b.fields(), int(norm), valid.MaxMagnitude, out.fields())
	})
}

func (m matrixOps) GatherColumns(cols []int) ([]float64, error) {
	if len(cols) == 0 {
		return nil, m.s.Err()
	}
	if m.host != nil {
		return m.host.GatherColumns(cols), m.s.Err()
	}
	list := gpu.Put(m.s, cols)
	defer m.s.Free(list)
	return m.mapToHost(len(cols), func(b block, out output) {
		spread(m.s, kernel(&mapsImage, "gather_columns"), b.Rows*len(cols), b.fields(), list, len(cols), out.values)
	})
}
