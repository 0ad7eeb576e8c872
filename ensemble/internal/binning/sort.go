package binning

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// sorter is the scratch memory of one goroutine.
type sorter struct {
	columns      [][]float64
	items, spare []uint64 // a value's key in the upper half, and its index in the lower
	sorted       distribution
}

// distribution sorts a column of the sample. It leaves out values that are missing, or that the fit will refuse.
// The result is valid until the next call.
func (t *sorter) distribution(values, weights []float64) *distribution {
	d := &t.sorted
	items := t.sort(values)
	distinct, upTo, total := slices.Grow(d.values[:0], len(items)), slices.Grow(d.upTo[:0], len(items)), 0.0
	for _, item := range items {
		v := values[uint32(item)] + 0
		if weights == nil {
			total++
		} else {
			total += weights[uint32(item)]
		}
		if last := len(distinct) - 1; last >= 0 && distinct[last] == v {
			upTo[last] = total
		} else {
			distinct, upTo = append(distinct, v), append(upTo, total)
		}
	}
	d.values, d.upTo = distinct, upTo
	return d
}

// sort is a stable radix sort of the values rounded to float32, and then a comparison sort of any that the rounding made equal.
func (t *sorter) sort(values []float64) []uint64 {
	const bits, digits = 11, 3
	const mask = 1<<bits - 1
	if len(t.items) < len(values) {
		t.items, t.spare = make([]uint64, len(values)), make([]uint64, len(values))
	}
	var counts [digits][1 << bits]int32
	items, rounded := t.items[:0], false
	for i, v := range values {
		if !(math.Abs(v) <= valid.MaxMagnitude) {
			continue
		}
		near := float32(v)
		rounded = rounded || float64(near) != v
		key := ops.ResidualKey(near + 0)
		counts[0][key&mask]++
		counts[1][key>>bits&mask]++
		counts[2][key>>(2*bits)]++
		items = append(items, uint64(key)<<32|uint64(i))
	}
	spare := t.spare[:len(items)]
	for digit := range counts {
		next, shift, start := &counts[digit], uint(32+digit*bits)%64, int32(0)
		if slices.Contains(next[:], int32(len(items))) { // they all have the same digit
			continue
		}
		for i, count := range next {
			next[i], start = start, start+count
		}
		for _, item := range items {
			at := &next[item>>shift&mask]
			spare[*at] = item
			*at++
		}
		items, spare = spare, items
	}
	if rounded {
		sortTies(items, values)
	}
	return items
}

func sortTies(items []uint64, values []float64) {
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for end < len(items) && items[end]>>32 == items[start]>>32 {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(items[start:end], func(a, b uint64) int {
				return cmp.Or(cmp.Compare(values[uint32(a)], values[uint32(b)]), cmp.Compare(a, b))
			})
		}
	}
}
