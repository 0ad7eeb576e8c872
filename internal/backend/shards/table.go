package shards

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Table joins parts into one operation, as [Matrix] does.
func Table(ctx context.Context, in ranks.Input, parts []Part[ops.Table]) ops.Table {
	return tableOps{&set[ops.Table]{in, ctx, parts}}
}

type tableOps struct{ *set[ops.Table] }

type tablePart = Part[ops.Table]

// side returns the entries of a part's rows in per-row data, which may be nil.
func side[T any](t tableOps, values []T, width int, p tablePart) []T {
	if values == nil {
		return nil
	}
	return values[t.offset(p)*width:][:p.Rows*width]
}

func (t tableOps) Sample(rows []int) (matrix.Host, error) {
	values, err := t.Gather(rows)
	return matrix.HostOf(len(rows), t.Shape.Cols, t.Shape.Cols, values), err
}

func (t tableOps) Summarize(operands []ops.Operand, origin []float64, weights *ops.Weights) ([]ops.Summary, error) {
	own, err := collect(t.set, func(_ int, p tablePart) ([]ops.Summary, error) {
		return p.Backend.Summarize(operands, origin, t.weights(weights, p))
	})
	var packed []float64
	for _, s := range slices.Concat(own...) {
		packed = append(packed, s.Count, s.Weight, s.Sum, s.Squares, s.Min, s.Max, s.Fractions)
	}
	packed, err = ranks.Concat(t.Group, "summaries", packed, err)
	total := slices.Repeat([]ops.Summary{ops.NoValues}, len(operands))
	for i := 0; len(packed) >= 7; i, packed = i+1, packed[7:] {
		total[i%len(total)].Merge(ops.Summary{
			Count: packed[0], Weight: packed[1], Sum: packed[2], Squares: packed[3], Min: packed[4], Max: packed[5], Fractions: packed[6],
		})
	}
	return total, err
}

func (t tableOps) Distinct(intervals []ops.Interval, limit int) ([]ops.ValueCounts, error) {
	const tooMany = -1
	own, err := collect(t.set, func(_ int, p tablePart) ([]ops.ValueCounts, error) { return p.Backend.Distinct(intervals, limit) })
	var packed []float64 // for each interval of each part: how many values, and then each with its count
	for _, found := range slices.Concat(own...) {
		if packed = append(packed, float64(len(found.Values))); found.TooMany {
			packed[len(packed)-1] = tooMany
		}
		for i, v := range found.Values {
			packed = append(packed, v, float64(found.Counts[i]))
		}
	}
	if packed, err = ranks.Concat(t.Group, "distinct values", packed, err); err != nil {
		return nil, err
	}
	parts := make([][]ops.ValueCounts, len(intervals))
	for i := 0; len(packed) > 0; i++ {
		count, found := int(packed[0]), ops.ValueCounts{TooMany: packed[0] == tooMany}
		for packed = packed[1:]; len(found.Values) < count; packed = packed[2:] {
			found.Values, found.Counts = append(found.Values, packed[0]), append(found.Counts, int(packed[1]))
		}
		parts[i%len(parts)] = append(parts[i%len(parts)], found)
	}
	merged := make([]ops.ValueCounts, len(intervals))
	for i := range merged {
		merged[i] = ops.MergeCounts(parts[i], limit)
	}
	return merged, nil
}

func (t tableOps) Tally(binnings []ops.Binning, terms ops.Terms) ([][]int64, error) {
	own, err := collect(t.set, func(_ int, p tablePart) ([][]int64, error) {
		part := terms
		part.Group, part.Values = side(t, terms.Group, 1, p), side(t, terms.Values, terms.Width, p)
		return p.Backend.Tally(binnings, part)
	})
	starts := make([]int, len(binnings)+1)
	for i := range binnings {
		starts[i+1] = starts[i] + terms.Size(&binnings[i])
	}
	total, histograms := make([]int64, starts[len(binnings)]), make([][]int64, len(binnings))
	for i := range histograms {
		histograms[i] = total[starts[i]:starts[i+1]:starts[i+1]]
		for _, part := range own {
			for j, v := range part[i] {
				histograms[i][j] += v
			}
		}
	}
	return histograms, t.Group.SumLimbs("histograms", total, err)
}

func (t tableOps) Map(features []ops.Feature, groups []int32) (*matrix.Storage, error) {
	return t.mapParts(func(p tablePart) (*matrix.Storage, error) { return p.Backend.Map(features, side(t, groups, 1, p)) })
}
