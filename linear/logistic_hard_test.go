package linear_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestLogisticSeparatesClassesInLargeUnits(t *testing.T) {
	for seed := range uint64(4) {
		x, y := drawClasses(seed, 40, 24, 5, 4)
		x.Apply(func(_, col int, v float64) float64 { return v * math.Pow(10, float64(col%9-2)) }, x)
		for _, ratio := range []float64{0, 0.5} {
			fitLogistic(gputest.CPU(t), t, linear.LogisticRegression{L1Ratio: ratio, MaxIter: 45}, x, y)
		}
	}
}

func TestLogisticWarmStartIsTheSameForHostDeviceAndStreamedRows(t *testing.T) {
	const cols = 8
	rows, settings, ctx := 5200, linear.LogisticRegression{MaxIter: 1}, gputest.GPU(t) // one step still shows the warm start
	if gputest.Large(t) {
		rows = 1_000_003
	}
	x, y := drawClasses(11, rows, cols, 2, 1)
	want, err := settings.Fit(gputest.CPU(t), x, y)
	require.NoError(t, err)
	onDevice, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	defer onDevice.Close()
	onHost, err := data.FromMatrix(x)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		ctx context.Context
		x   *data.Matrix
	}{
		"device": {ctx, onDevice}, "host": {ctx, onHost},
		"streamed": {memres.WithResource(ctx, memres.Limit(memres.Async(), 8*rows*cols*9/10)), onHost},
	} {
		got, err := settings.Fit(c.ctx, c.x, y)
		require.NoError(t, err, name)
		approx.Slices(t, coefficients(t, want), coefficients(t, got), approx.Tolerance{Abs: 1e-9}, name)
	}
}

func TestLogisticSurvivesFaultsInTheWarmStart(t *testing.T) {
	if !gputest.Thorough(t) {
		t.Skip("each fault repeats a fit of thousands of rows")
	}
	x, y := drawClasses(12, 5200, 1, 2, 1)
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		model, err := linear.LogisticRegression{MaxIter: 1}.Fit(ctx, x, y)
		if err != nil {
			return nil, err
		}
		return fmt.Sprintf("%.8f", model.Coef().RawRowView(0)), nil
	})
}
