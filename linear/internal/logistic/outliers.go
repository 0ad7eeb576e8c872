package logistic

import "math"

// outliersIn judges a column by the differences between consecutive sampled rows. Outliers dominate its variance if over a
// quarter of the nonzero ones are under a hundredth of its standard deviation. They are extreme if a value may be 1e10 times those.
// offset is the column's mean less its usual value, and weight the total of the rows.
func outliersIn(sample []float64, cols, col int, variance, offset, weight float64) (dominated, extreme bool) {
	const extremeRatio = 1e10
	norm := math.Sqrt(weight * variance)
	nonzero, small, tiny := 0, 0, 0
	for i := col + cols; i < len(sample); i += cols {
		if difference := math.Abs(sample[i] - sample[i-cols]); difference > 0 {
			nonzero++
			if 1e4*difference*difference < variance {
				small++
			}
			if extremeRatio*difference < norm {
				tiny++
			}
		}
	}
	if nonzero == 0 {
		// The sample of a sparse column may give no scale, which is then taken to be 1. Outliers are large values in few rows.
		const large, few = 1e5, 100
		return norm > large && weight*offset*offset < few*variance, norm > extremeRatio
	}
	return 4*small > nonzero, 4*tiny > nonzero
}
