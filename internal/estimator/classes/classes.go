// Package classes encodes integer labels as 0, 1, 2 and so on, as scikit-learn's LabelEncoder does.
package classes

import (
	"context"
	"maps"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Encoded is a list of labels as positions among the distinct ones.
type Encoded struct {
	Labels []int   // distinct and increasing
	Counts []int   // the number of rows with each label
	Codes  []int32 // for each row, the index of its label in Labels
}

const (
	block = 1 << 16
	// window is the widest range of labels that is counted in an array. Within it their low bits differ, and so
	// serve as the index.
	window = 1 << 10
)

// histogram is one worker's count of labels by their low bits, with the least and greatest label that it saw.
type histogram struct {
	counts    [window]int
	low, high int
}

// Encode numbers y. Labels that already count from zero take one pass.
func Encode(y []int) Encoded {
	if len(y) == 0 {
		return Encoded{}
	}
	e := Encoded{Codes: hugepage.Make[int32](len(y))}
	histograms := make([]histogram, min(parallel.Workers(), parallel.CeilDiv(len(y), block)))
	for i := range histograms {
		histograms[i].low, histograms[i].high = y[0], y[0]
	}
	_ = parallel.Blocks(context.Background(), len(histograms), len(y), block, func(worker, start, end int) {
		h, codes := &histograms[worker], e.Codes[start:end]
		low, high := h.low, h.high
		for i, label := range y[start:end] {
			codes[i], low, high = int32(label), min(low, label), max(high, label)
			h.counts[label&(window-1)]++
		}
		h.low, h.high = low, high
	})
	low, high := y[0], y[0]
	for i := range histograms {
		low, high = min(low, histograms[i].low), max(high, histograms[i].high)
	}
	if uint(high-low) >= window {
		e.encodeWide(y)
		return e
	}
	var codes [window]int32
	for offset := range high - low + 1 {
		slot, count := (low+offset)&(window-1), 0
		for i := range histograms {
			count += histograms[i].counts[slot]
		}
		if count > 0 {
			codes[slot] = int32(len(e.Labels))
			e.Labels, e.Counts = append(e.Labels, low+offset), append(e.Counts, count)
		}
	}
	if low != 0 || high != len(e.Labels)-1 {
		e.Recode(func(code int32) int32 { return codes[code&(window-1)] })
	}
	return e
}

// encodeWide encodes labels whose range is wider than window, with maps and a binary search.
func (e *Encoded) encodeWide(y []int) {
	seen := make([]map[int]int, parallel.Workers())
	for i := range seen {
		seen[i] = map[int]int{}
	}
	_ = parallel.Blocks(context.Background(), len(seen), len(y), block, func(worker, start, end int) {
		for _, label := range y[start:end] {
			seen[worker][label]++
		}
	})
	for _, part := range seen[1:] {
		for label, count := range part {
			seen[0][label] += count
		}
	}
	e.Labels = slices.Sorted(maps.Keys(seen[0]))
	for _, label := range e.Labels {
		e.Counts = append(e.Counts, seen[0][label])
	}
	_ = parallel.Blocks(context.Background(), len(seen), len(y), block, func(_, start, end int) {
		for row := start; row < end; row++ {
			code, _ := slices.BinarySearch(e.Labels, y[row])
			e.Codes[row] = int32(code)
		}
	})
}

// Recode maps each row's code in place.
func (e *Encoded) Recode(to func(code int32) int32) {
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(e.Codes), block, func(_, start, end int) {
		for row := start; row < end; row++ {
			e.Codes[row] = to(e.Codes[row])
		}
	})
}

// AreIncreasing reports whether labels are distinct and sorted, as a model's classes must be.
func AreIncreasing(labels []int) bool {
	for i := 1; i < len(labels); i++ {
		if labels[i-1] >= labels[i] {
			return false
		}
	}
	return true
}

// Merge re-encodes this rank's labels against the union of all ranks' classes.
func (e *Encoded) Merge(group *ranks.Group) error {
	if group == nil {
		return nil
	}
	all, err := group.ConcatInts("classes", e.Labels)
	if err != nil {
		return err
	}
	e.Include(all)
	return nil
}

// Include re-encodes the labels against the union of their classes and some others.
func (e *Encoded) Include(others []int) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Labels, others))))
	codes, counts := make([]int32, len(e.Labels)), make([]int, len(all))
	for class, label := range e.Labels {
		code, _ := slices.BinarySearch(all, label)
		codes[class], counts[code] = int32(code), e.Counts[class]
	}
	e.Recode(func(code int32) int32 { return codes[code] })
	e.Labels, e.Counts = all, counts
}
