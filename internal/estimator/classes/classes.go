// Package classes numbers integer labels from zero.
package classes

import (
	"context"
	"maps"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Encoded is a list of labels as positions among the distinct ones.
type Encoded struct {
	Labels []int   // distinct and increasing
	Counts []int   // of each
	Codes  []int32 // one for each row
}

const (
	block = 1 << 16
	// window is the widest range of labels that is handled without a search: their low bits differ.
	window = 1 << 10
)

type tally struct {
	counts    [window]int
	low, high int
}

// Encode numbers y. Labels that already count from zero take one pass.
func Encode(y []int) Encoded {
	if len(y) == 0 {
		return Encoded{}
	}
	e := Encoded{Codes: make([]int32, len(y))}
	tallies := make([]tally, min(parallel.Workers(), parallel.CeilDiv(len(y), block)))
	for i := range tallies {
		tallies[i].low, tallies[i].high = y[0], y[0]
	}
	_ = parallel.Blocks(context.Background(), len(tallies), len(y), block, func(worker, start, end int) {
		t, codes := &tallies[worker], e.Codes[start:end]
		low, high := t.low, t.high
		for i, label := range y[start:end] {
			codes[i], low, high = int32(label), min(low, label), max(high, label)
			t.counts[label&(window-1)]++
		}
		t.low, t.high = low, high
	})
	low, high := y[0], y[0]
	for i := range tallies {
		low, high = min(low, tallies[i].low), max(high, tallies[i].high)
	}
	if uint(high-low) >= window {
		e.scattered(y)
		return e
	}
	var codes [window]int32
	for offset := range high - low + 1 {
		slot, count := (low+offset)&(window-1), 0
		for i := range tallies {
			count += tallies[i].counts[slot]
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

func (e *Encoded) scattered(y []int) {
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
