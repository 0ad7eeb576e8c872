package lanczos

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Plan is how to find some leading eigenpairs of the Gram matrix of a matrix X. Its choices depend on estimated
// times, never on measured ones, so that a fit repeats.
type Plan struct {
	costs                 ops.KrylovCosts
	count, cols, capacity int
	formed                bool    // whether to form the Gram matrix at the start, rather than multiply by X and X'
	budget                float64 // the seconds after which to give up
}

// MaySuit reports whether count is few enough, among side eigenvalues, for a plan to be worth making.
func MaySuit(count, side int) bool { return MostVectors(count) < side }

// MostVectors bounds [Plan.Vectors] on every back end.
func MostVectors(count int) int {
	return count + capacity(count, ops.MaxKrylovBlock) + ops.MaxKrylovBlock
}

// capacity is the dimensions at which a Krylov space is restarted.
func capacity(count, block int) int { return parallel.RoundUp(2*count+10*block, block) }

// NewPlan also reports whether iterating is likely to be faster than a full eigendecomposition.
func NewPlan(costs ops.KrylovCosts, count, rows, cols int) (p Plan, suits bool) {
	p = Plan{costs: costs, count: count, cols: cols, capacity: capacity(count, costs.Block)}
	side := min(rows, cols)
	direct := costs.Form*float64(side)/float64(cols) + eigenSeconds(side)
	if cols > rows {
		p.costs.Form = math.Inf(1) // it would be larger than X
	}
	// A spectrum that decays takes about this many steps, and a flat one five times as many.
	steps := float64(12 + 3*count/costs.Block)
	throughRows, formed := steps*costs.Pass, p.costs.Form+steps*costs.Product
	p.formed, p.budget = formed < throughRows, 2*direct
	own := steps*costs.Sweep*float64(p.capacity) + 4*eigenSeconds(p.capacity)
	return p, min(throughRows, formed)+costs.Pass/2+3*own < direct
}

// Vectors returns how many vectors Solve needs room for.
func (p Plan) Vectors() int { return p.count + p.capacity + p.costs.Block }

// eigenSeconds is the time of a dense symmetric eigenproblem on the host.
func eigenSeconds(n int) float64 {
	size := float64(n)
	return size * size * (15e-9 + 50e-12*size)
}
