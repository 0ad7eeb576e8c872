package centred

import "github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"

// Running describes each column of the batches that a fit has seen so far. Its slices never change, so models may share them.
type Running struct {
	Weights  []float64 // in the caller's units. They differ where values are missing
	Mean     []float64
	Residual []float64 // what Mean rounds away, without which each batch would add an error of the size of a large mean's last digit
	Variance []float64 // divided by the weight
}

// NewRunning returns the description of no rows.
func NewRunning(cols int) Running {
	zeros := func() []float64 { return hostmemory.Make[float64](cols) }
	return Running{zeros(), zeros(), zeros(), zeros()}
}

// Running returns the columns' moments. weight is their Weight in the caller's units.
func (c Columns) Running(weight float64) Running {
	r := Running{hostmemory.Make[float64](len(c.Variance)), c.Values(), c.Lost(), c.Variance}
	for col := range r.Weights {
		r.Weights[col] = weight
	}
	return r
}

// Shift returns a column's mean in batch less its mean in r.
func (r Running) Shift(batch Running, col int) float64 {
	return (batch.Mean[col] - r.Mean[col]) + (batch.Residual[col] - r.Residual[col])
}

// Plus returns the moments of the rows of both, by the pairwise update of Chan, Golub and LeVeque (1979). It only adds
// squares, and so cannot cancel.
func (r Running) Plus(batch Running) Running {
	all := NewRunning(len(r.Mean))
	for col := range all.Mean {
		// A step from the heavier side's mean is the shorter, and rounds less.
		heavy, light := &r, &batch
		if batch.Weights[col] > r.Weights[col] {
			heavy, light = light, heavy
		}
		weight := r.Weights[col] + batch.Weights[col]
		all.Weights[col], all.Mean[col], all.Residual[col], all.Variance[col] = weight, heavy.Mean[col], heavy.Residual[col], heavy.Variance[col]
		if light.Weights[col] == 0 {
			continue
		}
		share, shift := light.Weights[col]/weight, heavy.Shift(*light, col)
		step := heavy.Residual[col] + share*shift
		all.Mean[col] += step
		all.Residual[col] = heavy.Mean[col] - all.Mean[col] + step
		all.Variance[col] += share * (light.Variance[col] - heavy.Variance[col] + (1-share)*shift*shift)
	}
	return all
}
