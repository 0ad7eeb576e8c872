package margin

import (
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
)

// plan is how a problem's Hessians are found. It depends only on the shape, so every back end and rank has the same.
type plan struct {
	factors    bool // whole Hessians are worth their cost from the start
	mayFactor  bool // or once a search has proved slow
	byColumns  bool // an L1 penalty's steps are found by coordinate descent on the columns
	byRows     bool // a whole Hessian is inverted through the products of its rows, which are fewer than the columns
	suitsDual  bool // dual coordinate descent is worth a try
	stride     int  // the first Hessian takes one row in this many
	together   int  // the most searches that share passes
	scanPerRow float64
}

// Costs are in numbers read.
const (
	callCost     = 3e4
	trivialCost  = 1e7
	bearableCost = 3e9
	maxFactored  = 1 << 12 // columns
)

func (p Problem) plan() plan {
	const (
		sampledPerColumn = 256
		fewCols          = 256     // whose whole Hessian is cheap, however few the rows
		mostTogether     = 64      // beyond which a pass is bound by its arithmetic anyway
		mostNumbers      = 1 << 28 // that the searches of a group hold
		vectors          = 32      // of a search
	)
	chosen := plan{stride: 1, scanPerRow: dispatch.ScanOf(p.Shape) / float64(p.Rows)}
	if stride := p.Rows / (sampledPerColumn * (p.Cols + 1)); stride >= 4 && !p.Sparse { // a sample would miss rare columns
		chosen.stride = stride
	}
	evaluation := chosen.evaluationCost(p.Rows)
	chosen.byColumns = p.L1 && (p.Cols > max(p.Rows, fewCols) || p.Sparse && p.Cols > ranks.FewSparseColumns || p.Cols > p.Rows && AlwaysLarge)
	chosen.byRows = p.hasFewRows()
	fits := p.Cols <= maxFactored || chosen.byRows
	chosen.mayFactor = fits && !chosen.byColumns && p.hessianCost(p.Rows) <= max(400*evaluation, bearableCost)
	chosen.factors = chosen.mayFactor && (p.hessianCost(p.Rows/chosen.stride) <= max(20*evaluation, trivialCost) || !p.Sparse && p.Rows >= 4*p.Cols)
	if p.Sparse && AlwaysLarge {
		chosen.factors, chosen.mayFactor = false, false
	}
	chosen.suitsDual = !p.L1 && (!chosen.factors || chosen.byRows)
	each := vectors * (p.Cols + 1)
	switch {
	case chosen.byColumns:
		each += 6 * p.Rows
	case chosen.mayFactor:
		each += 2 * min(p.Rows, p.Cols) * p.Cols
	}
	chosen.together = min(max(mostNumbers/each, 1), mostTogether)
	return chosen
}

// AlwaysLarge is for tests. It has any sparse rows fitted as those of very many columns are, and any rows as very many are.
var AlwaysLarge bool

func (p plan) evaluationCost(rows int) float64 { return callCost + p.scanPerRow*float64(rows) }

func (p Problem) hasFewRows() bool {
	const mostGathered = 1 << 26
	return !p.L1 && p.Rows < p.Cols && p.Rows <= maxFactored && p.Rows <= mostGathered/p.Cols
}

// hessianCost is that of summing the products of so many rows, and factoring them.
func (p Problem) hessianCost(rows int) float64 {
	d, scan := float64(p.Cols), dispatch.ScanOf(p.Shape)*float64(rows)/float64(p.Rows)
	if n := float64(rows); p.hasFewRows() {
		return n*d*(4+n/48) + n*n*(n/10+4)
	}
	factoring := d * d * (d/10 + 4)
	if p.Sparse { // a row's products are those of its stored values
		return scan*(1+float64(p.Stored)/float64(p.Rows)/8) + 4*d*d + factoring
	}
	return scan*(1+d/48) + factoring
}

// Work is the expected size of a fit.
func (p Problem) Work() dispatch.Work {
	outputs, plan := len(p.Margins), p.plan()
	k, scan := float64(outputs), dispatch.ScanOf(p.Shape)
	pass, passes := dispatch.Work{Scan: scan, Syncs: 2, ProductFlops: 4 * float64(p.Rows) * float64(p.Cols) * k}, 16.0
	if p.Sparse {
		pass, passes = dispatch.Work{Scan: scan * (2 + k/4), Syncs: 2 + k, TransferBytes: 16 * k * float64(p.Cols)}, 48
	}
	work := pass.Times(passes)
	if plan.factors && !p.Sparse {
		work = work.Plus(dispatch.Gram(p.Rows/plan.stride, p.Cols, 0))
	}
	if !p.Squared { // each output goes on alone, and its last steps read few rows
		work = work.Plus(dispatch.Work{Scan: 24 * scan, Syncs: 600, TransferBytes: 64 * float64(p.Rows)}.Times(k))
	}
	return work
}
