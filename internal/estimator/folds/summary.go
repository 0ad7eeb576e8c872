package folds

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Defined returns the scores that are not NaN, which marks a split that has none.
func Defined(scores []float64) []float64 { return slices.DeleteFunc(slices.Clone(scores), math.IsNaN) }

// Mean returns the mean of the defined scores, or NaN if there are none.
func Mean(scores []float64) float64 { return stat.Mean(Defined(scores), nil) }

// Std returns their standard deviation, with no correction for the size of the sample, as in scikit-learn.
func Std(scores []float64) float64 {
	scores = Defined(scores)
	return math.Sqrt(stat.MomentAbout(2, scores, stat.Mean(scores, nil), nil))
}
