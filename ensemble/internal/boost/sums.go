package boost

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// block is the rows that a core takes at a time.
const block = 1 << 16

// padded returns an array that one core can write to without sharing a cache line with another's.
func padded[T any](n int) []T { return make([]T, n, n+16) }

func add(sums, terms []int64) {
	for i, term := range terms {
		sums[i] += term
	}
}

// accumulator is one core's share of some exact sums.
type accumulator struct {
	pairs []exact.Pair
	limbs []int64
}

func (a *accumulator) of(sum int) []int64 { return a.limbs[sum*exact.Everything.Limbs:] }

func (a *accumulator) add(sum int, term float64) {
	if rest := a.pairs[sum].Add(term); rest != 0 {
		exact.Everything.Deposit(a.of(sum), rest)
	}
}

// exactSums returns sums over the rows of all ranks, which are the same bits however those are divided.
func exactSums(ctx context.Context, group *ranks.Group, rows, count int, visit func(a *accumulator, start, end int)) ([]exact.Pair, error) {
	parts := make([]accumulator, max(min(parallel.Workers(), rows/block), 1))
	for i := range parts {
		parts[i] = accumulator{padded[exact.Pair](count), make([]int64, count*exact.Everything.Limbs)}
	}
	err := parallel.Blocks(ctx, len(parts), rows, block, func(worker, start, end int) { visit(&parts[worker], start, end) })
	total := &parts[0]
	for i, part := range parts {
		for sum := range count {
			exact.Everything.Drain(total.of(sum), &part.pairs[sum])
		}
		if i > 0 {
			add(total.limbs, part.limbs)
		}
	}
	if err := group.SumLimbs("sums of y", total.limbs, err); err != nil {
		return nil, err
	}
	for sum := range count {
		total.pairs[sum] = exact.Everything.Value(total.of(sum))
	}
	return total.pairs, nil
}

// logarithm is math.Log of a positive number, by the series of artanh. Unlike math.Log, it has the same bits on every
// processor, since its conversions forbid fused multiply-adds.
func logarithm(x float64) float64 {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m+m, exponent-1
	}
	s, series := (m-1)/(m+1), 0.0
	for power := 23.0; power > 0; power -= 2 {
		series = float64(series*s*s) + 2/power
	}
	return float64(series*s) + float64(float64(exponent)*math.Ln2)
}
