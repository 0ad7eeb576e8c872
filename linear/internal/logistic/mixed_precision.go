package logistic

import (
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Decrements, as fractions of the objective.
const (
	// Under this, the probabilities have nearly stopped moving, and the preconditioner may stay as it is.
	settled = 1e-3
	// Under this, rounding the coefficients to fp16 would hide a step's gain.
	needsSplit = 2e-4
	// Under this, fp16's error may be what holds the search back.
	nearNoise = 1e-6
	// No step in fp16 can be expected to get under this.
	noiseFloor = 1e-9
)

// mixedLoss is the mean multinomial loss by iterative refinement. Most evaluations are in fp16. Where those seem to have
// converged, one in float64 gives the true gradient, and the difference corrects those of the next step. Any steps after that
// are in float64. On a back end that has only float64, it is the plain loss.
type mixedLoss struct {
	*fit
	op        ops.Softmax
	blocks    *classBlocks
	precision ops.Precision
	noise     float64 // of the latest evaluation

	measure, certify bool      // what the next evaluation is to add: the curvature, and a pass in float64
	correction       []float64 // with offset, a linear function that is added to the loss in fp16
	offset           float64

	steps, stalls int
	best          float64 // the least decrement so far
}

func (l *mixedLoss) Noise() float64 { return l.noise }

func (l *mixedLoss) Abandon() (changed bool) {
	changed = l.precision != ops.Double
	l.precision = ops.Double
	return changed
}

// Review chooses the next evaluations from the step's decrement: Half, then SplitHalf near the minimum, then a pass in
// float64 to certify it. It gives up fp16 if progress stalls, or if Tol asks for more than fp16 can give.
func (l *mixedLoss) Review(decrement float64) (revised bool) {
	const measureEvery = 8
	l.steps++
	l.measure = !l.blocks.replaced && (decrement > settled || l.steps%measureEvery == 0 && decrement > nearNoise)
	if l.precision == ops.Double {
		return false
	}
	if decrement < needsSplit {
		l.precision = ops.SplitHalf
	}
	if l.stalls++; decrement < 0.7*l.best {
		l.best, l.stalls = decrement, 0
	}
	stalled := l.stalls >= 3 && l.best < nearNoise/10 || l.stalls >= 12 && l.best < 10*nearNoise
	wanted := l.Tol * l.Tol
	switch {
	case stalled || l.correction != nil: // the corrected step was not the last, so fp16 has given what it can
		return l.Abandon()
	case decrement > max(wanted/2, noiseFloor):
		return false
	case wanted < 2*noiseFloor:
		return l.Abandon()
	default:
		l.certify = true
		return true
	}
}

func (l *mixedLoss) at(x, gradient []float64) (value float64, err error) {
	if l.certify {
		l.certify = false
		return l.correctAt(x, gradient)
	}
	r := ops.SoftmaxRequest{Point: x, Gradient: gradient, Precision: l.precision}
	if l.measure {
		r.Curvature = l.blocks.spare
	}
	if value, err = l.mean(r); err != nil {
		return 0, err
	}
	if l.noise > 0 && l.correction != nil {
		value += l.offset + l.eachClass(func(_, start, end int) float64 {
			floats.Add(gradient[start:end], l.correction[start:end])
			return floats.Dot(l.correction[start:end], x[start:end])
		})
	}
	if l.measure {
		l.blocks.update(gradient)
	}
	return value, nil
}

// correctAt evaluates in float64, and makes the loss in fp16 agree with that at x.
func (l *mixedLoss) correctAt(x, gradient []float64) (value float64, err error) {
	l.correction = l.newVector()
	rough, err := l.mean(ops.SoftmaxRequest{Point: x, Gradient: l.correction, Precision: l.precision})
	if err != nil {
		return 0, err
	}
	if value, err = l.mean(ops.SoftmaxRequest{Point: x, Gradient: gradient, Precision: ops.Double}); err != nil {
		return 0, err
	}
	l.offset = value - rough - l.eachClass(func(_, start, end int) float64 {
		own := l.correction[start:end]
		return floats.Dot(floats.SubTo(own, gradient[start:end], own), x[start:end])
	})
	return value, nil
}

// mean makes one pass, and divides the value and gradient by the total weight.
func (l *mixedLoss) mean(r ops.SoftmaxRequest) (float64, error) {
	value, exact, err := l.op.At(r)
	if err != nil {
		return 0, err
	}
	if !valid.Finite(value) {
		return 0, valid.ErrOverflow
	}
	switch {
	case exact && r.Precision != ops.Double:
		l.noise, l.precision = 0, ops.Double
	case exact:
		l.noise = 0
	case r.Precision == ops.Half:
		l.noise = needsSplit / 10
	default:
		l.noise = nearNoise / 10
	}
	l.eachClass(func(_, start, end int) float64 {
		floats.Scale(1/l.Weight, r.Gradient[start:end])
		return 0
	})
	return value / l.Weight, nil
}
