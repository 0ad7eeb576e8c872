package linear_test

import (
	"testing"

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
			if err != nil {
				t.Fatal(err)
			}
			if !model.Converged() || model.NIter() > 100 {
				t.Errorf("columns %g apart, alpha %g: converged %v after %d steps", difference, alpha, model.Converged(), model.NIter())
			}
		}
	}
}
