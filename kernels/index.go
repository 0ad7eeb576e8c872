package kernels

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// RunIndex is Run for an algorithm that searches the rows. An index that does not fit goes through
// the device once for each batch of queries.
func RunIndex(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.Index) error) error {
	return shrinking(s, t.Shape(), func(blockRows int) error {
		x, err := openIndex(newSource(s, t, blockRows), metric)
		if err != nil {
			return err
		}
		return algorithm(x)
	})
}

// index is rows with the filter's copy of them: made once if they are whole, and otherwise for each
// block as it passes.
type index struct {
	*source
	packedIndex
}

// packedIndex is the part of an index that does not belong to a session.
type packedIndex struct {
	metric          ops.Metric
	scale, keyNoise float64
	slots           packedCenters

	storage                        cuda.Ptr // of the slots and all that follows
	origin, inverseNorms, unusable cuda.Ptr
}

func openIndex(src *source, metric ops.Metric) (*index, error) {
	sample, err := src.Gather(ops.CenteringSample(src.Rows))
	if err != nil {
		return nil, err
	}
	if metric == ops.Cosine {
		for row := range slices.Chunk(sample, src.Cols) {
			floats.Scale(simd.InverseNorm(row), row)
		}
	}
	frame := ops.NewCentering(sample, src.Cols, false)
	x := &index{src, packedIndex{metric: metric, scale: frame.Scale}}
	x.keyNoise = float64(src.Cols+16) * 0x1p-51 * floats.Norm(frame.Origin, 2) * frame.Scale
	if metric != ops.Manhattan {
		x.slots.chunks = parallel.CeilDiv(src.Cols, chunkCols)
	}
	parts := slab{
		{&x.slots.units, tilesOf(src.blockRows) * x.slots.chunks * chunkBytes}, {&x.slots.bias, 4 * parallel.RoundUp(src.blockRows, centerGroup)},
		{&x.slots.peaks, 8}, {&x.origin, 8 * src.Cols}, {&x.unusable, 4}, {&x.inverseNorms, 8 * src.blockRows * flag(metric == ops.Cosine)},
	}
	x.storage = parts.alloc(x.s)
	x.s.Upload(x.origin, gpu.Dense(frame.Origin))
	x.s.Fill(x.unusable, 0, 4)
	if !x.whole() {
		return x, x.s.Err()
	}
	x.arrive()
	x.pack(x.all())
	return x, x.check()
}

// fields is the Index of cuda/search.cuh.
func (x *index) fields(b block) fields {
	return fields{b.fields(), b.first, scatteringStride(b.Rows), x.inverseNorms, x.slotFields(b), int(x.metric), x.origin, x.scale, x.keyNoise}
}

func (x *index) slotFields(b block) fields {
	slots := x.slots
	slots.count = b.Rows
	return slots.fields()
}

// scatteringStride steps through n rows by the golden ratio, which spreads any run of steps evenly.
func scatteringStride(n int) int {
	stride := int(float64(n) / math.Phi)
	for new(big.Int).GCD(nil, nil, big.NewInt(int64(n)), big.NewInt(int64(stride))).Int64() != 1 {
		stride++
	}
	return stride
}

func (x *index) pack(b block) {
	x.s.Fill(x.slots.peaks, 0, 8)
	spread(x.s, kernel(&indexImage, "pack_index"), tilesOf(b.Rows)*tileVectors*quadThreads, x.fields(b), valid.MaxMagnitude, x.unusable)
}

// check reads what packing found.
func (x *index) check() error {
	var unusable [1]uint32
	if err := gpu.Get(x.s, unusable[:], x.unusable); err != nil || unusable[0] == 0 {
		return err
	}
	return x.checkValues()
}

// eachBlock visits the rows, packed, until visit fails.
func (x *index) eachBlock(visit func(block) error) (err error) {
	if x.whole() {
		return visit(x.all())
	}
	passErr := x.pass(x.blockRows, func(b block) {
		if err == nil {
			x.pack(b)
			err = x.check()
		}
		if err == nil {
			err = visit(b)
		}
	})
	return cmp.Or(passErr, err)
}
