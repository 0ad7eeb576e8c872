package logistic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// lagrangian is the augmented Lagrangian method (Nocedal and Wright, Numerical Optimization), for a fit with
// no intercept whose columns' means are so large that their uncentred products lose the variance to round-off.
// The columns are centred anyway, and each output gets a bias under the constraint bias = coef . origin.
// That adds rho |violation + multipliers|^2 / 2 to the loss.
type lagrangian struct {
	mean, variance []float64
	rho            float64   // the penalty parameter
	multipliers    []float64 // one for each output, divided by rho
	sensitivity    []float64 // for each column, the squared violation that it can remove for a given rise in the objective
	tunedAt        float64   // the objective for which rho was chosen
}

// newLagrangian returns nil unless two columns are far from zero, since scaling the variables deals with one alone.
func (p Problem) newLagrangian(mean, variance []float64) *lagrangian {
	far, varies, farSquared := 0, false, 1e10
	if p.L1 > 0 { // coordinate descent suffers sooner than a factorisation
		farSquared = 1e6
	}
	for col, m := range mean {
		if m*m > farSquared*variance[col] {
			far, varies = far+1, varies || variance[col] > 0
		}
	}
	if far < 2 || !varies {
		return nil
	}
	return &lagrangian{mean: mean, variance: variance, rho: 1, multipliers: make([]float64, p.outputs()), sensitivity: make([]float64, len(mean))}
}

// tune sets rho to so many times the objective's own second derivative across the constraint. A small rho
// needs many rounds. A large one swamps the loss's Hessian, which shrinks with the objective as the classes separate.
func (l *lagrangian) tune(times, objective, l2 float64) {
	total := 0.0
	for col, m := range l.mean {
		if l.sensitivity[col] = m * m / max(l.variance[col]*objective/4+l2, math.SmallestNonzeroFloat64); l.variance[col] > 0 {
			total += l.sensitivity[col]
		}
	}
	rho := times / min(max(total, 1e-100), 1e200)
	floats.Scale(l.rho/rho, l.multipliers)
	l.rho, l.tunedAt = rho, objective
}

// retuneBelow returns the objective under which to tune again. It is zero for a nil receiver.
func (l *lagrangian) retuneBelow() float64 {
	if l == nil {
		return 0
	}
	return l.tunedAt / 1e3
}

// violation returns coef . origin - bias for each output, less what all have in common, which changes no probability.
func (f *fit) violation(x []float64) []float64 {
	var violation []float64
	for own := range slices.Chunk(x, f.width()) {
		violation = append(violation, floats.Dot(own[:f.Cols], f.origin)-own[f.Cols])
	}
	if len(violation) > 1 {
		floats.AddConst(-floats.SumCompensated(violation)/float64(len(violation)), violation)
	}
	return violation
}

// constraintTerm returns the augmented Lagrangian's part of the loss, and adds its gradient.
func (f *fit) constraintTerm(x, gradient []float64) (value float64) {
	for k, violation := range f.violation(x) {
		shifted, own := violation+f.lagrangian.multipliers[k], gradient[k*f.width():]
		value += f.lagrangian.rho * shifted * shifted / 2
		floats.AddScaled(own[:f.Cols], f.lagrangian.rho*shifted, f.origin)
		own[f.Cols] -= f.lagrangian.rho * shifted
	}
	return value
}

// addConstraintHessian adds the Hessian of constraintTerm to blocks whose Scale is one.
func (f *fit) addConstraintHessian(c newton.Hessian) {
	normal, width, common := append(slices.Clone(f.origin), -1), f.width(), 0.0
	if f.outputs() > 1 {
		common = 1 / float64(f.outputs())
	}
	for _, block := range c.Blocks {
		for i := range block.Size {
			row := f.lagrangian.rho * normal[i%width]
			if len(block.Values) == block.Size {
				block.Values[i] += (1 - common) * row * normal[i]
				continue
			}
			for first := 0; first < block.Size; first += width {
				share := -common
				if first == i-i%width {
					share++
				}
				floats.AddScaled(block.Values[i*block.Size+first:][:width], share*row, normal)
			}
		}
	}
}

// methodOfMultipliers is the outer loop: it searches and updates the multipliers, until meeting the
// constraint exactly costs next to nothing.
func (f *fit) methodOfMultipliers(x []float64, search func(x []float64) (newton.Result, error)) (result newton.Result, err error) {
	l, budget, report, times, relaxed, lastViolation := f.lagrangian, f.MaxIter, f.Report, 100.0, 1.0, math.Inf(1)
	f.Report = func(done int) { report(result.Iterations + done) }
	for !result.Converged && result.Iterations < budget {
		f.MaxIter = budget - result.Iterations
		l.tune(times, relaxed, f.L2)
		round, err := search(x)
		if err != nil {
			return result, err
		}
		x, result.X = round.X, f.makeFeasible(round.X)
		result.Iterations += max(round.Iterations, 1)
		if relaxed, err = f.penalizedLoss(x); err != nil {
			return result, err
		}
		feasible, err := f.penalizedLoss(result.X)
		if err != nil {
			return result, err
		}
		// The duality gap: the least objective is between the dual's value and the feasible point's.
		violation := f.violation(x)
		gap := feasible - relaxed - l.rho*(floats.Dot(violation, l.multipliers)+floats.Dot(violation, violation)/2)
		separated := f.L1 == 0 && f.L2 == 0 && feasible <= min(max(f.Tol*f.Tol, 1e-15), 1e-4)
		result.Converged = round.Converged && math.Abs(gap) <= max(f.Tol*f.Tol/1e4, 1e-13)*feasible || separated

		if !round.Converged {
			clear(l.multipliers)
			lastViolation = math.Inf(1)
			continue
		}
		floats.Add(l.multipliers, violation)
		size := floats.Norm(violation, 2)
		if size > lastViolation/30 {
			times *= 30
		}
		lastViolation = size
	}
	return result, nil
}

// penalizedLoss is the problem's own objective, without constraintTerm.
func (f *fit) penalizedLoss(x []float64) (float64, error) {
	value, err := f.meanLoss(x, make([]float64, len(x)))
	for i, v := range x {
		if i%f.width() < f.Cols {
			value += f.L1*math.Abs(v) + f.L2*v*v/2
		}
	}
	return value, err
}

// makeFeasible returns a copy of x that meets the constraint. It moves one coefficient of each output,
// and leaves zeros alone if it can.
func (f *fit) makeFeasible(x []float64) []float64 {
	x, violation := slices.Clone(x), f.violation(x)
	pivots := make([]int, len(violation))
	for k := range pivots {
		best := -1
		for col, b := range x[k*f.width():][:f.Cols] {
			if (b != 0 || f.L1 == 0) && f.origin[col] != 0 && (best < 0 || f.lagrangian.sensitivity[col] > f.lagrangian.sensitivity[best]) {
				best = col
			}
		}
		if best < 0 {
			if best = blas64.Iamax(blas64.Vector{N: len(f.origin), Data: f.origin, Inc: 1}); len(violation) > 1 {
				floats.AddConst(-violation[k], violation)
			}
		}
		pivots[k] = best
	}
	for k, col := range pivots {
		x[k*f.width()+col] -= violation[k] / f.origin[col]
	}
	return x
}
