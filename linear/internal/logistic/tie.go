package logistic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/newton"
)

// tie stands in for having no intercept, where columns are so far from zero that their products keep
// nothing of their spread. The columns are centred after all, and each output gets a bias, which the
// method of multipliers holds to coef . origin. Its part of the loss is stiffness |slack + shift|^2 / 2.
type tie struct {
	mean, variance []float64
	stiffness      float64
	shift          []float64 // each output's multiplier, over the stiffness
	ease           []float64 // the square of the slack that each column takes up, for a given rise in the objective
	tunedAt        float64   // the objective for which the stiffness was chosen
}

// newTie returns nil unless two columns are far from zero, since one alone is only a matter of units.
func (p Problem) newTie(mean, variance []float64) *tie {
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
	return &tie{mean: mean, variance: variance, stiffness: 1, shift: make([]float64, p.outputs()), ease: make([]float64, len(mean))}
}

// tune makes the tie so many times as stiff as the objective is against it. A slack tie needs many rounds, and
// a stiff one hides the loss's curvature, which falls with the objective as the classes separate.
func (t *tie) tune(times, objective, l2 float64) {
	total := 0.0
	for col, m := range t.mean {
		if t.ease[col] = m * m / max(t.variance[col]*objective/4+l2, math.SmallestNonzeroFloat64); t.variance[col] > 0 {
			total += t.ease[col]
		}
	}
	stiffness := times / min(max(total, 1e-100), 1e200)
	floats.Scale(t.stiffness/stiffness, t.shift)
	t.stiffness, t.tunedAt = stiffness, objective
}

// floor is the objective at which to tune again.
func (t *tie) floor() float64 {
	if t == nil {
		return 0
	}
	return t.tunedAt / 1e3
}

// slack returns coef . origin - bias for each output, less what all have in common, which changes no probability.
func (f *fit) slack(x []float64) []float64 {
	var slack []float64
	for own := range slices.Chunk(x, f.width()) {
		slack = append(slack, floats.Dot(own[:f.Cols], f.origin)-own[f.Cols])
	}
	if len(slack) > 1 {
		floats.AddConst(-floats.SumCompensated(slack)/float64(len(slack)), slack)
	}
	return slack
}

// pull returns the tie's part of the loss, and adds its gradient.
func (f *fit) pull(x, gradient []float64) (value float64) {
	for k, slack := range f.slack(x) {
		stretch, own := slack+f.tie.shift[k], gradient[k*f.width():]
		value += f.tie.stiffness * stretch * stretch / 2
		floats.AddScaled(own[:f.Cols], f.tie.stiffness*stretch, f.origin)
		own[f.Cols] -= f.tie.stiffness * stretch
	}
	return value
}

// stiffen adds the tie's curvature to blocks that have a scale of one.
func (f *fit) stiffen(c newton.Curvature) {
	arm, width, common := append(slices.Clone(f.origin), -1), f.width(), 0.0
	if f.outputs() > 1 {
		common = 1 / float64(f.outputs())
	}
	for _, block := range c.Blocks {
		for i := range block.Size {
			row := f.tie.stiffness * arm[i%width]
			if len(block.Values) == block.Size {
				block.Values[i] += (1 - common) * row * arm[i]
				continue
			}
			for first := 0; first < block.Size; first += width {
				share := -common
				if first == i-i%width {
					share++
				}
				floats.AddScaled(block.Values[i*block.Size+first:][:width], share*row, arm)
			}
		}
	}
}

// tighten repeats a search, with better multipliers, until taking up the slack costs next to nothing.
func (f *fit) tighten(x []float64, search func(x []float64) (newton.Result, error)) (result newton.Result, err error) {
	t, budget, report, times, loose, lastSlack := f.tie, f.MaxIter, f.Report, 100.0, 1.0, math.Inf(1)
	f.Report = func(done int) { report(result.Iterations + done) }
	for !result.Converged && result.Iterations < budget {
		f.MaxIter = budget - result.Iterations
		t.tune(times, loose, f.L2)
		round, err := search(x)
		if err != nil {
			return result, err
		}
		x, result.X = round.X, f.takeUp(round.X)
		result.Iterations += max(round.Iterations, 1)
		if loose, err = f.untied(x); err != nil {
			return result, err
		}
		taut, err := f.untied(result.X)
		if err != nil {
			return result, err
		}
		// By duality, the least objective is between these two.
		slack := f.slack(x)
		gap := taut - loose - t.stiffness*(floats.Dot(slack, t.shift)+floats.Dot(slack, slack)/2)
		separated := f.L1 == 0 && f.L2 == 0 && taut <= min(max(f.Tol*f.Tol, 1e-15), 1e-4)
		result.Converged = round.Converged && math.Abs(gap) <= max(f.Tol*f.Tol/1e4, 1e-13)*taut || separated

		if !round.Converged {
			clear(t.shift)
			lastSlack = math.Inf(1)
			continue
		}
		floats.Add(t.shift, slack)
		size := floats.Norm(slack, 2)
		if size > lastSlack/30 {
			times *= 30
		}
		lastSlack = size
	}
	return result, nil
}

// untied is the objective without the tie.
func (f *fit) untied(x []float64) (float64, error) {
	value, _, err := f.meanLoss(x)
	for i, v := range x {
		if i%f.width() < f.Cols {
			value += f.L1*math.Abs(v) + f.L2*v*v/2
		}
	}
	return value, err
}

// takeUp returns x with no slack. It moves one coefficient of each output, and leaves zeros alone if it can.
func (f *fit) takeUp(x []float64) []float64 {
	x, slack := slices.Clone(x), f.slack(x)
	pivots := make([]int, len(slack))
	for k := range pivots {
		best := -1
		for col, b := range x[k*f.width():][:f.Cols] {
			if (b != 0 || f.L1 == 0) && f.origin[col] != 0 && (best < 0 || f.tie.ease[col] > f.tie.ease[best]) {
				best = col
			}
		}
		if best < 0 {
			if best = blas64.Iamax(blas64.Vector{N: len(f.origin), Data: f.origin, Inc: 1}); len(slack) > 1 {
				floats.AddConst(-slack[k], slack)
			}
		}
		pivots[k] = best
	}
	for k, col := range pivots {
		x[k*f.width()+col] -= slack[k] / f.origin[col]
	}
	return x
}
