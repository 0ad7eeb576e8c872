package linear_test

import (
	"math"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// With this many columns a path is cut into stretches, and their correlation makes coefficients come and go.
func TestPathsMatchSingleFits(t *testing.T) {
	const rows, held, cols = 200, 40, 70
	ctx := gputest.CPU(t)
	for _, twin := range []float64{1, 1e-3, 0} {
		x, y := normalRows(5, rows, cols)
		for i := range rows {
			row := x.RawRowView(i)
			for j := 1; j < cols; j++ {
				row[j] = 0.9*row[j-1] + 0.4*row[j]
			}
			row[1] = row[0] + twin*row[1]
		}
		for _, ratio := range []float64{1, 0.5} {
			path, err := linear.ElasticNetCV{L1Ratios: []float64{ratio}, NAlphas: 50, Positive: twin == 0}.Fit(ctx, x, y)
			if err != nil || !path.Converged() {
				t.Fatalf("twin %v, ratio %v: not converged, or %v", twin, ratio, err)
			}
			for i, alpha := range path.Alphas() {
				single, err := linear.ElasticNet{Alpha: &alpha, L1Ratio: &ratio, Positive: twin == 0}.Fit(ctx, x.Slice(held, rows, 0, cols), y[held:])
				if err != nil {
					t.Fatal(err)
				}
				predicted, _ := single.Predict(ctx, x.Slice(0, held, 0, cols))
				want, err := metrics.MeanSquaredError(y[:held], predicted)
				if got := path.MSEPath().At(i, 0); err != nil || !(math.Abs(got-want) <= 1e-7*want) {
					t.Errorf("twin %v, ratio %v, alpha %d: the error is %v, want %v (%v)", twin, ratio, i, got, want, err)
				}
			}
		}
	}
}
