package dispatch_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func rowFor(p *accel.Profile, method string) accel.ProfileRow {
	for _, row := range p.Methods() {
		if row.Method == method {
			return row
		}
	}
	return accel.ProfileRow{}
}

func TestProfileAddsUpAMethod(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(inAuto(withGPU(t)), &p)
	captureLogs(t, slog.LevelError)
	for range 2 {
		heavy().expectRun(ctx, t, "")
		light().expectRun(ctx, t, accel.FasterOnCPU)
	}
	heavy().expectRun(accel.WithDevice(ctx, -1), t, accel.NoDevice)
	invalid := heavy()
	invalid.GPU = func(*gpu.Session) error { return data.ErrEmpty }
	_, _ = invalid.run(ctx)
	_, _ = heavy().run(accel.WithMode(accel.WithDevice(ctx, -1), accel.RequireGPU))

	row := rowFor(&p, "Spy.Fit")
	assert.Equal(t, accel.ProfileRow{
		Method: "Spy.Fit", GPUCalls: 3, CPUCalls: 3, Failures: 2, Fallbacks: map[accel.Reason]int{accel.FasterOnCPU: 2, accel.NoDevice: 1},
		UploadBytes: 2 * roundTripBytes, DownloadBytes: 2 * roundTripBytes, PeakDeviceBytes: roundTripBytes,
		GPUTime: row.GPUTime, CPUTime: row.CPUTime, UploadTime: row.UploadTime, DownloadTime: row.DownloadTime,
	}, row)
	assert.Positive(t, min(row.GPUTime, row.CPUTime, row.UploadTime, row.DownloadTime), "%+v", row)
	assert.LessOrEqual(t, row.UploadTime+row.DownloadTime, row.GPUTime)
}

func TestProfilesNestAndCountACallOnce(t *testing.T) {
	var process, outer, inner, sibling accel.Profile
	run := func(ctx context.Context) { light().expectRun(ctx, t, accel.Disabled) }
	plain := gputest.CPU(t)
	inOuter := accel.WithProfile(plain, &outer)
	inInner, inSibling := accel.WithProfile(inOuter, &inner), accel.WithProfile(inOuter, &sibling)

	accel.SetProfile(&process)
	defer accel.SetProfile(nil)
	run(plain)
	run(accel.WithProfile(inOuter, nil))
	run(inSibling)
	run(accel.WithProfile(accel.WithProfile(inInner, &outer), &process))
	accel.SetProfile(nil)
	run(inInner)

	for want, p := range map[int]*accel.Profile{4: &process, 2: &inner, 1: &sibling} {
		assert.Equal(t, want, rowFor(p, "Spy.Fit").CPUCalls)
	}
	assert.Equal(t, 4, rowFor(&outer, "Spy.Fit").CPUCalls)
}

func TestProfileSeesCopiesOfAMatrix(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.GPU(t), &p)
	x, err := data.FromSlice(32, 4, make([]float64, 128))
	require.NoError(t, err)
	resident, err := data.ToDevice(ctx, x)
	require.NoError(t, err)
	defer resident.Close()
	for _, m := range []*data.Matrix{resident, resident, x} { // only the first moves anything
		_, err = m.ToHost(ctx)
		require.NoError(t, err)
	}
	up, down := rowFor(&p, "ToDevice"), rowFor(&p, "ToHost")
	assert.Equal(t, []int{1, 1}, []int{up.GPUCalls, down.GPUCalls})
	assert.Equal(t, []int64{1024, 0, 1024}, []int64{up.UploadBytes, up.DownloadBytes, up.PeakDeviceBytes})
	assert.Equal(t, []int64{0, 1024}, []int64{down.UploadBytes, down.DownloadBytes})
	for _, row := range p.Lines() {
		assert.Regexp(t, `/profile_test\.go$`, row.File, row.Method)
	}
}

func TestProfileIsSafeToShareAndDoesNotGrow(t *testing.T) {
	var p accel.Profile
	ctx := accel.WithProfile(gputest.CPU(t), &p)
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 50 {
				_, _ = light().run(ctx)
				clear(p.Lines()[0].Fallbacks) // a row is the reader's own
			}
		})
	}
	group.Wait()
	rows := p.Lines()
	require.Len(t, rows, 1)
	assert.Equal(t, 800, rows[0].CPUCalls)
	assert.Equal(t, 800, rows[0].Fallbacks[accel.Disabled])
}

func TestACallAllocatesNothingWhenNobodyWatches(t *testing.T) {
	captureLogs(t, slog.LevelWarn)
	ctx, call := gputest.CPU(t), light()
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = call.run(ctx) }))
}
