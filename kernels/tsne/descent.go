package tsne

import (
	"math"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// kernelSet is the kernels for one width of point.
type kernelSet struct {
	attract, repel, measure pass
	move                    func(*gpu.Session, cuda.Grid, tsneMoveArgs)
}

// pass launches a kernel that has ops.SumLanes threads for each of a range of vertices.
type pass func(*gpu.Session, cuda.Grid, tsneArgs)

// descent always has the attraction at its present positions queued. That needs no mesh, so the device computes it while the host
// reads the points' bounds and plans the next step.
type descent struct {
	*affinities
	kernelSet
	param  descentParam
	mesh   mesh
	onHost []float32 // the start's memory, for results
}

// sums is what the Totals and Bounds of a descentParam point into.
type sums struct {
	_      ops.KLTotals
	bounds [2][3]uint32
}

func (a *affinities) Descent(start []float32, dims int) (ops.Descent, error) {
	s, bytes := a.Session, 4*len(start)
	d := &descent{affinities: a, mesh: mesh{s: s}, onHost: start}
	if d.kernelSet = (kernelSet{launchTsneAttract2, launchTsneRepel2, launchTsneMeasure2, launchTsneMove2}); dims == 3 {
		d.kernelSet = kernelSet{launchTsneAttract3, launchTsneRepel3, launchTsneMeasure3, launchTsneMove3}
	}
	p := &d.param
	*p = descentParam{Offsets: a.Offsets, Arcs: a.Arcs, Vertices: a.Vertices, Dims: dims, SimilarityScale: float64(ops.SimilarityScale(a.Vertices))}
	launch.Slab{
		launch.Array(&p.Positions, bytes), launch.Array(&p.Velocities, bytes), launch.Array(&p.Gains, bytes), launch.Array(&p.Attraction, bytes),
		launch.Array(&p.Repulsion, bytes), launch.Array(&p.Gradient, bytes), launch.Array(&p.Totals, int(unsafe.Sizeof(sums{}))),
	}.Alloc(s)
	p.Bounds = p.Totals.Add(int(unsafe.Offsetof(sums{}.bounds)))
	s.Upload(p.Positions, gpu.Dense(start))
	d.overArcs(d.attract)
	return d, s.Err()
}

func (d *descent) overVertices(kernel pass, each launch.Cost) {
	inRanges(d.Session, d.Vertices, each, func(first, end int) {
		kernel(d.Session, launch.Threads(ops.SumLanes*(end-first), launch.BlockThreads), tsneArgs{Descent: d.param, First: first, End: end})
	})
}

func (d *descent) overArcs(kernel pass) {
	const bytesPerArc = 24 // with a share of the sector that holds its far end
	d.overVertices(kernel, launch.Cost{Bytes: bytesPerArc * float64(d.MaxArcs/d.Vertices)})
}

// queueRepulsion clears the sums, and then finds the repulsion and the total similarity.
func (d *descent) queueRepulsion(m *ops.Mesh) {
	const instructionsPerPair = 32
	d.Session.Fill(d.param.Totals, 0, int(unsafe.Sizeof(sums{})))
	if m == nil {
		d.overVertices(d.repel, launch.Cost{Instructions: instructionsPerPair * float64(d.Vertices)})
	} else {
		d.mesh.repel(m, d.param)
	}
}

func (d *descent) Step(step ops.DescentStep, m *ops.Mesh) (box ops.Box, err error) {
	s := d.Session
	d.queueRepulsion(m)
	d.move(s, launch.GridStride(s, d.Vertices), tsneMoveArgs{Descent: d.param, Step: stepParam{
		Attraction: step.Attraction, Repulsion: step.Repulsion * d.param.SimilarityScale, LearningRate: step.LearningRate, Momentum: step.Momentum,
		MaxLength: step.MaxLength, CentreX: float64(step.Centre[0]), CentreY: float64(step.Centre[1]), CentreZ: float64(step.Centre[2]),
		Restart: launch.Flag(step.Restart),
	}})
	var bounds [2][3]uint32
	err = gpu.GetAhead(s, bounds[:], d.param.Bounds, func() { d.overArcs(d.attract) })
	box = ops.EmptyBox()
	for c := range ops.PointWidth(d.param.Dims) {
		box.Low[c], box.High[c] = -fromOrderedBits(bounds[1][c]), fromOrderedBits(bounds[0][c])
	}
	return box, err
}

// fromOrderedBits undoes ordered_float_bits.
func fromOrderedBits(bits uint32) float32 {
	if bits>>31 == 0 {
		return math.Float32frombits(^bits)
	}
	return math.Float32frombits(bits &^ (1 << 31))
}

func (d *descent) Gradient() ([]float32, error) {
	return d.onHost, gpu.Get(d.Session, d.onHost, d.param.Gradient)
}

func (d *descent) Totals(m *ops.Mesh) (ops.KLTotals, error) {
	d.queueRepulsion(m)
	d.overArcs(d.measure)
	var totals [1]ops.KLTotals
	err := gpu.Get(d.Session, totals[:], d.param.Totals)
	return totals[0], err
}

func (d *descent) Positions(onDevice bool) (*matrix.Storage, error) {
	s, rows, dims := d.Session, d.Vertices, d.param.Dims
	out := s.Alloc(4 * rows * dims)
	launchTsneOrderByRow(s, launch.GridStride(s, rows), tsneOrderByRowArgs{Descent: d.param, Numbers: d.numbers, Width: ops.PointWidth(dims), Out: out})
	if onDevice {
		return matrix.Adopt(s, matrix.Shape{Rows: rows, Cols: dims, Float32: true}, out)
	}
	values := d.onHost[:rows*dims]
	return matrix.OnHost(matrix.HostOf(rows, dims, dims, values)), gpu.Get(s, values, out)
}
