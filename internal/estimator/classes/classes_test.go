package classes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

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
		require.Equal(t, labels, e.Labels)
		require.Equal(t, slices.Repeat([]int{repeats}, len(labels)), e.Counts, "labels %v", labels)
		for row, code := range e.Codes {
			if e.Labels[code] != y[row] {
				t.Fatalf("%v: row %d has code %d", labels, row, code)
			}
		}
	}
}
