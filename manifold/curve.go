package manifold

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// fitCurve is umap-learn's find_ab_params: the least-squares fit of 1 / (1 + a d^2b), over 300 distances up to three
// times spread, to a membership that is one up to minDist and then decays exponentially.
func fitCurve(minDist, spread float64) (a, b float64) {
	const points, maxSteps = 300, 100
	// In units of the spread the problem has one parameter, over whose range Gauss-Newton converges from here.
	logA, b := 0.0, 1.0
	for range maxSteps {
		var aa, ab, bb, ar, br float64 // the normal equations in log a and b
		for i := 1; i < points; i++ {
			d := 3 * float64(i) / (points - 1)
			logSquare := 2 * math.Log(d)
			membership := 1 / (1 + math.Exp(logA+b*logSquare))
			residual, derivative := membership-min(1, math.Exp(minDist/spread-d)), membership*(1-membership)
			aa, ab, bb = aa+derivative*derivative, ab+derivative*derivative*logSquare, bb+derivative*derivative*logSquare*logSquare
			ar, br = ar+derivative*residual, br+derivative*logSquare*residual
		}
		stepA, stepB := (bb*ar-ab*br)/(aa*bb-ab*ab), (aa*br-ab*ar)/(aa*bb-ab*ab)
		if logA, b = logA+stepA, b+stepB; math.Abs(stepA)+math.Abs(stepB) < 1e-9 {
			break
		}
	}
	return math.Exp(logA) / math.Pow(spread, 2*b), b
}

// newCurves returns the forces under which points at distance d have the membership 1 / (1 + a d^2b).
func newCurves(a, b, repulsion float64) *ops.Curves {
	const infinity, maxForce = 0x7f800000 >> ops.CurveShift, 1e30
	c := new(ops.Curves)
	for i := range uint32(infinity) {
		squared := float64(math.Float32frombits(i<<ops.CurveShift | 1<<(ops.CurveShift-1)))
		odds := a * math.Exp(b*math.Log(squared))
		c.Attraction[i] = -float32(min(b/(1+1/odds)/squared*2, maxForce))
		c.Repulsion[i] = float32(min(b/(1+odds)*repulsion/(0.001+squared)*2, maxForce))
	}
	return c
}
