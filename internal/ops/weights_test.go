package ops_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestSummaryOfManyWeights(t *testing.T) {
	const rows = 300_000
	values := slices.Repeat([]float64{1}, rows)
	values[5], values[100_000], values[rows-1] = 0, 0.375, 6
	got, err := ops.SummarizeWeights(values, rows)
	require.NoError(t, err)
	assert.Equal(t, ops.WeightSummary{Positive: rows - 1, LowestBit: -3, Greatest: 6}, got)
	values[140_000], values[280_000] = -1, -2
	_, err = ops.SummarizeWeights(values, rows)
	var bad *data.ValueError
	require.ErrorAs(t, err, &bad)
	assert.Equal(t, 140_000, bad.Row, "the first bad row")
}
