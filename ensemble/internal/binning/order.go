package binning

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// order returns a bin for each category, in the order of their mean targets, which are shrunk as encodings are. For more than two
// classes the order is along the first principal component of the classes' shares (Coppersmith, Hong and Hosking, 1999).
func (e *encoder) order(x ops.Table, c column) ([]feature, error) {
	f := c.binEach()
	tallies, err := x.Tally([]ops.Binning{{Interval: ops.Operand{Col: c.col}.Everything(), Keys: c.codes}}, e.Terms)
	if err != nil {
		return nil, err
	}
	deviations, weights := make([][]float64, len(c.codes)), make([]float64, len(c.codes))
	for output := range max(e.classes, 1) {
		totals := e.totals(tallies[0], c, output)
		mean, smoothing := shrinkage(totals, c.rows)
		for slot, total := range totals {
			weights[slot] = float64(total.weight)
			deviations[slot] = append(deviations[slot], (float64(total.sum)-float64(weights[slot]*mean))/(weights[slot]+smoothing))
		}
	}
	axis, slots := principalAxis(deviations, weights), hostmemory.Indices(len(c.codes))
	slices.SortStableFunc(slots, func(a, b int) int { return cmp.Compare(dot(deviations[a], axis), dot(deviations[b], axis)) })
	for bin, slot := range slots {
		f.Lookup[int(c.codes[slot])] = float64(bin)
	}
	return []feature{{Binned: f}}, nil
}

// principalAxis is the power method. It is written out, as dot is, so that it rounds alike on every processor.
func principalAxis(points [][]float64, weights []float64) []float64 {
	axis := make([]float64, len(points[0]))
	for k := range axis {
		axis[k] = 1 / float64(1+k) // shares add up to a constant, so equal entries would be orthogonal to every point
	}
	for range 30 {
		next := make([]float64, len(axis))
		for i, point := range points {
			along := weights[i] * dot(point, axis)
			for k, v := range point {
				next[k] += float64(along * v)
			}
		}
		length := math.Sqrt(dot(next, next))
		if length == 0 {
			break
		}
		for k := range axis {
			axis[k] = next[k] / length
		}
	}
	return axis
}

func dot(a, b []float64) (sum float64) {
	for k := range a {
		sum += float64(a[k] * b[k])
	}
	return sum
}
