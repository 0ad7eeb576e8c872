package svm

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/calibrate"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/svm/internal/smo"
)

const calibrationFolds = 5

// calibration is Platt scaling of each machine, on decision values from a stratified cross-validation.
type calibration struct {
	*pairwiseFit
	shuffled [][]int32 // the members of each class, which go to the folds in turn
}

func newCalibration(f *pairwiseFit, seed uint64) calibration {
	c, random := calibration{pairwiseFit: f}, rand.New(rand.NewPCG(seed, 0))
	for _, rows := range f.members {
		rows = slices.Clone(rows)
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		c.shuffled = append(c.shuffled, rows)
	}
	return c
}

// split divides the rows of a pair of classes. The row of a class that has only one is never left out of training, since a machine needs both.
func (c calibration) split(pair [2]int, fold int) (train, heldOut []int32) {
	for _, class := range pair {
		for i, row := range c.shuffled[class] {
			if i%calibrationFolds == fold {
				heldOut = append(heldOut, row)
			}
			if i%calibrationFolds != fold || len(c.shuffled[class]) == 1 {
				train = append(train, row)
			}
		}
	}
	return train, heldOut
}

func (c calibration) problem(pair [2]int, fold int) smo.Problem {
	train, heldOut := c.split(pair, fold)
	p := c.pairwiseFit.problem(pair, train)
	p.HeldOut = heldOut
	return p
}

// fitSigmoids returns ProbA and ProbB, given the solutions for every pair in one fold after another.
func (c calibration) fitSigmoids(ctx context.Context, solutions []smo.Solution) (a, b []float64, err error) {
	a, b = make([]float64, len(c.pairs)), make([]float64, len(c.pairs))
	err = parallel.Blocks(ctx, parallel.Workers(), len(c.pairs), 1, func(_, machine, _ int) {
		var samples []calibrate.Sample
		total := 0.0
		for fold := range calibrationFolds {
			_, heldOut := c.split(c.pairs[machine], fold)
			for i, score := range solutions[fold*len(c.pairs)+machine].Decisions {
				row := int(heldOut[i])
				samples = append(samples, calibrate.Sample{Score: score, Weight: c.Weights.At(row), Positive: int(c.classOf[row]) == c.pairs[machine][0]})
				total += c.Weights.At(row)
			}
		}
		for i := range samples { // Platt's targets count rows, so the weights' own scale must not matter
			samples[i].Weight = samples[i].Weight / total * float64(len(samples))
		}
		sigmoid := calibrate.FitSigmoid(samples)
		a[machine], b[machine] = -sigmoid[0], -sigmoid[1]
	})
	if err == nil && (!valid.Finite(a...) || !valid.Finite(b...)) {
		err = valid.ErrOverflow
	}
	return a, b, err
}

// probabilities writes a row's probability of each class.
func (m *SVCModel) probabilities(p []float64, d *decisions) {
	const least = 1e-7 // LIBSVM's limit on a machine's certainty
	ofFirst := func(machine int, decision float64) float64 {
		return min(max(1/(1+math.Exp(float64(m.probA[machine]*decision)+m.probB[machine])), least), 1-least)
	}
	k := len(p)
	if k == 2 && m.couplingTol == nil {
		p[0] = ofFirst(0, -d.values[0])
		p[1] = 1 - p[0]
		return
	}
	q, sign, enough := d.zeros(k*k), 1.0, 0.0
	if k == 2 { // whose decision value is positive for the second class
		sign = -1
	}
	if m.couplingTol != nil {
		enough = m.couplingTol[0]
	}
	eachPair(k, func(machine, i, j int) {
		r := ofFirst(machine, sign*d.values[machine])
		q[i*k+i] += (1 - r) * (1 - r)
		q[j*k+j] += r * r
		q[i*k+j], q[j*k+i] = -r*(1-r), -r*(1-r)
	})
	couple(p, q, enough)
}

// couple is pairwise coupling, by the second method of Wu, Lin and Weng (2004): it minimises p'Qp where p sums to one, a class at a
// time. Q has no positive value off its diagonal, so p stays positive.
// It ends early, as LIBSVM does, once every residual is less than enough.
func couple(p, q []float64, enough float64) {
	const maxSweeps, tolerance = 1000, 1e-12
	k := len(p)
	row := func(i int) []float64 { return q[i*k:][:k] }
	for i := range p {
		p[i] = 1 / float64(k)
	}
	for range maxSweeps {
		objective, moved, least, greatest := 0.0, 0.0, math.Inf(1), math.Inf(-1)
		for i := range p {
			product := simd.Dot(row(i), nil, p)
			objective, least, greatest = objective+p[i]*product, min(least, product), max(greatest, product)
		}
		if enough > 0 && max(greatest-objective, objective-least) < enough {
			return
		}
		for i := range p {
			product := simd.Dot(row(i), nil, p)
			change := (max(objective, 0) - product) / row(i)[i]
			objective = (objective + change*(change*row(i)[i]+2*product)) / ((1 + change) * (1 + change))
			p[i] += change
			floats.Scale(1/(1+change), p)
			moved = max(moved, math.Abs(change))
		}
		if moved < tolerance {
			return
		}
	}
}
