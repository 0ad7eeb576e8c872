package linear_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

func TestAWideLassoThatInterpolatesTakesFewSteps(t *testing.T) {
	for _, difference := range []float64{1, 0.1, 1e-6} {
		x, y := normalRows(1, 40, 200)
		for i := range y {
			for row, j := x.RawRowView(i), 1; j < len(row); j++ {
				row[j] = row[j-1] + difference*row[j]
			}
		}
		for _, alpha := range []float64{1e-6, 1e-12} {
			model, err := linear.Lasso{Alpha: &alpha}.Fit(gputest.CPU(t), x, y)
			require.NoError(t, err)
			assert.True(t, model.Converged(), "columns %g apart, alpha %g", difference, alpha)
			assert.LessOrEqual(t, model.NIter(), 100, "columns %g apart, alpha %g", difference, alpha)
		}
	}
}
