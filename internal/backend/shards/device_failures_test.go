package shards_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestAnOldDeviceIsLeftOut(t *testing.T) {
	quiet(t)
	gputest.StandIn(t, standin.Machine{Version: 12090, Devices: []standin.Device{{Memory: 1 << 30, Capability: 61}, unequal.Devices[1]}})
	ridge.splits(accel.WithDevices(gputest.GPU(t)), t, draw(30, 2), "rows: 30 on GPU 1; without GPU 0 (no device)")
}

func limitOn(t *testing.T, device, bytes int) {
	memres.SetCurrentOn(device, memres.Limit(memres.Default(), bytes))
	t.Cleanup(func() { memres.SetCurrentOn(device, nil) })
}

func TestEachDeviceStreamsByItself(t *testing.T) {
	_, ctx := onUnequal(t)
	ctx = accel.WithDevices(ctx, 1, 0)
	limitOn(t, 0, 100<<10) // under its share
	for _, e := range []estimator{brief, ridge} {
		e.splits(ctx, t, draw(2400, 8), "rows: 600 on GPU 1, 1800 on GPU 0")
	}
}

func TestAFullDeviceIsLeftOut(t *testing.T) {
	_, ctx := onUnequal(t)
	s := draw(60, 2)
	limitOn(t, 0, 0)
	for _, e := range []estimator{stranded, ridge} {
		e.splits(ctx, t, s, "rows: 20 on GPU 1, 40 on GPU 2; without GPU 0 (out of memory)")
	}
	limitOn(t, 1, 0)
	limitOn(t, 2, 0)
	_, err := ridge.fit(ctx, s)
	assert.ErrorIs(t, err, memres.ErrOutOfMemory, "with every device full")
}

// faulty ends its device's context at the first allocation.
type faulty struct {
	memres.Resource
	driver *standin.Driver
}

func (r faulty) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	r.driver.Fail("cuMemAlloc_v2", 0, cuda.CodeIllegalAddress)
	return r.Resource.Allocate(bytes, stream)
}

func TestAFaultFailsOneCallAndLaterOnesGoOnWithoutTheDevice(t *testing.T) {
	quiet(t)
	driver, s := gputest.StandIn(t, unequal), draw(60, 2)
	ctx := accel.WithDevices(accel.WithMode(t.Context(), accel.RequireGPU))
	others := memres.Statistics(memres.Async())
	for device, r := range []memres.Resource{others, faulty{memres.Default(), driver}, others} {
		memres.SetCurrentOn(device, r)
		defer memres.SetCurrentOn(device, nil)
	}
	_, err := stranded.fit(ctx, s)
	require.ErrorContains(t, err, "GPU 1: ")
	require.ErrorContains(t, err, "ILLEGAL_ADDRESS")
	stranded.splits(ctx, t, s, "rows: 36 on GPU 0, 24 on GPU 2; without GPU 1 (device lost)")
	assert.Zero(t, others.Bytes().Current)
	assert.NotZero(t, others.Bytes().Peak)
	_, err = stranded.fit(accel.WithDevices(ctx, 1, 1), s)
	expectReason(t, accel.DeviceLost, err, "with only that device")
}

func TestAPanicLeavesNothingOnTheDevices(t *testing.T) {
	ctx, before := accel.WithDevices(gputest.GPU(t), 0, 0), runtime.NumGoroutine()
	assert.PanicsWithValue(t, "a bug", func() {
		_, _ = brief.fit(ctx, draw(30, 2), data.WithProgress(func(data.Progress) { panic("a bug") }))
	})
	for waited := 0; runtime.NumGoroutine() > before; waited++ {
		require.LessOrEqual(t, waited, 5000, "%d goroutines became %d", before, runtime.NumGoroutine())
		time.Sleep(time.Millisecond)
	}
}

func TestFaultsOnTwoDevices(t *testing.T) {
	quiet(t)
	second := 1
	if gputest.IsReal(t) {
		second = 0
	}
	e, s := kmeans("KMeans", cluster.KMeans{NClusters: 1, MaxIter: 1, Tol: new(0.0)}), draw(9, 2)
	if gputest.Thorough(t) {
		e = brief
	}
	faults.Run(t, 0, func(ctx context.Context) (any, error) {
		got, err := e.fit(accel.WithDevices(ctx, 0, second), s)
		return [][]float64{got.model, got.rows}, err
	})
}
