package kmeans

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/centroid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

// RunSparse is Run for sparse rows. onHost also takes the steps of RunningMeans, which are too small to repay a wait for the device.
func RunSparse(s *gpu.Session, t *matrix.Storage, onHost func() (ops.SparseKMeans, error), algorithm func(ops.KMeans) error) error {
	return sparse.Run(s, t, func(src *sparse.Source) error { return algorithm(&sparseRows{Source: src, s: s, onHost: onHost}) })
}

type sparseRows struct {
	*sparse.Source
	s          *gpu.Session
	onHost     func() (ops.SparseKMeans, error)
	measured   *valid.Magnitudes // nil until a pass has checked every value
	hostLabels hostLabels
}

var _ ops.SparseKMeans = (*sparseRows)(nil)

// sparseBlock is the rows that are on the device at once: all of them, or part of a streamed panel.
type sparseBlock struct {
	input.Block
	x sparse.CsrParam
}

func (r *sparseRows) all() sparseBlock { return sparseBlock{input.Block{Shape: r.Shape}, r.All()} }

func (r *sparseRows) blockRows() int {
	if r.IsWhole() {
		return r.Rows
	}
	return r.PanelRows
}

// How much memory traffic takes as long as a kernel does over one stored value, as measured on documents.
const productBytes, distanceBytes, moveBytes, mergeBytes = 4, 24, 64, 64

// launchRows returns how many typical rows one launch may take.
func launchRows(src *sparse.Source, bytesPerValue int) int {
	const rowOverhead = 16
	return launch.Most(src.Session, launch.Cost{Bytes: float64(bytesPerValue) * float64(src.Stored/src.Rows+rowOverhead)}, launch.WarpThreads)
}

// inLaunches visits a block in parts that are short enough for one launch. skip is the block's rows before a part.
func (r *sparseRows) inLaunches(b sparseBlock, bytesPerValue int, visit func(part sparseBlock, skip int)) {
	for skip, step := 0, launchRows(r.Source, bytesPerValue); skip < b.Rows; skip += step {
		part, offsets := b, r.Offsets()[b.First+skip:]
		part.First, part.Rows = b.First+skip, min(step, b.Rows-skip)
		part.x.Offsets, part.x.Rows, part.x.First, part.x.Stored = b.x.Offsets.Add(8*skip), part.Rows, offsets[0], offsets[part.Rows]-offsets[0]
		visit(part, skip)
	}
}

// warpEach is the grid for a grid-stride kernel that has a warp for each of count tasks.
func (r *sparseRows) warpEach(count int) cuda.Grid {
	return launch.GridStride(r.s, count*launch.WarpThreads)
}

// checkedPass is PassInSteps, which fails if any value is not usable.
func (r *sparseRows) checkedPass(step int, visit func(*sparse.Panel)) error {
	if r.measured != nil {
		return r.PassInSteps(step, visit)
	}
	var bits [2]uint64
	found := r.s.Zeroed(8 * len(bits))
	defer r.s.Free(found)
	_ = r.PassInSteps(step, func(p *sparse.Panel) { // a failure sticks to the session
		launchSparseMagnitudes(r.s, launch.GridStride(r.s, 1+p.Stored/8), sparseMagnitudesArgs{X: p.Param(), Found: found})
		visit(p)
	})
	if err := gpu.Get(r.s, bits[:], found); err != nil {
		return err
	}
	if r.measured = (&valid.Magnitudes{Least: math.Float64frombits(-bits[1]), Greatest: math.Float64frombits(bits[0])}); valid.Usable(r.measured.Greatest) {
		return nil
	}
	return r.CheckValues()
}

func (r *sparseRows) Magnitudes() (valid.Magnitudes, error) {
	if r.measured == nil {
		if err := r.checkedPass(r.PanelRows, func(*sparse.Panel) {}); err != nil {
			return valid.Magnitudes{}, err
		}
	}
	return *r.measured, nil
}

func (r *sparseRows) Vectors(rows []int) ([]centroid.Vector, error) {
	sample, err := r.Sample(rows)
	if err != nil {
		return nil, err
	}
	return ops.VectorsOf(sample, hostmemory.Indices(len(rows))), nil
}

func (r *sparseRows) Subset(list []int, use func(ops.KMeans) error) error {
	if !r.IsWhole() && len(list) > r.PanelRows {
		host, err := r.onHost()
		if err != nil {
			return err
		}
		return host.Subset(list, use)
	}
	selected, release, err := r.Select(list)
	defer release()
	if err != nil {
		return err
	}
	onHost := func() (ops.SparseKMeans, error) { // for a subset of long rows, which may be streamed too
		host, err := r.onHost()
		if err == nil {
			err = host.Subset(list, func(subset ops.KMeans) error {
				host = subset.(ops.SparseKMeans)
				return nil
			})
		}
		return host, err
	}
	return use(&sparseRows{Source: selected, s: r.s, onHost: onHost, measured: r.measured})
}

func (r *sparseRows) RunningMeans(centers []float64, weights *ops.Weights) (ops.RunningMeans, error) {
	host, err := r.onHost()
	if err != nil {
		return nil, err
	}
	return host.RunningMeans(centers, weights)
}

func (r *sparseRows) Distances(values []float64) (*matrix.Storage, error) {
	var centers sparseCentersParam
	var dense cuda.Ptr
	count := len(values) / r.Cols
	defer r.s.Free(append(centers.arrays(count, r.Cols), launch.Array(&dense, 8*len(values))).Alloc(r.s))
	r.s.Upload(dense, gpu.Dense(values))
	centers.describe(r.s, dense)
	if _, err := r.Magnitudes(); err != nil {
		return nil, err
	}
	return r.Map(count, func(p *sparse.Panel, out input.OutputParam) {
		out.NonFinite = 0 // a distance beyond float32's range is infinite, as it is for dense rows
		r.inLaunches(sparseBlock{p.Block, p.Param()}, distanceBytes*count, func(b sparseBlock, skip int) {
			own := out
			own.Values = out.Values.Add(skip * count * r.ElementBytes())
			launchSparseAllDistances(r.s, r.warpEach(b.Rows*count), sparseAllDistancesArgs{X: b.x, Centers: centers, Out: own})
		})
	})
}

// ownKeys writes each row's centroid.Key to its centre, or to the first if labels is null.
func (r *sparseRows) ownKeys(b sparseBlock, weights *input.Weights, centers sparseCentersParam, labels, out cuda.Ptr) {
	r.inLaunches(b, mergeBytes, func(b sparseBlock, skip int) {
		args := sparseOwnKeysArgs{X: b.x, Weights: weights.Param(b.Block), Centers: centers, Out: out.Add(8 * skip)}
		if labels != 0 {
			args.Labels = labels.Add(4 * skip)
		}
		launchSparseOwnKeys(r.s, launch.GridStride(r.s, b.Rows), args)
	})
}
