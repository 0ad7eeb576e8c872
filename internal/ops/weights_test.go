package ops_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestSurveyOfManyWeights(t *testing.T) {
	const rows = 300_000
	values := slices.Repeat([]float64{1}, rows)
	values[5], values[100_000], values[rows-1] = 0, 0.375, 6
	if got, err := ops.SurveyWeights(values, rows); err != nil || got != (ops.WeightSurvey{Positive: rows - 1, LowestBit: -3, Greatest: 6}) {
		t.Errorf("got %+v, error %v", got, err)
	}
	values[140_000], values[280_000] = -1, -2
	_, err := ops.SurveyWeights(values, rows)
	if bad, ok := errors.AsType[*data.ValueError](err); !ok || bad.Row != 140_000 {
		t.Errorf("got %v, want the first bad row", err)
	}
}
