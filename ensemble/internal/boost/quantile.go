package boost

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// selection finds a quantile of each of several groups of rows by radix select, one byte of their keys at a time.
// As in scikit-learn, it interpolates between two rows if there are no weights, and is otherwise the least value that
// reaches the quantile's share of the weight.
type selection struct {
	quantile float64
	keyBits  int
	unit     int64 // the weight of every row, or zero if they have their own
	// count sums the listed groups' weights by the byte at shift, over the keys whose higher bits are the group's prefix.
	count func(groups []int, prefixes []uint64, shift int) ([]int64, error)
	value func(key uint64) float64
}

// cursor seeks the least key that, with those below it, has more than some weight.
type cursor struct {
	prefix uint64
	weight int64 // what is still to be passed, among the keys with this prefix
}

func (c *cursor) descend(histogram []int64) {
	bin := 0
	for ; bin < ops.HistogramBins-1 && histogram[bin] <= c.weight; bin++ {
		c.weight -= histogram[bin]
	}
	c.prefix = c.prefix<<8 | uint64(bin)
}

// bracket is the two rows either side of a quantile, and how far it is from the lower to the upper.
type bracket struct {
	lower, upper cursor
	fraction     float64
}

func sumOf(histogram []int64) (total int64) {
	for _, weight := range histogram[:ops.HistogramBins] {
		total += weight
	}
	return total
}

func (s *selection) bracket(histogram []int64) (b bracket) {
	total := sumOf(histogram)
	if s.unit == 0 {
		b.lower.weight = min(int64(math.Ceil(s.quantile*float64(total))), total) - 1
		b.upper = b.lower
		return b
	}
	position := float64(s.quantile * float64(total/s.unit-1))
	b.lower.weight, b.upper.weight = int64(position)*s.unit, int64(math.Ceil(position))*s.unit
	b.fraction = position - math.Floor(position)
	return b
}

func (s *selection) of(groups []int) ([]float64, error) {
	brackets := make([]bracket, len(groups))
	for shift := s.keyBits - 8; shift >= 0; shift -= 8 {
		var prefixes, upperPrefixes []uint64
		var parted []int // the groups whose two rows now differ, and so need a second pass
		for i, b := range brackets {
			if prefixes = append(prefixes, b.lower.prefix); b.upper.prefix != b.lower.prefix {
				parted, upperPrefixes = append(parted, groups[i]), append(upperPrefixes, b.upper.prefix)
			}
		}
		lower, err := s.count(groups, prefixes, shift)
		var upper []int64
		if err == nil && parted != nil {
			lower = slices.Clone(lower) // a back end may reuse its result
			upper, err = s.count(parted, upperPrefixes, shift)
		}
		if err != nil {
			return nil, err
		}
		for i := range brackets {
			b, histogram := &brackets[i], lower[i*ops.HistogramBins:]
			if shift == s.keyBits-8 {
				*b = s.bracket(histogram)
			}
			if b.upper.prefix == b.lower.prefix {
				b.upper.descend(histogram)
			} else {
				b.upper.descend(upper)
				upper = upper[ops.HistogramBins:]
			}
			b.lower.descend(histogram)
		}
	}
	values := make([]float64, len(groups))
	for i, b := range brackets {
		lower, upper := s.value(b.lower.prefix), s.value(b.upper.prefix)
		values[i] = lower + float64(b.fraction*(upper-lower))
	}
	return values, nil
}

// weightScale turns weights, which are under 2, into integers.
const weightScale = 1 << (ops.GradientBits - 1)

func (t *Targets) selection(keyBits int) selection {
	s := selection{quantile: t.quantile, keyBits: keyBits}
	if !t.weighted {
		s.unit = weightScale
	}
	return s
}

// quantileOf returns the loss's quantile of the training rows' targets.
func (t *Targets) quantileOf(ctx context.Context, y []float64) (float64, error) {
	s := t.selection(64)
	s.value = ops.FromOrderedBits
	s.count = func(_ []int, prefixes []uint64, shift int) ([]int64, error) {
		parts := make([][ops.HistogramBins]int64, parallel.Workers())
		err := parallel.Blocks(ctx, len(parts), len(y), block, func(worker, start, end int) {
			for row := start; row < end; row++ {
				if key := ops.OrderedBits(y[row]) >> shift; key>>8 == prefixes[0] && t.weight(row) > 0 {
					parts[worker][uint8(key)] += max(int64(t.weight(row)*weightScale), 1)
				}
			}
		})
		for _, part := range parts[1:] {
			for bin, weight := range part {
				parts[0][bin] += weight
			}
		}
		return parts[0][:], t.group.SumLimbs("quantile of y", parts[0][:], err)
	}
	values, err := s.of([]int{0})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}
