package binning

import (
	"math"
	"slices"
	"sort"
)

// distribution is the distinct values of a column, in ascending order.
type distribution struct {
	values []float64
	upTo   []float64 // the weight of the rows that have each value or a lesser one
}

func (d *distribution) edges(maxBins int, tails bool) (edges []float64) {
	switch {
	case len(d.values) <= maxBins:
		for i := 1; i < len(d.values); i++ {
			edges = append(edges, d.after(i-1))
		}
		return edges
	case tails:
		return d.resolveTails(maxBins)
	default:
		return d.quantiles(maxBins)
	}
}

// after returns the midpoint of a value and the next, or the value itself if no number lies between them.
func (d *distribution) after(i int) float64 {
	if middle := (d.values[i] + d.values[i+1]) / 2; middle < d.values[i+1] {
		return middle
	}
	return d.values[i]
}

// quantiles returns the edges of scikit-learn's _BinMapper: NumPy's "averaged_inverted_cdf" percentiles, rounded as
// there, without repeats.
func (d *distribution) quantiles(bins int) []float64 {
	edges, last := make([]float64, 0, bins-1), len(d.values)-1
	for k := 1; k < bins; k++ {
		weight := float64(k) * (100 / float64(bins)) / 100 * d.upTo[last]
		if i := sort.SearchFloat64s(d.upTo[:last], weight); i < last && d.upTo[i] == weight {
			edges = append(edges, d.after(i))
		} else {
			edges = append(edges, d.values[i])
		}
	}
	return slices.Compact(edges)
}

// resolveTails returns edges that are evenly spaced in sqrt(q) - sqrt(1-q) of the quantile q, much as in Dunning's t-digest.
// Of 255 bins, the outermost have 0.006% of the rows each, and those in the middle 0.55%. A frequent value takes only
// one bin, and a bisection shares the rest among the other values. It overwrites upTo.
func (d *distribution) resolveTails(maxBins int) []float64 {
	edges, total := make([]float64, 0, maxBins), d.upTo[len(d.upTo)-1]
	for i, weight := range d.upTo {
		d.upTo[i] = 1 + math.Sqrt(weight/total) - math.Sqrt(1-weight/total) // from 0 to 2
	}
	// Two neighbouring bins always span more than the width, so the greater one is sure to fit.
	narrow, wide := 0.0, 4/float64(maxBins-1)
	for range 12 {
		if width := (narrow + wide) / 2; len(d.cut(edges[:0], width, maxBins)) < maxBins {
			wide = width
		} else {
			narrow = width
		}
	}
	edges = d.cut(edges[:0], wide, maxBins)
	return edges[:min(len(edges), maxBins-1)]
}

// cut appends the edges of bins that each have one value, or as many as fit in a width. It stops at a limit.
func (d *distribution) cut(edges []float64, width float64, limit int) []float64 {
	for first, start := 0, 0.0; len(edges) < limit; {
		last := max(first, first+sort.SearchFloat64s(d.upTo[first:], start+width)-1)
		if last == len(d.values)-1 {
			break
		}
		edges, first, start = append(edges, d.after(last)), last+1, d.upTo[last]
	}
	return edges
}
