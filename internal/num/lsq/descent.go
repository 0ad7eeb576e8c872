package lsq

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Stop says when a descent ends.
type Stop struct {
	MaxIter int
	Tol     float64 // for the duality gap, as a fraction of the target's squares
	// Polish is the most coefficients for which it goes on from Tol, to the optimum itself.
	Polish int
}

// Outcome is how a descent ended.
type Outcome struct {
	Iterations int
	Gap        float64
	Converged  bool
	Condition  float64 // of the last Newton step, if there was one
}

// Descent minimises the objective by coordinate descent, which finds the coefficients that are not zero,
// and Newton steps on those, which find their values. Each run starts from Coef.
type Descent struct {
	Coef          []float64
	design        design
	squares       []float64 // of each column
	lengths       []float64
	targetSquares float64
}

// OnGram returns a descent on the first cols columns of a Gram matrix, with a later one as the target.
func OnGram(gram [][]float64, cols, target int) *Descent {
	d := &Descent{targetSquares: gram[target][target]}
	d.design = &gramDesign{gram: gram, products: gram[target][:cols], targetSquares: d.targetSquares}
	for col := range cols {
		d.grow(gram[col][col])
	}
	return d
}

// OnPath is OnGram for a descent that will run with one penalty after another.
func OnPath(gram [][]float64, cols, target int) *Descent {
	d := OnGram(gram, cols, target)
	d.design.(*gramDesign).path = new(bordered)
	return d
}

// OnColumns returns a descent on the columns of a root, whose target stands for one with these squares.
func OnColumns(columns [][]float64, target []float64, targetSquares float64) *Descent {
	d := &Descent{targetSquares: targetSquares}
	d.design = &columnDesign{target: target, unreached: max(0, targetSquares-squares(target))}
	d.Add(columns)
	return d
}

// Add gives a descent from OnColumns more of them.
func (d *Descent) Add(columns [][]float64) {
	c := d.design.(*columnDesign)
	c.columns = append(c.columns, columns...)
	for _, column := range columns {
		d.grow(squares(column))
	}
}

// Residual returns that of a descent from OnColumns, until its next run.
func (d *Descent) Residual() []float64 {
	d.design.reset(d.Coef)
	return d.design.(*columnDesign).residual
}

func (d *Descent) grow(squares float64) {
	d.Coef, d.squares, d.lengths = append(d.Coef, 0), append(d.squares, squares), append(d.lengths, math.Sqrt(squares))
}

// Noise returns the rounding error in the slope of a column of unit length.
func (d *Descent) Noise() float64 { return 16 * epsilon * d.size() }

// size is the length of the terms that cancel in the residual.
func (d *Descent) size() float64 {
	sum := math.Sqrt(d.targetSquares)
	for col, b := range d.Coef {
		sum += math.Abs(b) * d.lengths[col]
	}
	return sum
}

// Support returns the columns whose coefficient is not zero.
func (d *Descent) Support() []int {
	support := make([]int, 0, d.supportSize())
	for col, b := range d.Coef {
		if b != 0 {
			support = append(support, col)
		}
	}
	return support
}

func (d *Descent) supportSize() (size int) {
	for _, b := range d.Coef {
		if b != 0 {
			size++
		}
	}
	return size
}

// Run descends. An iteration is a sweep over the columns, or a Newton step.
func (d *Descent) Run(ctx context.Context, p Penalty, stop Stop) (o Outcome, err error) {
	const polishSteps = 16
	d.design.reset(d.Coef)
	for sweeps, polished := 0, 0; err == nil; o.Iterations++ {
		slopes, residualSquares := d.design.measure(d.Coef)
		noise, support := d.Noise(), d.supportSize()
		gap, optimal := p.Gap(d.Coef, slopes, d.lengths, noise, residualSquares)
		o.Gap, o.Converged = gap, optimal || gap <= stop.Tol*d.targetSquares
		if optimal || o.Iterations == stop.MaxIter || o.Converged && (polished == polishSteps || support > stop.Polish) {
			return o, ctx.Err()
		}
		// A Newton step waits until the sweeps have cost about as much, so neither wastes more than half.
		wait := 2 + min(support/16, 64)
		if d.design.updates(p.L2) {
			wait = 1
		}
		if sweeps < wait || support == 0 {
			d.sweep(p, noise)
			sweeps, err = sweeps+1, ctx.Err()
			continue
		}
		if sweeps = 0; o.Converged {
			polished++
		}
		o.Condition, err = d.Newton(ctx, p)
	}
	return o, err
}

func (d *Descent) sweep(p Penalty, noise float64) {
	for col, b := range d.Coef {
		curvature := d.squares[col] + p.L2
		if curvature == 0 {
			continue
		}
		pull := d.design.slope(col) + d.squares[col]*b
		next := 0.0
		// Rounding alone must not bring a column in.
		if excess := p.Excess(pull); excess > 0 && (b != 0 || excess > noise*d.lengths[col]) {
			next = math.Copysign(excess, pull) / curvature
		}
		if next != b {
			d.design.move(col, next-b)
			d.Coef[col] = next
		}
	}
}

// Excess returns by how much a slope outweighs the penalty on a coefficient at zero.
func (p Penalty) Excess(slope float64) float64 {
	if p.Positive {
		return slope - p.L1
	}
	return math.Abs(slope) - p.L1
}

// Gap bounds how far the objective is above its least value, and reports whether only rounding keeps
// the coefficients from the optimum. A slope may be wrong by noise times its column's length.
func (p Penalty) Gap(coef, slopes, lengths []float64, noise, residualSquares float64) (gap float64, optimal bool) {
	optimal = true
	var worst, l1, l2, conjugate float64
	for col, b := range coef {
		pull, doubt := slopes[col]-p.L2*b, noise*lengths[col]+4*epsilon*math.Abs(slopes[col])
		excess := p.Excess(pull) - doubt
		optimal = optimal && excess <= 0 && (b == 0 || math.Abs(pull-math.Copysign(p.L1, b)) <= doubt)
		worst, l1, l2 = max(worst, excess), l1+p.L1*math.Abs(b), l2+p.L2*b*b
		if over := p.Excess(slopes[col]); over > 0 && p.L2 > 0 {
			conjugate += over / p.L2 * over
		}
	}
	// One dual point is the residual, shrunk until it is feasible. With an L2 penalty it need not shrink.
	along, shrink := floats.Dot(coef, slopes), 1.0
	if worst > 0 {
		shrink = p.L1 / (p.L1 + worst)
	}
	gap = (1-shrink)*(1-shrink)*(residualSquares+l2)/2 + l1 - shrink*(along-l2)
	if p.L2 > 0 {
		gap = min(gap, l1+(l2+conjugate)/2-along)
	}
	return max(gap, 0), optimal
}
