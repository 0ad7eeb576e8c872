package distance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

const testRows, testCols = 6000, 9

// levelledRows draws normal rows whose first column is one of four levels, this far apart.
func levelledRows(apart float64) []float64 {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, testRows*testCols)
	for i := range values {
		if values[i] = random.NormFloat64(); i%testCols == 0 {
			values[i] = apart * float64(random.IntN(4))
		}
	}
	return values
}

// checkedMatches labels the rows, and holds each label to a search of every centre.
func checkedMatches(t *testing.T, c *CellFilter[float64], centers []float64) []Match {
	matches := make([]Match, testRows)
	require.NoError(t, c.Argmin(centers, AllRows, func(_, row int, v Match) { matches[row] = v }))
	for row, v := range matches {
		require.Equal(t, simd.Nearest(c.whole.x.Row(row), centers), v.Center, "the centre of row %d", row)
	}
	return matches
}

func proved(matches []Match) int {
	return len(slices.DeleteFunc(matches, func(v Match) bool { return v.Margin == 0 }))
}

func TestOnlyCrowdedCentersGetCellsWhichProveTheirLabels(t *testing.T) {
	for _, kernel := range simd.Filters() {
		for apart, grouped := range map[float64]bool{1: false, 1e5: true} {
			values := levelledRows(apart)
			c := cellFilterOf(filterOf(t.Context(), t, simd.Packed(values, testCols), kernel))
			require.Greater(t, proved(checkedMatches(t, c, values[:30*testCols])), testRows*9/10, kernel.Name)
			require.Equal(t, grouped, c.locals != nil, kernel.Name)
		}
	}
}

func TestCellsFollowCentersThatLeaveThem(t *testing.T) {
	values := levelledRows(1e5)
	c := cellFilterOf(filterOf(t.Context(), t, simd.Packed(values, testCols), simd.Filters()[0]))
	oneLevel := slices.Clone(values[:30*testCols])
	for i := 0; i < len(oneLevel); i += testCols {
		oneLevel[i] = 4e5
	}
	for range 3 {
		checkedMatches(t, c, oneLevel)
	}
	require.NotNil(t, c.locals)
	require.Greater(t, proved(checkedMatches(t, c, values[:30*testCols])), testRows*9/10)
}

// A margin would let Hamerly's bounds skip a row that the copy takes when it moves.
func TestTheRowsOfACopiedCenterHaveNoMargin(t *testing.T) {
	values := levelledRows(1)
	c := cellFilterOf(filterOf(t.Context(), t, simd.Packed(values, testCols), simd.Filters()[0]))
	matches := checkedMatches(t, c, slices.Concat(values[:5*testCols], values[:2*testCols]))
	require.False(t, slices.ContainsFunc(matches, func(v Match) bool { return v.Center < 2 && v.Margin != 0 }))
	require.Positive(t, proved(matches))
}
