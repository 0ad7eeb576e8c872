// Package knn is exact neighbour search on the GPU: ops.Index and ops.KNNGraph by brute force through the
// distance filter, and for few columns by walking a kd-tree.
package knn

import (
	"cmp"
	"math"
	"math/big"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/distance"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// Run calls algorithm with an index of a matrix's rows. When memory runs out it calls it again from the start, with
// less on the device at once. An index that does not fit is streamed once for each batch of queries.
func Run(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.Index) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		x, err := Open(src, metric)
		if err != nil {
			return err
		}
		return algorithm(x)
	})
}

// Index is rows with their quantised copy, which is made once if they are whole, and otherwise for each
// block as it passes.
type Index struct {
	*input.Source
	quantizedIndex
}

// quantizedIndex is the part of an index that does not belong to a session. search.cuh describes its fields.
type quantizedIndex struct {
	metric          ops.Metric
	scale, keyNoise float64
	slots           distance.QuantizedCentersParam

	storage                        cuda.Ptr // of the slots and all that follows
	origin, inverseNorms, unusable cuda.Ptr
}

// Open returns the index of a source, for the duration of its session.
func Open(src *input.Source, metric ops.Metric) (*Index, error) {
	sample, err := src.Gather(robust.CenteringSample(src.Rows))
	if err != nil {
		return nil, err
	}
	s, centering := src.Session, robust.SearchCentering(sample, src.Cols, metric)
	x := &Index{src, quantizedIndex{metric: metric, scale: centering.Scale}}
	x.keyNoise = float64(src.Cols+16) * 0x1p-51 * floats.Norm(centering.Origin, 2) * centering.Scale
	if metric != ops.Manhattan {
		x.slots.Chunks = distance.Chunks(src.Cols)
	}
	x.storage = launch.Slab{
		launch.Array(&x.slots.Units, distance.UnitBytes(src.BlockRows, x.slots.Chunks)),
		launch.Array(&x.slots.Bias, distance.BiasBytes(src.BlockRows)),
		launch.Array(&x.slots.Maxima, 8),
		launch.Array(&x.origin, 8*src.Cols),
		launch.Array(&x.unusable, 4),
		launch.Array(&x.inverseNorms, 8*src.BlockRows*launch.Flag(metric == ops.Cosine)),
	}.Alloc(s)
	s.Upload(x.origin, gpu.Dense(centering.Origin))
	s.Fill(x.unusable, 0, 4)
	if !x.IsWhole() {
		return x, s.Err()
	}
	x.Upload()
	return x, x.quantize(x.All())
}

// Param returns a block of the index as kernels take it.
func (x *Index) Param(b input.Block) IndexParam {
	slots := x.slots
	slots.Count = b.Rows
	return IndexParam{
		Rows: b.Param(), First: b.First, Stride: scatteringStride(b.Rows), InverseNorms: x.inverseNorms, Slots: slots,
		Metric: int(x.metric), Origin: x.origin, Scale: x.scale, KeyNoise: x.keyNoise,
	}
}

// scatteringStride steps through n rows by the golden ratio, as Fibonacci hashing does, so that any run of steps
// samples them evenly. It is coprime with n, so n steps reach every row.
func scatteringStride(n int) int {
	stride := int(float64(n) / math.Phi)
	for new(big.Int).GCD(nil, nil, big.NewInt(int64(n)), big.NewInt(int64(stride))).Int64() != 1 {
		stride++
	}
	return stride
}

// quantize fills the slots from a block. It fails if any value is not usable.
func (x *Index) quantize(b input.Block) error {
	s := x.Session
	s.Fill(x.slots.Maxima, 0, 8)
	launchQuantizeIndex(s, distance.QuantizeGrid(s, b.Rows), quantizeIndexArgs{Index: x.Param(b), Limit: valid.MaxMagnitude, Unusable: x.unusable})
	var unusable [1]uint32
	if err := gpu.Get(s, unusable[:], x.unusable); err != nil || unusable[0] == 0 {
		return err
	}
	return x.CheckValues()
}

// QuantizeOwnQueries fills in the Terms and the Quantized of queries that are rows of the index, and so have been checked.
func (x *Index) QuantizeOwnQueries(index IndexParam, queries QueriesParam) {
	x.quantizeQueries(index, queries, x.unusable)
}

func (x *Index) quantizeQueries(index IndexParam, queries QueriesParam, unusable cuda.Ptr) {
	launchQuantizeQueries(x.Session, distance.QuantizeGrid(x.Session, queries.Quantized.Count),
		quantizeQueriesArgs{Index: index, Queries: queries, Limit: valid.MaxMagnitude, Unusable: unusable})
}

// eachBlock visits the rows a block at a time, with that block in the slots, until visit fails.
func (x *Index) eachBlock(visit func(input.Block) error) (err error) {
	if x.IsWhole() {
		return visit(x.All())
	}
	passErr := x.Pass(x.BlockRows, func(b input.Block) {
		if err == nil {
			err = x.quantize(b)
		}
		if err == nil {
			err = visit(b)
		}
	})
	return cmp.Or(passErr, err)
}
