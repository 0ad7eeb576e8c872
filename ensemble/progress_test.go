package ensemble_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestProgressIsReportedOnTheGoroutineThatCalledFit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	check := func(ctx context.Context, t *testing.T, rows, trees int) {
		s := drawBoostingRows(1, rows, 5)
		var last data.Progress
		watch := data.WithProgress(func(p data.Progress) {
			assert.Contains(t, string(debug.Stack()), "testing.tRunner")
			last = p
		})
		_, err := forestRegressor{NEstimators: trees}.Fit(ctx, s.x, s.numbers, watch)
		require.NoError(t, err)
		assert.Equal(t, data.Progress{Stage: "growing", Done: trees, Total: trees}, last)

		_, err = ensemble.IsolationForest{NEstimators: 2}.Fit(ctx, s.x, watch)
		require.NoError(t, err)
		assert.Equal(t, data.Progress{Stage: "growing", Done: 2, Total: 2}, last)

		_, err = boostedRegressor{MaxIter: 1}.Fit(ctx, s.x, s.numbers, watch)
		require.NoError(t, err)
		assert.Equal(t, data.Progress{Stage: "boosting", Done: 1, Total: 1}, last)
	}
	t.Run("cores", func(t *testing.T) { check(gputest.CPU(t), t, 1000, 40) })
	t.Run("devices", func(t *testing.T) { check(accel.WithDevices(gputest.GPU(t), 0, 0), t, 30, 4) })
}
