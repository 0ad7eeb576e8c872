package centred

import (
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Columns describes each column, over the rows of positive weight.
type Columns struct {
	Weight float64
	Mean
	Variance []float64 // divided by Weight; exactly zero for a constant column
	Min, Max []float64
	// Underflow names a column whose variance underflows. A caller that divides by the variance returns this error.
	Underflow error
}

// ColumnsOf returns the statistics of each column of a matrix with this many rows.
func ColumnsOf(m ops.Matrix, rows int, weights *ops.Weights) (Columns, error) {
	origin, err := Origin(m, rows, weights)
	if err != nil {
		return Columns{}, err
	}
	c := Columns{Weight: Weight(weights, 0, rows)}
	for pass := 0; origin != nil && pass < maxPasses; pass++ {
		moments, err := m.Moments(origin, weights)
		if err != nil {
			return Columns{}, err
		}
		c.Mean, c.Variance = Mean{origin, hostmemory.Clone(moments.Sums)}, hostmemory.Clone(moments.Squares)
		c.Min, c.Max = moments.Min, moments.Max
		for col, sum := range moments.Sums {
			c.Offset[col] /= c.Weight
			c.Variance[col] = max(0, c.Variance[col]-sum*c.Offset[col]) / c.Weight
		}
		origin = c.recentred(func(col int) float64 { return c.Variance[col] })
	}
	for col, variance := range c.Variance {
		if variance < MinSumOfSquares && c.Min[col] != c.Max[col] {
			c.Underflow = underflow("X", col)
			break
		}
	}
	return c, nil
}
