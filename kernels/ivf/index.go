// Package ivf is ops.ApproximateIndex on the GPU.
//
// A batch of queries passes through two levels, the lists' centres and then the rows, with the same kernels: its probes are
// sorted by list, and each list is one product of 8-bit integers on the tensor cores. Every score is stored, beside the
// least of each 32, so no list of candidates can overflow, and the host waits only for the results.
package ivf

import (
	"runtime"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Index is the codes of an inverted file, which stay on a device between calls. It is safe for concurrent use.
type Index struct {
	file         *ops.InvertedFile
	rows         *matrix.Storage
	dim          int
	groups, fine level
	all          scope

	origin, rowFactors cuda.Ptr
	owner              *matrix.Storage // has no shape, and only owns the memory of all the above
}

// Keep quantises the rows, which must be in use whenever the index is. Rows on the device serve for re-ranking there.
// Those on the host only pass through it, in blocks, so that it needs room for the codes alone.
func Keep(s *gpu.Session, rows *matrix.Storage, file *ops.InvertedFile) (*Index, error) {
	shape := rows.Shape()
	x := &Index{file: file, rows: rows, dim: sq.Dim(shape.Cols)}
	x.groups, x.fine = newLevel(file, &file.Groups, x.dim, 8), newLevel(file, &file.Rows, x.dim, file.Bits)
	arrays := append(x.groups.arrays(), x.fine.arrays()...)
	arrays = append(arrays, launch.Array(&x.origin, 8*shape.Cols), launch.Array(&x.all.weights, 4*len(x.groups.members)))
	if x.HasRows() && file.Metric == ops.Cosine {
		arrays = append(arrays, launch.Array(&x.rowFactors, 8*shape.Rows))
	}
	storage, unusable := arrays.Alloc(s), s.Zeroed(4)
	defer s.Free(unusable)
	s.Upload(x.origin, gpu.Dense(file.Origin))
	x.all.measure(x, file.NewScope(nil))
	x.all.upload(s, x)
	for _, l := range []*level{&x.groups, &x.fine} {
		x.fillCenters(s, l, unusable)
	}
	encode, scratch := encoder(s, &x.groups)
	encode(x.fine.Centers, 0, x.fine.Lists)
	s.Free(scratch)
	src := sourceOf(s, rows)
	x.fillRows(src, unusable)
	err := checked(src, unusable)
	if err == nil {
		x.owner, err = matrix.Adopt(s, matrix.Shape{}, storage)
	}
	if err != nil {
		return nil, err
	}
	return x, nil
}

// sourceOf returns rows on the device as they are, and leaves others on the host.
func sourceOf(s *gpu.Session, rows *matrix.Storage) *input.Source {
	if rows.Device() != nil {
		return input.Whole(s, rows)
	}
	return input.LeftOnHost(s, rows.OnHost())
}

// checked waits for the device, and names the value that made it set unusable, if it has.
func checked(src *input.Source, unusable cuda.Ptr) error {
	var flag [1]uint32
	if err := gpu.Get(src.Session, flag[:], unusable); err != nil || flag[0] == 0 {
		return err
	}
	return src.CheckValues()
}

// Device returns where the index is.
func (x *Index) Device() *cuda.Device { return x.owner.Device() }

// HasRows reports whether the rows are on the device. If not, the index can only give [Index.FindCandidates].
func (x *Index) HasRows() bool { return x.rows.Device() != nil }

// use keeps the index open during a search.
func (x *Index) use(search func() error) error {
	defer runtime.KeepAlive(x)
	return x.owner.Use(search)
}

// Close frees the codes, once the searches that are using them have finished.
func (x *Index) Close() error { return x.owner.Close() }
