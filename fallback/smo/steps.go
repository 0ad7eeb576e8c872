package smo

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// subproblem is a working set, with an entry for each slot. kernels/smo/steps.cu takes the same steps, to the bit.
type subproblem struct {
	simd.WorkingSet
	coef, lower, upper []float64
	epsilon            float64

	direction []float64
	moving    []int // the slots where direction is not zero
	isMoving  []bool
}

func newSubproblem(slots int, epsilon float64) *subproblem {
	p := &subproblem{epsilon: epsilon, isMoving: make([]bool, slots)}
	for _, array := range []*[]float64{&p.Residual, &p.Up, &p.Down, &p.Diagonal, &p.Image, &p.coef, &p.lower, &p.upper, &p.direction} {
		*array = make([]float64, slots)
	}
	return p
}

// load copies the variables in the slots, and returns their gap. An empty slot gets one that cannot move.
func (p *subproblem) load(d *ops.Dual, slots []int32) (gap float64) {
	up, down := math.Inf(-1), math.Inf(1)
	for k, i := range slots {
		p.Residual[k], p.coef[k], p.lower[k], p.upper[k] = 0, 0, 0, 0
		if i != empty {
			p.Residual[k], p.coef[k], p.lower[k], p.upper[k] = d.Residual[i], d.Coef[i], d.Lower[i], d.Upper[i]
		}
		p.set(k, p.coef[k])
		up, down = max(up, p.Residual[k]+p.Up[k]), min(down, p.Residual[k]+p.Down[k])
	}
	return up - down
}

func (p *subproblem) set(k int, coef float64) {
	p.coef[k] = coef
	p.Up[k], p.Down[k] = ops.Offsets(coef, p.lower[k], p.upper[k], p.epsilon)
}

// improve takes steps until the gap is under tol, and returns their number. block is the slots' kernel values.
//
// It is conjugate SMO (Torres-Barrán, Alaíz and Dorronsoro, 2021). A step goes along its pair plus the multiple of the last direction
// that makes the two conjugate, and that restarts when a variable meets a bound. Ill-conditioned problems then take far fewer steps.
func (p *subproblem) improve(block simd.Block[float64], tol float64, maxSteps int) (steps int) {
	for k := range p.Diagonal {
		p.Diagonal[k] = block.Row(k)[k]
	}
	clear(p.Image)
	inverse := 0.0 // of the curvature along the last direction, or zero to restart
	for i := p.Advance(p.Image, p.Image, 0, 0); steps < maxSteps; steps++ {
		rising := block.Row(i)
		j, gap := p.Partner(i, rising, tol/4)
		if !(gap > tol) {
			break
		}
		own, overlap := p.Curvature(i, j, rising[j]), p.Image[i]-p.Image[j]
		momentum := -overlap * inverse
		curvature := math.FMA(momentum, overlap, own)
		if !(curvature > 0x1p-20*own) { // which is mostly round-off, or negative
			momentum, curvature = 0, own
		}
		inverse = 1 / curvature
		p.turn(i, j, momentum)
		step, clipped := p.move(((p.Residual[i] + p.Up[i]) - (p.Residual[j] + p.Down[j])) * inverse)
		if clipped || own == simd.LeastCurvature {
			inverse = 0
		}
		i = p.Advance(rising, block.Row(j), momentum, step)
	}
	return steps
}

// turn makes the direction momentum times itself, plus one for i, less one for j.
func (p *subproblem) turn(i, j int, momentum float64) {
	for _, k := range p.moving {
		p.direction[k], p.isMoving[k] = float64(p.direction[k]*momentum), momentum != 0
	}
	if momentum == 0 {
		p.moving = p.moving[:0]
	}
	for _, k := range [...]int{i, j} {
		if !p.isMoving[k] {
			p.moving, p.isMoving[k], p.direction[k] = append(p.moving, k), true, 0
		}
	}
	p.direction[i]++
	p.direction[j]--
}

// end returns how far a variable can go along the direction. Zero is an end too, since the objective has a kink there.
func (p *subproblem) end(k int) float64 {
	switch d, c := p.direction[k], p.coef[k]; {
	case d > 0 && c >= 0:
		return p.upper[k]
	case d < 0 && c <= 0:
		return p.lower[k]
	default:
		return 0
	}
}

// reaches reports whether a step takes a variable to its end, or past it.
func (p *subproblem) reaches(k int, step float64) bool {
	d := p.direction[k]
	next := math.FMA(step, d, p.coef[k])
	return d > 0 && next >= p.end(k) || d < 0 && next <= p.end(k)
}

// move takes the step, or as much of it as the bounds allow.
func (p *subproblem) move(wanted float64) (step float64, clipped bool) {
	room := func(k int) float64 { return math.Abs((p.end(k) - p.coef[k]) / p.direction[k]) }
	step = wanted
	for _, k := range p.moving {
		if p.reaches(k, wanted) {
			step, clipped = min(step, room(k)), true
		}
	}
	for _, k := range p.moving {
		if clipped && p.reaches(k, wanted) && (room(k) <= step || p.reaches(k, step)) {
			p.set(k, p.end(k))
		} else {
			p.set(k, math.FMA(step, p.direction[k], p.coef[k]))
		}
	}
	return step, clipped
}
