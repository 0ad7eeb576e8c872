// Package calibrate fits the curves that map a classifier's score for one class to the probability of that class.
package calibrate

import (
	"cmp"
	"math"
	"slices"
)

// Sample is a held-out row. Its score is finite, and its weight positive.
type Sample struct {
	Score, Weight float64
	Positive      bool
}

// Isotonic is a non-decreasing curve of straight lines, which is level beyond its ends. It holds the scores of its knots, in
// increasing order, and then their probabilities.
type Isotonic []float64

// FitIsotonic is isotonic regression, by pooling adjacent violators. It sorts the samples, of which there must be some.
func FitIsotonic(samples []Sample) Isotonic {
	type pool struct{ first, last, positives, weight float64 }
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Score, b.Score) })
	var pools []pool
	for len(samples) > 0 {
		next := pool{first: samples[0].Score, last: samples[0].Score}
		for ; len(samples) > 0 && samples[0].Score == next.last; samples = samples[1:] {
			if next.weight += samples[0].Weight; samples[0].Positive {
				next.positives += samples[0].Weight
			}
		}
		for ; len(pools) > 0; pools = pools[:len(pools)-1] {
			top := pools[len(pools)-1]
			if top.positives/top.weight < next.positives/next.weight {
				break
			}
			next = pool{top.first, next.last, top.positives + next.positives, top.weight + next.weight}
		}
		pools = append(pools, next)
	}
	var scores, probabilities []float64
	for _, p := range pools {
		for _, score := range slices.Compact([]float64{p.first, p.last}) {
			scores, probabilities = append(scores, score), append(probabilities, p.positives/p.weight)
		}
	}
	return append(scores, probabilities...)
}

// Logs returns the logarithms of the probability at a score, and of its complement.
func (c Isotonic) Logs(score float64) (logP, logNotP float64) {
	scores, probabilities := c[:len(c)/2], c[len(c)/2:]
	i, atKnot := slices.BinarySearch(scores, score)
	p := probabilities[min(i, len(scores)-1)]
	if !atKnot && i > 0 && i < len(scores) {
		along := (score - scores[i-1]) / (scores[i] - scores[i-1])
		p = min(p, probabilities[i-1]+float64(along*(p-probabilities[i-1])))
	}
	return math.Log(p), math.Log(1 - p)
}

// IsValid reports whether finite numbers from a file make a curve.
func (c Isotonic) IsValid() bool {
	scores, probabilities := c[:len(c)/2], c[len(c)/2:]
	return len(c) > 0 && len(c)%2 == 0 && slices.IsSorted(scores) && slices.IsSorted(probabilities) && probabilities[0] >= 0 && c[len(c)-1] <= 1
}
