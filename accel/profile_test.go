package accel_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestProfileFindsTheCallingLine(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.CPU(t), &p)
	x, err := data.FromRows([][]float64{{0}, {1}, {9}})
	require.NoError(t, err)
	_, file, above, _ := runtime.Caller(0)
	model, err := cluster.KMeans{NClusters: 2}.Fit(ctx, x)
	require.NoError(t, err)
	for range 3 {
		_, _ = model.Predict(ctx, x)
	}
	_, _ = model.Predict(ctx, x)

	var got, want string
	for _, row := range p.Lines() {
		got += fmt.Sprintln(row.File, row.Line-above, row.Method, row.CPUCalls)
	}
	for _, row := range []string{"1 KMeans.Fit 1", "4 KMeans.Predict 3", "6 KMeans.Predict 1"} {
		want += fmt.Sprintln(file, row)
	}
	assert.Equal(t, want, got)
	calls := map[string]int{}
	for _, row := range p.Methods() {
		calls[row.Method] = row.CPUCalls
	}
	assert.Equal(t, 4, calls["KMeans.Predict"])
	assert.Contains(t, p.LineTable(), fmt.Sprintf("\nprofile_test.go:%d  KMeans.Fit", above+1))
	assert.Contains(t, p.MethodTable(), "\nKMeans.Fit ")
}
