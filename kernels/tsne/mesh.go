package tsne

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// mesh is the device's arrays for an ops.Mesh. They grow with the map.
type mesh struct {
	s        *gpu.Session
	param    meshParam
	last     ops.Mesh // whose spectrum it holds
	capacity int      // the greatest product of periods that fits
}

// repel queues the repulsion of a descent's points, and their total similarity.
func (m *mesh) repel(plan *ops.Mesh, d descentParam) {
	s, p := m.s, &m.param
	p.OriginX, p.OriginY, p.Spacing, p.Density = float64(plan.Origin[0]), float64(plan.Origin[1]), float64(plan.Spacing), float64(plan.Density())
	p.Reach, p.Floor, p.Baseline, p.Gain = float64(plan.Reach()), float64(plan.Floor()), float64(plan.Baseline(d.Vertices)), float64(plan.Gain())
	p.Ripple, p.CrossRipple = float64(plan.Ripple[0]), float64(plan.Ripple[1])
	p.NodesX, p.NodesY, p.PeriodX, p.PeriodY = plan.Nodes[0], plan.Nodes[1], plan.Period[0], plan.Period[1]
	if !plan.SharesSpectrum(&m.last) {
		m.reserve()
		m.transform(p.PeriodY, true)
		m.last = *plan
	}
	launchTsneSpread(s, launch.GridStride(s, launch.QuadThreads*d.Vertices), tsneSpreadArgs{Mesh: *p, Positions: d.Positions, Vertices: d.Vertices})
	m.transform(p.NodesY, false)
	launchTsnePotential(s, linesOf(p.NodesY/2, p.PeriodX), tsnePotentialArgs{Mesh: *p})
	launchTsneInterpolate(s, launch.GridStride(s, d.Vertices), tsneInterpolateArgs{
		Mesh: *p, Positions: d.Positions, Vertices: d.Vertices, SimilarityScale: d.SimilarityScale, Repulsion: d.Repulsion, Similarity: d.Totals,
	})
}

func (m *mesh) transform(rows int, ofSimilarity bool) {
	p, args := &m.param, tsneTransformArgs{Mesh: m.param, OfSimilarity: launch.Flag(ofSimilarity)}
	launchTsneTransformRows(m.s, linesOf(rows/2, p.PeriodX), args)
	launchTsneTransformColumns(m.s, linesOf(p.PeriodX/2+1, p.PeriodY), args)
}

// linesOf returns the grid that transforms this many lines of complex numbers.
func linesOf(count, length int) cuda.Grid {
	return cuda.Grid{Blocks: count, Threads: max(length/8, launch.WarpThreads), SharedBytes: 8 * length}
}

// reserve makes room for the present periods.
func (m *mesh) reserve() {
	s, p := m.s, &m.param
	if p.Twiddles == 0 {
		tables := ops.LoadMeshTables()
		p.Twiddles = gpu.Put(s, unsafe.Slice(tables, 1))
		p.Sharpening = p.Twiddles.Add(int(unsafe.Offsetof(tables.Sharpening)))
	}
	if size := p.PeriodX * p.PeriodY; size > m.capacity {
		nodes, frequencies := size/4, size/2+ops.MaxPeriod
		s.Free(p.Charges)
		launch.Slab{
			launch.Array(&p.Charges, 8*nodes), launch.Array(&p.Potential, 4*nodes), launch.Array(&p.Columns, 8*frequencies), launch.Array(&p.Spectrum, 4*frequencies),
		}.Alloc(s)
		s.Fill(p.Charges, 0, 8*nodes)
		m.capacity = size
	}
}
