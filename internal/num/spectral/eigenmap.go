package spectral

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Request asks for the eigenvectors of a graph's normalised Laplacian, I - D^-1/2 W D^-1/2, that have the least eigenvalues.
type Request struct {
	Vertices, Count int     // Count is from 1 to Vertices
	Tolerance       float64 // on the angle between each vector and the true one
	Seed            uint64
	Report          func(done, total int) // the progress, in iterations
}

// Eigenmap is the answer to a [Request]. The vectors are divided by the root of D, which makes them eigenvectors of the random-walk matrix
// P = W / D, and the first is constant. A vertex with no edges counts as having the degree 1 and the eigenvalue 1, as in scikit-learn.
type Eigenmap struct {
	Vectors    []float64 // vertices x Stride, of which the first Count columns are those asked for
	Stride     int
	Values     []float64 // of the Laplacian, least first
	Iterations int
	Converged  bool
}

// ErrNoEdges is a graph whose vertices are all isolated.
var ErrNoEdges = errors.New("no two rows have any affinity")

// OfGraph finds the eigenmap of a stored graph. The null space is known from its connected components, and needs no iteration. If there
// are more than Count, any Count of its dimensions would do: those returned tell the largest components apart, and leave the others together.
func OfGraph(ctx context.Context, graph ops.Graph, r Request) (Eigenmap, error) {
	roots, err := graph.Components()
	if err != nil {
		return Eigenmap{}, err
	}
	degrees, err := graph.Degrees()
	if err != nil {
		return Eigenmap{}, err
	}
	const capacity = 3
	p, err := newProblem(r, degrees, newPartition(roots, r.Vertices, 0), capacity)
	if err != nil {
		return Eigenmap{}, err
	}
	walk, err := graph.Walk(p.BlockShape)
	if err != nil {
		return Eigenmap{}, err
	}
	return p.solve(&davidson{basis: basis{ctx: ctx, blocks: walk, step: walk.Step}, capacity: capacity, precondition: walk.Precondition})
}

// problem is a request, and what is known of its graph before any iteration.
type problem struct {
	Request
	ops.BlockShape
	groupOf   []int32 // the sets of components whose indicators span the known null space; -1 for an isolated vertex
	groups    int
	lowDegree []lowDegreeVertex
}

// leastDegree is the least that is not taken for zero. The vectors can then be squared.
const leastDegree = 1e-250

// newProblem takes over the degrees.
func newProblem(r Request, degrees []float64, parts Partition, capacity int) (*problem, error) {
	p := &problem{Request: r, BlockShape: ops.BlockShape{Degrees: degrees, Width: WidthFor(r.Count), Count: blocksFor(capacity)}}
	p.groupOf = hostmemory.Make[int32](r.Vertices)
	p.lowDegree = lowDegreeVertices(degrees)
	volumes := make([]float64, r.Count)
	for v, degree := range degrees {
		if degree < leastDegree {
			p.groupOf[v], degrees[v] = -1, 1
			continue
		}
		group := min(parts.ComponentOf(v), r.Count-1)
		p.groupOf[v], p.groups, volumes[group] = int32(group), max(p.groups, group+1), volumes[group]+degree
	}
	if p.groups == 0 {
		return nil, ErrNoEdges
	}
	// Group 0 has no indicator of its own, but is what the others leave of the constant. If it is the heaviest, nothing cancels.
	if heaviest := int32(floats.MaxIdx(volumes)); heaviest > 0 {
		for v, group := range p.groupOf {
			if group == 0 || group == heaviest {
				p.groupOf[v] = heaviest - group
			}
		}
	}
	return p, nil
}

// solve takes a solver that has its back end and capacity.
func (p *problem) solve(d *davidson) (e Eigenmap, err error) {
	d.width, d.locked = p.Width, p.groups
	for block := range p.BlockShape.Count {
		d.release(block)
	}
	start := d.take()
	if err = d.blocks.Start(start, p.groupOf, p.groups, p.Seed); err == nil {
		_, err = d.extend(start)
	}
	if err == nil {
		e.Iterations, e.Converged, err = d.solve(p.Request.Count, p.Tolerance, p.Report)
	}
	if err != nil {
		return e, err
	}
	e.Stride, e.Values = p.Width, make([]float64, p.Request.Count)
	for j, value := range d.values[:min(len(d.values), p.Request.Count-p.groups)] {
		e.Values[p.groups+j] = max(1-value, 0)
	}
	result, err := d.combine(d.vectors, d.rotated(d.ritz, 0))
	if err == nil {
		e.Vectors, err = d.blocks.Read(result)
	}
	if err == nil {
		err = p.refineLowDegree(d, result, e)
	}
	return e, err
}

// OfKernel finds the eigenmap of a kernel's graph, without its diagonal. Its components are not known, so only the constant
// vector is: the solver finds any other null vectors.
func OfKernel(ctx context.Context, graph ops.KernelGraph, r Request) (Eigenmap, error) {
	degrees, err := graph.Sums(ops.KernelWeights{Values: hostmemory.Repeat([]float64{1}, r.Vertices), Outputs: 1, OffDiagonal: true})
	if err != nil {
		return Eigenmap{}, err
	}
	// The host's eigenproblem, which has a row for each vector of the basis, should cost less than a product.
	const mostVectors, mostBlocks = 192, 12
	capacity := min(max(mostVectors/WidthFor(r.Count), 3), mostBlocks)
	p, err := newProblem(r, degrees, Partition{}, capacity)
	if err != nil {
		return Eigenmap{}, err
	}
	blocks := graph.Blocks(p.BlockShape)
	step := func(to, from int) error {
		x, err := blocks.Read(from)
		if err == nil {
			x, err = graph.Sums(ops.KernelWeights{Values: x, Outputs: p.Width, OffDiagonal: true})
		}
		if err == nil {
			err = parallel.Each(ctx, r.Vertices, func(v int) { floats.Scale(1/p.Degrees[v], x[v*p.Width:][:p.Width]) })
		}
		if err != nil {
			return err
		}
		return blocks.Write(to, x)
	}
	return p.solve(&davidson{basis: basis{ctx: ctx, blocks: blocks, step: step}, capacity: capacity})
}
