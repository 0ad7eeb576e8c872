package graph

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/fallback/internal/workers"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Degrees is that of ops.Graph.
func (g *CSR) Degrees() ([]float64, error) {
	degrees := hostmemory.Make[float64](len(g.Offsets) - 1)
	return degrees, g.Each(len(degrees), g.meanDegree(), func(start, end int) {
		for v := start; v < end; v++ {
			for _, arc := range g.Arcs(v) {
				degrees[v] += float64(arc.Weight)
			}
		}
	})
}

// walk is the CPU's ops.Walk.
type walk struct {
	*blocks
	weights  simd.Sparse[float32]
	team     *parallel.Team // since a polynomial is many short loops
	taskRows int
	sums     [][]float32 // for each worker, taskRows x Width

	rhs, z, previous []float32 // of a polynomial, each vertices x Width
	scales           []float32
}

// Walk is that of ops.Graph.
func (g *CSR) Walk(shape ops.BlockShape) (ops.Walk, error) {
	n, arcs := len(shape.Degrees), len(g.List)
	w := &walk{
		blocks: newBlocks(g.Pool, shape), team: parallel.NewTeam(), taskRows: max(workers.TaskElements/(g.meanDegree()*shape.Width), 1),
		weights: simd.Sparse[float32]{Offsets: hostmemory.Make[int](n + 1), Indices: hugepage.Unzeroed[int32](arcs), Values: hugepage.Unzeroed[float32](arcs)},
		scales:  hostmemory.Make[float32](n),
	}
	for _, vectors := range []*[]float32{&w.rhs, &w.z, &w.previous} {
		*vectors = hugepage.Unzeroed[float32](n * shape.Width)
	}
	for range w.team.Size() {
		w.sums = append(w.sums, make([]float32, w.taskRows*shape.Width))
	}
	return w, w.eachTask(func(_, start, end int) {
		for v := start; v < end; v++ {
			w.weights.Offsets[v+1] = int(g.Offsets[v+1])
		}
		for i := g.Offsets[start]; i < g.Offsets[end]; i++ {
			w.weights.Indices[i], w.weights.Values[i] = g.List[i].To, g.List[i].Weight
		}
	})
}

func (w *walk) eachTask(visit func(worker, start, end int)) error {
	return w.team.Blocks(w.Ctx, w.n, w.taskRows, visit)
}

// weightedSums writes the rows of W x from start on.
func weightedSums[F simd.Float](w *walk, out []F, start int, x []F) {
	rows := w.weights
	rows.Offsets = rows.Offsets[start:]
	clear(out)
	simd.AddSparseProduct(simd.Packed(out, w.Width), rows, simd.Packed(x, w.Width))
}

func (w *walk) Step(to, from int) error {
	out, x := w.block(to), w.block(from)
	return w.eachTask(func(_, start, end int) {
		weightedSums(w, out.Values[start*w.Width:end*w.Width], start, x.Values)
		for v := start; v < end; v++ {
			floats.Scale(1/w.Degrees[v], out.Row(v))
		}
	})
}

func (w *walk) Precondition(to, from int, p ops.Polynomial) error {
	width, in, out := w.Width, w.block(from).Values, w.block(to).Values
	err := w.eachTask(func(_, start, end int) {
		for v := start; v < end; v++ {
			w.scales[v] = float32(p.Scale / w.Degrees[v])
			for j, drive := range p.Drives[:width] {
				i := v*width + j
				w.rhs[i] = float32(in[i])
				w.z[i], w.previous[i] = drive*w.rhs[i], 0
			}
		}
	})
	for drives := p.Drives[width:]; err == nil && len(drives) > 0; drives = drives[width:] {
		err = w.eachTask(func(worker, start, end int) {
			first, last := start*width, end*width
			sums := w.sums[worker][:last-first]
			weightedSums(w, sums, start, w.z)
			simd.ChebyshevStep(w.previous[first:last], w.z[first:last], w.rhs[first:last], sums, w.scales[start:end], drives[:width], p.Shift)
		})
		w.z, w.previous = w.previous, w.z
	}
	if err != nil {
		return err
	}
	return w.eachTask(func(_, start, end int) {
		for i := start * width; i < end*width; i++ {
			out[i] = float64(w.z[i])
		}
	})
}
