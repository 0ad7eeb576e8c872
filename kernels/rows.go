package kernels

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/cuda"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// rows is a matrix in device memory, with the filter's copy of it.
type rows struct {
	table.Shape
	s          *gpu.Session
	host       *table.Host // nil if the input lives on the device
	values     cuda.Ptr
	filter     filter
	magnitudes seam.Magnitudes
}

// Open brings a table to the session's device, checks its values, and returns its rows for the
// duration of the session.
func Open(s *gpu.Session, t *table.Table) (seam.Rows, error) {
	r := &rows{Shape: t.Shape(), s: s}
	if t.Device() != nil {
		r.values = t.Values()
	} else {
		r.host, r.values = new(t.OnHost()), s.Alloc(r.Bytes())
	}
	sample, err := r.Gather(seam.FrameSample(r.Rows))
	if err != nil {
		return nil, err
	}
	r.filter = newFilter(s, r.Shape, seam.NewFrame(sample, r.Cols, r.Single))

	var found [2]uint64
	magnitudes := s.Zeroed(8 * len(found))
	defer s.Free(magnitudes)
	packed := 0
	pack := func(arrived int) {
		packed = r.filter.packRows(r.fields(), packed, arrived, magnitudes)
	}
	if r.host != nil {
		s.Upload(r.values, r.host.Source(), pack)
	} else {
		pack(r.Rows)
	}
	if err := gpu.Get(s, found[:], magnitudes); err != nil {
		return nil, err
	}
	if found[1] != 0 {
		r.magnitudes = seam.Magnitudes{Least: math.Float64frombits(^found[0]), Greatest: math.Float64frombits(found[1])}
	}
	if !seam.Usable(r.magnitudes.Greatest) {
		return nil, r.firstUnusable()
	}
	return r, nil
}

func (r *rows) fields() fields {
	single := 0
	if r.Single {
		single = 1
	}
	return fields{r.values, r.Rows, r.Cols, single}
}

func (r *rows) firstUnusable() error {
	index := []int{-1}
	first := gpu.Put(r.s, index)
	spread(r.s, kernel(&packImage, "find_unusable"), r.Rows*r.Cols, r.fields(), seam.MaxMagnitude, first)
	if err := gpu.Get(r.s, index, first); err != nil {
		return err
	}
	row, col := index[0]/r.Cols, index[0]%r.Cols
	values, err := r.Gather([]int{row})
	if err != nil {
		return err
	}
	return &data.ValueError{Input: "X", Row: row, Col: col, Value: values[col]}
}

func (r *rows) Magnitudes() seam.Magnitudes { return r.magnitudes }

func (r *rows) Gather(rows []int) ([]float64, error) {
	if r.host != nil {
		return r.host.Gather(rows), r.s.Err()
	}
	values := make([]float64, len(rows)*r.Cols)
	list, out := gpu.Put(r.s, rows), r.s.Alloc(8*len(values))
	defer r.s.Free(list, out)
	spread(r.s, kernel(&distancesImage, "gather_rows"), len(values), r.fields(), list, len(rows), out)
	return values, gpu.Get(r.s, values, out)
}

func (r *rows) Distances(centers []float64) (*table.Table, error) {
	shape := table.Shape{Rows: r.Rows, Cols: len(centers) / r.Cols, Single: r.Single}
	onDevice, out := gpu.Put(r.s, centers), r.s.Alloc(shape.Bytes())
	warps := parallel.CeilDiv(shape.Rows, 8) * parallel.CeilDiv(shape.Cols, 32)
	spread(r.s, kernel(&distancesImage, "all_distances"), warps*warpThreads, r.fields(), onDevice, shape.Cols, out)
	r.s.Free(onDevice)
	if r.host == nil {
		return table.Adopt(r.s, shape, out)
	}
	defer r.s.Free(out)
	host, err := table.Download(r.s, shape, out)
	return table.OnHost(host), err
}

// ownDistances returns each row's distance to its centre, or to the first where labels is zero.
func (r *rows) ownDistances(w weights, centers, labels cuda.Ptr) cuda.Ptr {
	out := r.s.Alloc(8 * r.Rows)
	spread(r.s, kernel(&distancesImage, "own_distances"), r.Rows*quadThreads, r.fields(), w.fields(), centers, labels, out)
	return out
}

// weights is seam.Weights in device memory.
type weights struct {
	values cuda.Ptr
	scale  float64
}

func putWeights(s *gpu.Session, w *seam.Weights) weights {
	if w == nil {
		return weights{}
	}
	return weights{gpu.Put(s, w.Values), w.Scale}
}

func (w weights) fields() fields { return fields{w.values, w.scale} }
