package kernels

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Run calls algorithm with a table's rows on the session's device. When memory runs out it calls it
// again from the start, with less on the device at once.
//
// Seeding keeps state for each row and reads rows in any order, which would be slower through the
// link than on the host. So rows that do not fit leave that to onHost, which gives the same bits,
// and likewise any subset that is larger than a block.
func Run(s *gpu.Session, t *matrix.Storage, onHost func() (ops.KMeans, error), algorithm func(ops.KMeans) error) error {
	return shrinking(s, t.Shape(), func(blockRows int) error {
		r := &rows{source: newSource(s, t, blockRows), onHost: onHost}
		sample, err := r.Gather(ops.CenteringSample(r.Rows))
		if err != nil {
			return err
		}
		r.frame = putFrame(s, ops.NewCentering(sample, r.Cols, r.Float32), r.Float32)
		if err := r.prepare(); err != nil {
			return err
		}
		return algorithm(r)
	})
}

// rows is the input with the filter's copy of it: made once if it is whole, and otherwise for each
// block as it passes.
type rows struct {
	*source
	onHost     func() (ops.KMeans, error)
	frame      frame
	packed     packedRows
	extremes   cuda.Ptr
	measured   *valid.Magnitudes // nil until a pass has checked every value
	hostLabels hostLabels        // nil until they are wanted
}

func (r *rows) prepare() error {
	r.packed = newPackedRows(r.s, r.blockRows, r.Cols)
	r.extremes = r.s.Zeroed(16)
	if !r.whole() {
		return r.s.Err()
	}
	if err := r.pass(r.step(0), func(b block) { r.pack(b, r.packed.from(b.first)) }); err != nil {
		return err
	}
	return r.check()
}

// each visits the rows, packed, a block at a time. It fails if any value is not usable.
func (r *rows) each(visit func(block)) error {
	if r.whole() {
		visit(r.all())
		return r.s.Err()
	}
	err := r.pass(r.blockRows, func(b block) {
		r.pack(b, r.packed)
		visit(b)
	})
	if err != nil || r.measured != nil {
		return err
	}
	return r.check()
}

func (r *rows) readyLabels(clusters int) {
	if r.hostLabels == nil || r.hostLabels.bytes() != ops.LabelBytes(clusters) {
		r.hostLabels = newHostLabels(r.Rows, clusters)
	}
}

// check reads what packing found.
func (r *rows) check() error {
	var found [2]uint64
	if err := gpu.Get(r.s, found[:], r.extremes); err != nil {
		return err
	}
	r.measured = &valid.Magnitudes{}
	if found[1] != 0 {
		r.measured.Least, r.measured.Greatest = math.Float64frombits(^found[0]), math.Float64frombits(found[1])
	}
	if valid.Usable(r.measured.Greatest) {
		return nil
	}
	return r.checkValues()
}

func (r *rows) Magnitudes() (valid.Magnitudes, error) {
	if r.measured == nil {
		if err := r.each(func(block) {}); err != nil {
			return valid.Magnitudes{}, err
		}
	}
	return *r.measured, nil
}

func (r *rows) Subset(list []int, use func(ops.KMeans) error) error {
	if !r.whole() && len(list) > r.blockRows {
		host, err := r.onHost()
		if err != nil {
			return err
		}
		return host.Subset(list, use)
	}
	b := r.gatherOnDevice(list)
	subset := &rows{source: &source{Shape: b.Shape, s: r.s, values: b.values, blockRows: b.Rows}, frame: r.frame}
	err := subset.prepare()
	defer r.s.Free(b.values, subset.packed.units, subset.extremes)
	if err != nil {
		return err
	}
	return use(subset)
}

func (r *rows) Distances(centers []float64) (*matrix.Storage, error) {
	count, onDevice := len(centers)/r.Cols, gpu.Put(r.s, centers)
	defer r.s.Free(onDevice)
	distances, err := r.mapAlike(count, func(b block, out output) {
		if r.measured == nil {
			r.pack(b, r.packed) // which checks streamed values
		}
		warps := parallel.CeilDiv(b.Rows, 8) * parallel.CeilDiv(count, 32)
		spread(r.s, kernel(&distancesImage, "all_distances"), warps*warpThreads, b.fields(), onDevice, count, out.values)
	})
	if err == nil && r.measured == nil {
		err = r.check()
	}
	return distances, err
}

// ownDistances writes each row's distance to its centre, or to the first where labels is zero.
func ownDistances(s *gpu.Session, b block, weights fields, centers, labels, out cuda.Ptr) {
	spread(s, kernel(&distancesImage, "own_distances"), b.Rows*quadThreads, b.fields(), weights, centers, labels, out)
}
