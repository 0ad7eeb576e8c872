package linear_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// With this many columns the regularisation path is solved in several segments, and the columns' correlation
// makes coefficients enter and leave the active set.
func TestPathsMatchSingleFits(t *testing.T) {
	const rows, heldOut, cols = 200, 40, 70
	ctx := gputest.CPU(t)
	for _, difference := range []float64{1, 1e-3, 0} {
		x, y := normalRows(5, rows, cols)
		for i := range rows {
			row := x.RawRowView(i)
			for j := 1; j < cols; j++ {
				row[j] = 0.9*row[j-1] + 0.4*row[j]
			}
			row[1] = row[0] + difference*row[1]
		}
		for _, ratio := range []float64{1, 0.5} {
			path, err := linear.ElasticNetCV{L1Ratios: []float64{ratio}, NAlphas: 50, Positive: difference == 0}.Fit(ctx, x, y)
			require.NoError(t, err, "difference %v, ratio %v", difference, ratio)
			require.True(t, path.Converged(), "difference %v, ratio %v", difference, ratio)
			for i, alpha := range path.Alphas() {
				single, err := linear.ElasticNet{Alpha: &alpha, L1Ratio: &ratio, Positive: difference == 0}.Fit(ctx, x.Slice(heldOut, rows, 0, cols), y[heldOut:])
				require.NoError(t, err)
				predicted, err := single.Predict(ctx, x.Slice(0, heldOut, 0, cols))
				require.NoError(t, err)
				want, err := metrics.MeanSquaredError(y[:heldOut], predicted)
				require.NoError(t, err)
				approx.Equal(t, want, path.MSEPath().At(i, 0), approx.Tolerance{Rel: 1e-7}, "difference %v, ratio %v, alpha %d", difference, ratio, i)
			}
		}
	}
}
