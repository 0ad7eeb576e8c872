package boosting

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// kernels/boosting/loss.cuh is this file's twin. Both round every product on its own, and have their own exponential and
// logarithm, so that gradients are the same bits everywhere. In Go, a conversion is what forbids a fused multiply-add.

// maxExponent clamps the argument of exp, so that its result times a weight is a finite, normal float32.
const maxExponent = 80

// exp is e^x to about one unit in the last place, by Cody and Waite's range reduction and a Taylor polynomial.
func exp(x float32) float32 {
	const rounder = 0x1.8p23 // adding it rounds to an integer, which is left in the low bits
	x = min(max(x, -maxExponent), maxExponent)
	shifted := float32(x*math.Log2E) + rounder
	k := shifted - rounder
	r := x - float32(k*0.693359375) - float32(k*-2.12194440e-4)
	p := float32(r*(1./5040)) + 1./720
	p = float32(p*r) + 1./120
	p = float32(p*r) + 1./24
	p = float32(p*r) + 1./6
	p = float32(p*r) + 0.5
	p = float32(p*r) + 1
	p = float32(p*r) + 1
	return math.Float32frombits(math.Float32bits(p) + math.Float32bits(shifted)<<23)
}

// log is the logarithm of x, which is at least 1, by the series of artanh.
func log(x float32) float32 {
	const rootHalf = 0x3f3504f3 // the bits of the square root of 1/2
	k := (math.Float32bits(x) - rootHalf) >> 23
	m := math.Float32frombits(math.Float32bits(x) - k<<23)
	s := (m - 1) / (m + 1)
	z := s * s
	p := float32(z*(2./9)) + 2./7
	p = float32(p*z) + 2./5
	p = float32(p*z) + 2./3
	p = float32(p*z) + 2
	return float32(p*s) + float32(float32(k)*math.Ln2)
}

// derivatives returns the negative gradient, the Hessian and, if scored, the loss of a row with one output, before its weight.
func derivatives(loss ops.TreeLoss, quantile, target, score float32, scored bool) (gradient, hessian, value float32) {
	residual := target - score
	switch loss {
	case ops.SquaredLoss:
		return residual, 1, float32(residual*residual) * 0.5
	case ops.AbsoluteLoss:
		if residual >= 0 {
			return 1, 1, residual
		}
		return -1, 1, -residual
	case ops.QuantileLoss:
		if residual < 0 {
			quantile--
		}
		return quantile, 1, quantile * residual
	case ops.PoissonLoss:
		mean := exp(score)
		return target - mean, mean, mean - float32(target*score)
	case ops.GammaLoss:
		ratio := min(target*exp(-score), 0x1p120)
		return ratio - 1, ratio, score + ratio
	default:
		return binomial(target, score, scored)
	}
}

// binomial works from the lesser of the two probabilities, which keeps its digits however sure the model is.
func binomial(target, score float32, scored bool) (gradient, hessian, value float32) {
	margin := score
	if target == 0 {
		margin = -score
	}
	odds := exp(min(margin, -margin))
	greater := 1 / (1 + odds)
	lesser := float32(odds * greater)
	if gradient = lesser; margin < 0 {
		gradient = greater
	}
	if target == 0 {
		gradient = -gradient
	}
	if scored {
		value = log(1+odds) + max(-margin, 0)
	}
	return gradient, lesser * greater, value
}

// softmax returns what the derivatives of a row's classes share. Its scores are stride apart.
func softmax(scores []float32, stride, classes int) (greatest, total float32) {
	greatest = scores[0]
	for k := 1; k < classes; k++ {
		greatest = max(greatest, scores[k*stride])
	}
	for k := range classes {
		total += exp(scores[k*stride] - greatest)
	}
	return greatest, total
}

// multinomial returns the negative gradient and the Hessian for one class of a row.
func multinomial(score, greatest, total float32, isTarget bool) (gradient, hessian float32) {
	p := exp(score-greatest) / total
	if isTarget {
		return 1 - p, p * (1 - p)
	}
	return -p, p * (1 - p)
}

// multinomialLoss returns a row's loss from the score of its class.
func multinomialLoss(score, greatest, total float32) float32 { return log(total) + (greatest - score) }
