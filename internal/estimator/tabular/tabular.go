// Package tabular is the statistics of a table's columns, which may have missing values, on any back end.
package tabular

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Columns returns an operand for each of cols columns.
func Columns(cols int) []ops.Operand {
	operands := hostmemory.Make[ops.Operand](cols)
	for col := range operands {
		operands[col].Col = col
	}
	return operands
}

// Statistics describes the values of an operand that are not missing. Without any that have weight, Mean and
// Variance are NaN, and Min is above Max.
type Statistics struct {
	Count          int     // whatever their weights
	Weight         float64 // in the caller's units
	Mean, Variance float64 // weighted; the variance is divided by Weight, and is exactly zero for a constant
	Residual       float64 // what Mean rounds away
	Min, Max       float64
	Whole          bool // they are all whole numbers
}

// Describe returns the statistics of each operand, by the corrected two-pass algorithm (Chan, Golub and LeVeque, 1983).
func Describe(t ops.Table, operands []ops.Operand, weights *ops.Weights) ([]Statistics, error) {
	summaries, err := t.Summarize(operands, nil, weights)
	if err != nil {
		return nil, err
	}
	origin := hostmemory.Make[float64](len(operands))
	for i, s := range summaries {
		if s.Weight > 0 {
			origin[i] = min(max(s.Sum/s.Weight, s.Min), s.Max)
		}
	}
	if summaries, err = t.Summarize(operands, origin, weights); err != nil {
		return nil, err
	}
	found := hostmemory.Make[Statistics](len(operands))
	for i, s := range summaries {
		offset := s.Sum / s.Weight
		found[i] = Statistics{
			Count: int(s.Count), Weight: weights.Unscale(s.Weight), Mean: origin[i] + offset, Variance: math.Max(0, s.Squares-s.Sum*offset) / s.Weight,
			Residual: origin[i] - (origin[i] + offset) + offset, Min: s.Min, Max: s.Max, Whole: s.Fractions == 0,
		}
	}
	return found, nil
}

// IsConstant reports whether values from least to greatest differ only by rounding in their own precision, as 0.1 + 0.2
// and 0.3 do. A scaler treats them as equal, since it would otherwise magnify that noise. Whole numbers that the
// precision holds exactly, such as counts and times, are never noise.
func IsConstant(least, greatest float64, isFloat32 bool) bool {
	epsilon, ulps := 0x1p-52, 10.0 // what a short sum may lose
	if isFloat32 {
		epsilon, ulps = 0x1p-23, 4 // with so few digits, ten is often a real spread
	}
	size, spread := max(math.Abs(least), math.Abs(greatest)), greatest-least
	if spread >= 1 && size*epsilon <= 2 {
		return false
	}
	return spread <= ulps*epsilon*size
}
