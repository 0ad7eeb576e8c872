package logistic

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// recenter uses the softmax's invariance: adding one number to a variable in every class changes no
// probability. It picks the number that gives the least penalty, or else a mean of zero. It writes to out, which may be x.
func (p Problem) recenter(out, x []float64) {
	const taskValues, lineValues = 1 << 15, 8
	width, outputs, workers := p.width(), p.outputs(), parallel.Workers()
	if outputs == 1 {
		copy(out, x)
		return
	}
	// Each core takes one band of columns, since wide bands read memory fastest.
	band := parallel.RoundUp(max(1+taskValues/outputs, parallel.CeilDiv(width, workers)), lineValues)
	_ = parallel.Blocks(context.Background(), workers, width, band, func(_, start, end int) {
		centres := make([]float64, end-start)
		for first := 0; first < len(x); first += width {
			floats.Add(centres, x[first+start:first+end])
		}
		floats.Scale(1/float64(outputs), centres)
		if p.L1 > 0 {
			values := make([]float64, outputs)
			for col := start; col < min(end, p.Cols); col++ {
				for k := range values {
					values[k] = x[k*width+col]
				}
				centres[col-start] = p.leastPenaltyCentre(values, centres[col-start])
			}
		}
		for first := 0; first < len(x); first += width {
			floats.SubTo(out[first+start:first+end], x[first+start:first+end], centres)
		}
	})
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
