package table

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

func (t table) Summarize(operands []ops.Operand, origin []float64, weights *ops.Weights) ([]ops.Summary, error) {
	if len(operands) == 0 {
		return nil, t.s.Err()
	}
	var list []operandParam
	for _, o := range operands {
		list = append(list, t.operandOf(o))
	}
	step, found := t.PassRows(0), slices.Repeat([]ops.Summary{ops.NoValues}, len(operands))
	widest, _ := t.share(step, len(operands))
	totals, w := gpu.Put(t.s, found), t.NewWeights(weights)
	args := tableSummarizeArgs{
		Operands: gpu.Put(t.s, list), Origins: gpu.Put(t.s, ops.OrZeros(origin, len(operands))), Limit: valid.MaxMagnitude,
		Failed: gpu.Put(t.s, []int{noRow}), Partials: t.s.Alloc(widest.Slices * len(gpu.Bytes(found))),
	}
	defer t.s.Free(totals, w.Memory(), args.Operands, args.Origins, args.Failed, args.Partials)
	_ = t.Pass(step, func(b input.Block) {
		share, grid := t.share(b.Rows, len(operands))
		args.X, args.Share, args.Weights, args.FirstRow = b.Param(), share, w.Param(b), b.First
		launchTableSummarize(t.s, grid, args)
		launchTableMerge(t.s, launch.Warps(len(operands), 8), tableMergeArgs{Share: share, Partials: args.Partials, Totals: totals})
	})
	_ = gpu.Get(t.s, found, totals)
	return found, t.explain(args.Failed, func(x []float64, _ int) error { return ops.CheckOperands(x, operands) })
}

func (t table) intervalOf(in ops.Interval) intervalParam {
	return intervalParam{Operand: t.operandOf(in.Operand), Low: in.Low, High: in.High}
}

func (t table) Tally(binnings []ops.Binning, terms ops.Terms) ([][]int64, error) {
	if len(binnings) == 0 {
		return nil, t.s.Err()
	}
	var keys lists
	offsets, starts := make([]int, len(binnings)), make([]int, len(binnings)+1)
	for i := range binnings {
		offsets[i], starts[i+1] = keys.add(binnings[i].Keys), starts[i]+terms.Size(&binnings[i])
	}
	total, histograms, list := make([]int64, starts[len(binnings)]), make([][]int64, len(binnings)), make([]binningParam, len(binnings))
	numbers, entries := keys.put(t.s), t.s.Zeroed(8*len(total))
	for i, b := range binnings {
		list[i] = binningParam{
			Interval: t.intervalOf(b.Interval), Keys: numbers.Add(offsets[i]), KeyCount: len(b.Keys), Shift: -1, Slots: b.Slots(), Histogram: entries.Add(8 * starts[i]),
		}
		if histograms[i] = total[starts[i]:starts[i+1]:starts[i+1]]; b.Digits {
			list[i].Shift = b.Shift
		}
	}
	width := max(terms.Width, 1)
	params, groups := gpu.Put(t.s, list), t.NewSideData(gpu.Dense(terms.Group))
	values := t.NewSideData(gpu.Source{Bytes: gpu.Bytes(terms.Values), Rows: len(terms.Values) / width, RowBytes: 8 * width, Stride: 8 * width})
	defer t.s.Free(numbers, entries, params, groups.Memory(), values.Memory())
	_ = t.Pass(t.PassRows(0), func(b input.Block) {
		share, grid := t.share(b.Rows, len(list))
		launchTableTally(t.s, grid, tableTallyArgs{X: b.Param(), Share: share, Binnings: params, Groups: groups.Of(b), Terms: values.Of(b), Width: width})
	})
	return histograms, gpu.Get(t.s, total, entries)
}

// Distinct starts with small hash tables, since most columns have few values, and tries larger ones for those that fill.
func (t table) Distinct(intervals []ops.Interval, limit int) ([]ops.ValueCounts, error) {
	const firstKeys, growth = 1<<10 - 1, 64
	found, pending := make([]ops.ValueCounts, len(intervals)), hostmemory.Indices(len(intervals))
	limit = min(limit, t.Rows)
	for most := min(firstKeys, limit); len(pending) > 0; most = min(most*growth, limit) {
		tableBits := bits.Len(uint(most)) + 1 // so that a table is at most half full
		for batch := range slices.Chunk(pending, max(1, input.MaxScratchBytes/16>>tableBits)) {
			if err := t.countInTables(intervals, batch, most, tableBits, found); err != nil {
				return nil, err
			}
		}
		pending = slices.DeleteFunc(pending, func(i int) bool { return !found[i].TooMany || most == limit })
	}
	return found, t.s.Err()
}

// countInTables counts up to most values of each of the listed intervals, into found.
func (t table) countInTables(intervals []ops.Interval, listed []int, most, tableBits int, found []ops.ValueCounts) error {
	type entry struct{ key, count uint64 }
	var list []intervalParam
	for _, i := range listed {
		list = append(list, t.intervalOf(intervals[i]))
	}
	tableBytes := 16 << tableBits
	args := tableDistinctArgs{
		Intervals: gpu.Put(t.s, list), Bits: tableBits, Most: uint64(most), Sizes: t.s.Zeroed(8 * len(list)), Tables: t.s.Zeroed(len(list) * tableBytes),
	}
	defer t.s.Free(args.Intervals, args.Sizes, args.Tables)
	_ = t.Pass(t.PassRows(0), func(b input.Block) {
		share, grid := t.share(b.Rows, len(list))
		args.X, args.Share = b.Param(), share
		launchTableDistinct(t.s, grid, args)
	})
	sizes, entries := make([]int, len(list)), make([]entry, 1<<tableBits)
	err := gpu.Get(t.s, sizes, args.Sizes)
	for j := 0; err == nil && j < len(listed); j++ {
		counts := ops.ValueCounts{TooMany: sizes[j] > most}
		if !counts.TooMany {
			err = gpu.Get(t.s, entries, args.Tables.Add(j*tableBytes))
			used := slices.DeleteFunc(entries, func(e entry) bool { return e.key == 0 })
			slices.SortFunc(used, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
			for _, e := range used {
				counts.Values, counts.Counts = append(counts.Values, ops.FromOrderedBits(e.key)), append(counts.Counts, int(e.count))
			}
		}
		found[listed[j]] = counts
	}
	return err
}
