package logistic

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// recenter uses the softmax's invariance: adding one number to a variable in every class changes no
// probability. It picks the number that gives the least penalty, or else a mean of zero.
func (p Problem) recenter(x []float64) {
	width, values := p.width(), make([]float64, p.outputs())
	for col := 0; col < width && len(values) > 1; col++ {
		for k := range values {
			values[k] = x[k*width+col]
		}
		centre := floats.SumCompensated(values) / float64(len(values)) // Sum depends on their address, and ranks must agree
		if p.L1 > 0 && col < p.Cols {
			centre = p.leastPenaltyCentre(values, centre)
		}
		for k := range values {
			x[k*width+col] -= centre
		}
	}
}

// leastPenaltyCentre returns what to subtract from the values for the least penalty. It sorts them.
func (p Problem) leastPenaltyCentre(values []float64, mean float64) float64 {
	slices.Sort(values)
	n := len(values)
	if p.L2 == 0 {
		return values[(n-1)/2]
	}
	for below, v := range values {
		// Where the penalty's derivative would be zero, if this many values were below that point.
		stationary := func(below int) float64 { return mean + p.L1*float64(n-2*below)/float64(n)/p.L2 }
		if stationary(below+1) <= v {
			return min(stationary(below), v)
		}
	}
	return values[n-1]
}
