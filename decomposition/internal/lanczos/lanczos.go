// Package lanczos finds the leading eigenpairs of a Gram matrix by the thick-restart block Lanczos method (Wu and Simon,
// 2000; Zhou and Saad, 2008), with full reorthogonalisation, in float64. The long vectors stay with their back end, and
// only matrices of the basis's size come to the host.
package lanczos

import (
	"context"
	"errors"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// ErrTooSlow is an iteration that has taken longer than a full eigendecomposition would, and has not converged.
var ErrTooSlow = errors.New("the Lanczos iteration converges too slowly")

const (
	// A pair has converged when |A v - value v| is under this fraction of its value, or is only round-off.
	tolerance, roundOff = 1e-10, 4e-15
	// A Krylov space resolves values down to this fraction of its greatest.
	resolved = 1e-6
	// Values that differ by less than this fraction may be copies of a repeated one.
	tied = 1e-6
)

// iteration is the state of one call of Solve.
type iteration struct {
	Plan
	space    ops.Space
	basis    *basis
	greatest float64 // of all the values so far
	spent    float64 // in estimated seconds
}

// Solve returns the leading eigenvalues, and their orthonormal vectors as the rows of a matrix.
//
// One Krylov space usually finds them all. But it holds no more copies of a repeated value than a block has vectors, and
// loses small values in the round-off of large ones. In either case its reliable pairs are locked, and another space begins
// in their orthogonal complement.
func (p Plan) Solve(ctx context.Context, space ops.Space) (values, vectors []float64, err error) {
	it := iteration{Plan: p, space: space, basis: newBasis(ctx, space, p.cols, p.costs.Block, p.capacity)}
	for len(values) < p.count {
		r, reliable, err := it.converge(p.count - len(values))
		if err != nil {
			return nil, nil, err
		}
		found, err := r.lock(reliable)
		if err != nil {
			return nil, nil, err
		}
		if values = append(values, r.values[:reliable]...); vectors == nil {
			vectors = found // which spares the usual case a large copy
		} else {
			vectors = append(vectors, found...)
		}
		if reliable < len(r.values) && r.values[reliable] <= resolved*it.greatest {
			// Forming the Gram matrix rounds away what is left, but products with X and X' keep it.
			it.formed, it.costs.Form = false, math.Inf(1)
		}
	}
	return values, vectors, nil
}

// converge grows a new Krylov space until its leading pairs, from one up to wanted, are reliable.
func (it *iteration) converge(wanted int) (r *ritz, reliable int, err error) {
	b := it.basis
	if err := b.start(); err != nil {
		return nil, 0, err
	}
	steps, lastDigits := wanted/b.block+1, math.Inf(1)
	for it.spent < it.budget {
		taken, err := it.advance(steps)
		if err == nil {
			r, err = b.rayleighRitz()
		}
		if err != nil {
			return nil, 0, err
		}
		it.greatest, it.spent = max(it.greatest, r.values[0]), it.spent+eigenSeconds(b.size)
		reliable = it.countReliable(r.values[:wanted])
		digits, err := it.digitsLacking(r, reliable, reliable < wanted)
		if err != nil || digits <= 0 {
			return r, reliable, err
		}
		// Form the Gram matrix once passes have cost as much, unless the end is near at this rate.
		stepsLeft := digits * float64(taken) / max(lastDigits-digits, 0)
		it.formed = it.formed || it.spent > it.costs.Form && stepsLeft*(it.costs.Pass-it.costs.Product) > it.costs.Form
		// A step seldom gains more than a digit, so test again no sooner than that, unless tests cost little.
		steps, lastDigits = 1+int(min(digits, 20*eigenSeconds(b.size)/it.stepSeconds())), digits
		if b.isFull() {
			if err := r.restart((2*wanted + b.size) / 3 / b.block * b.block); err != nil {
				return nil, 0, err
			}
		}
	}
	return nil, 0, ErrTooSlow
}

// advance takes some steps, or as many as there is room for.
func (it *iteration) advance(steps int) (taken int, err error) {
	for ; taken < steps && !it.basis.isFull() && err == nil; taken++ {
		it.spent += it.stepSeconds()
		err = it.basis.step(func(first int, from ops.Span) error { return it.space.Multiply(first, from, it.formed) })
	}
	return taken, err
}

func (it *iteration) stepSeconds() float64 {
	product := it.costs.Pass
	if it.formed {
		product = it.costs.Product
	}
	return product + it.costs.Sweep*float64(it.basis.locked+it.basis.size)
}

// zeroLevel returns the value at which products hold only round-off, since X v is wrong by epsilon times the greatest
// singular value.
func (it *iteration) zeroLevel() float64 { return roundOff * roundOff * it.greatest }

// countReliable returns how many of the leading Ritz values this Krylov space can be trusted for, once they converge.
func (it *iteration) countReliable(values []float64) int {
	if values[0] <= it.zeroLevel() {
		return len(values) // only round-off is left, so any vectors will do
	}
	block := it.costs.Block
	for i, v := range values {
		mayLackCopies := i >= block && values[i-block]-values[i-1] <= tied*values[i-1]
		if v <= resolved*values[0] || mayLackCopies && values[i-1]-v > tolerance*v {
			return i
		}
	}
	return len(values)
}

// digitsLacking returns by how many powers of ten the worst residual of the leading pairs is too large. Pairs that will be
// locked must converge to round-off, since their errors pass into the smaller values that follow.
func (it *iteration) digitsLacking(r *ritz, count int, toRoundOff bool) (float64, error) {
	if r.values[0] <= it.zeroLevel() {
		return 0, nil
	}
	residuals, err := r.residuals(count)
	worst, floor := 0.0, roundOff*r.values[0]
	for i, residual := range residuals {
		allowed := floor
		if !toRoundOff {
			allowed = max(floor, tolerance*r.values[i])
		}
		worst = max(worst, residual/allowed)
	}
	return math.Log10(worst), err
}
