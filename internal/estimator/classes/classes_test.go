package classes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
)

func TestEncode(t *testing.T) {
	for _, labels := range [][]int{
		{5}, {0, 1, 2}, {0, 2}, {-1, 1}, {-3, 7, 1020}, {0, 1024}, {1 << 40, 1<<40 + 1},
		{math.MinInt, 0, math.MaxInt}, {math.MaxInt - 1, math.MaxInt},
	} {
		const repeats = 50_000
		y := slices.Repeat(labels, repeats)
		slices.Reverse(y)
		e := classes.Encode(y)
		if !slices.Equal(e.Labels, labels) || !slices.Equal(e.Counts, slices.Repeat([]int{repeats}, len(labels))) {
			t.Fatalf("%v gave labels %v and counts %v", labels, e.Labels, e.Counts)
		}
		for row, code := range e.Codes {
			if e.Labels[code] != y[row] {
				t.Fatalf("%v: row %d has code %d", labels, row, code)
			}
		}
	}
}
