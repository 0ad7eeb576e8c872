package calibrate

import "math"

// Sigmoid is the slope and the intercept of the log-odds.
type Sigmoid []float64

// Logs returns the logarithms of the probability at a score, and of its complement.
func (c Sigmoid) Logs(score float64) (logP, logNotP float64) {
	return logSigmoid(float64(c[0]*score) + c[1])
}

func logSigmoid(z float64) (logP, logNotP float64) {
	shared := math.Log1p(math.Exp(-math.Abs(z)))
	return min(z, 0) - shared, min(-z, 0) - shared
}

// FitSigmoid is Platt scaling: a logistic regression on the score, whose targets are drawn in from 0 and 1 as if each class had
// one more row of each kind. It takes Newton steps with backtracking. There must be some samples.
func FitSigmoid(samples []Sample) Sigmoid {
	var positives, negatives float64
	low, high := samples[0].Score, samples[0].Score
	for _, s := range samples {
		if low, high = min(low, s.Score), max(high, s.Score); s.Positive {
			positives += s.Weight
		} else {
			negatives += s.Weight
		}
	}
	p := platt{samples: samples, total: positives + negatives, targets: [2]float64{1 / (negatives + 2), (positives + 1) / (positives + 2)}}
	// The scores are brought within 1 of zero, so that their units and offset do not matter.
	if p.origin, p.unit = min(max(0, low), high), high-low; p.unit == 0 {
		p.unit = 1
	}
	const maxSteps, shortestStep = 200, 0x1p-40
	at := p.evaluate(0, math.Log((positives+1)/(negatives+1)))
	for range maxSteps {
		next := at
		for length := 1.0; !(next.loss < at.loss) && length >= shortestStep; length /= 2 {
			next = p.evaluate(at.slope+float64(length*at.slopeStep), at.intercept+float64(length*at.interceptStep))
			if at.decrement <= 1e-12*at.loss { // so near that round-off hides the gain of a step
				return p.curve(next)
			}
		}
		if !(next.loss < at.loss) {
			break
		}
		at = next
	}
	return p.curve(at)
}

// platt is the objective, over scores measured in units from an origin.
type platt struct {
	samples      []Sample
	total        float64    // of the weights
	targets      [2]float64 // of a negative and of a positive sample
	origin, unit float64
}

// iterate is a point, with its mean loss and its Newton step.
type iterate struct {
	slope, intercept, loss   float64
	slopeStep, interceptStep float64
	decrement                float64 // twice the gain that the step predicts
}

func (p platt) curve(at iterate) Sigmoid {
	slope := at.slope / p.unit
	return Sigmoid{slope, at.intercept - float64(slope*p.origin)}
}

func (p platt) evaluate(slope, intercept float64) iterate {
	at := iterate{slope: slope, intercept: intercept}
	var g0, g1, h0, h1, h2 float64 // the gradient's and the Hessian's sums, by the power of the score
	for _, s := range p.samples {
		u, w, target := (s.Score-p.origin)/p.unit, s.Weight/p.total, p.targets[0]
		if s.Positive {
			target = p.targets[1]
		}
		logP, logNotP := logSigmoid(float64(slope*u) + intercept)
		residual, curvature := float64(w*(math.Exp(logP)-target)), float64(w*math.Exp(logP+logNotP))
		at.loss -= float64(w * (float64(target*logP) + float64((1-target)*logNotP)))
		g0, g1 = g0+residual, g1+float64(residual*u)
		h0, h1, h2 = h0+curvature, h1+float64(curvature*u), h2+float64(curvature*u*u)
	}
	if h0 == 0 {
		return at
	}
	// The intercept is eliminated first. If the scores are all equal, the slope stays at zero.
	if schur := h2 - h1*h1/h0; schur > 0 {
		at.slopeStep = -(g1 - h1*g0/h0) / schur
	}
	at.interceptStep = -(g0 + float64(h1*at.slopeStep)) / h0
	at.decrement = -float64(g0*at.interceptStep) - float64(g1*at.slopeStep)
	return at
}
