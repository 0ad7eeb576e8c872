package manifold

import "math"

// fitCurve returns the a and b for which 1 / (1 + a d^2b) is nearest, in squares over 300 distances up to
// three spreads, to a membership that is one up to minDist and then decays.
func fitCurve(minDist, spread float64) (a, b float64) {
	const points, mostSteps = 300, 100
	// In units of the spread the problem has one parameter, over whose range Gauss-Newton converges from here.
	logA, b := 0.0, 1.0
	for range mostSteps {
		var aa, ab, bb, ar, br float64
		for i := 1; i < points; i++ {
			d := 3 * float64(i) / (points - 1)
			logSquare := 2 * math.Log(d)
			membership := 1 / (1 + math.Exp(logA+b*logSquare))
			residual, slope := membership-min(1, math.Exp(minDist/spread-d)), membership*(1-membership)
			aa, ab, bb = aa+slope*slope, ab+slope*slope*logSquare, bb+slope*slope*logSquare*logSquare
			ar, br = ar+slope*residual, br+slope*logSquare*residual
		}
		stepA, stepB := (bb*ar-ab*br)/(aa*bb-ab*ab), (aa*br-ab*ar)/(aa*bb-ab*ab)
		if logA, b = logA+stepA, b+stepB; math.Abs(stepA)+math.Abs(stepB) < 1e-9 {
			break
		}
	}
	return math.Exp(logA) / math.Pow(spread, 2*b), b
}
