package robust_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

const cols = 32

// altered is normal rows, made on demand and then changed.
type altered func(i int, row []float64)

func (alter altered) Gather(rows []int) (values []float64, _ error) {
	for _, i := range rows {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		for range cols {
			values = append(values, random.NormFloat64())
		}
		alter(i, values[len(values)-cols:])
	}
	return values, nil
}

func survey(t *testing.T, metric ops.Metric, rows altered) robust.Survey {
	s, err := robust.NewSurvey(rows, matrix.Shape{Rows: 1 << 20, Cols: cols}, metric, robust.MaxCells)
	require.NoError(t, err)
	return s
}

func TestOrdinaryRowsHaveOneCell(t *testing.T) {
	for name, rows := range map[string]altered{
		"normal":     func(int, []float64) {},
		"large mean": func(_ int, row []float64) { row[0] += 1e6 },
		"not finite": func(i int, row []float64) { row[i%cols] = []float64{math.NaN(), math.Inf(1)}[i%2] },
	} {
		s := survey(t, ops.Euclidean, rows)
		assert.False(t, s.HasCopies, name)
		assert.Equal(t, 1, s.Cells(), name)
	}
}

func TestEachFarGroupGetsAnOrigin(t *testing.T) {
	for _, groups := range []int{2, 8, 64} {
		rows := altered(func(i int, row []float64) { row[5] = 1e9 * float64(i%groups) })
		s, covered := survey(t, ops.Euclidean, rows), map[float64]bool{}
		for cell := range s.Cells() {
			covered[s.Origins[cell*cols+5]] = true
		}
		assert.Len(t, covered, groups)
		assert.Equal(t, groups, s.Cells())
		assert.Greater(t, s.Scale, 0x1p-9, "residuals of about 1 must not be subnormal in fp16")
		assert.Equal(t, 1, survey(t, ops.Manhattan, rows).Cells())
	}
}

func TestASmallFarGroupIsNotMissed(t *testing.T) {
	s := survey(t, ops.Euclidean, func(i int, row []float64) {
		if i%50 == 0 {
			row[0] += 1e4
		}
	})
	assert.Equal(t, 2, s.Cells())
}

func TestCopiesAreNoticedAndNeedNoOrigin(t *testing.T) {
	s := survey(t, ops.Euclidean, func(i int, row []float64) {
		for col := 0; i%3 == 0 && col < cols; col++ {
			row[col] = math.Sin(float64(col * (i % 20)))
		}
	})
	assert.True(t, s.HasCopies)
	assert.Equal(t, 1, s.Cells())
}
