package memres_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestAsyncKeepsWhatItIsToldTo(t *testing.T) {
	for name, c := range map[string]struct {
		options []memres.AsyncOption
		limit   string
		idle    int64
	}{
		"everything by default":       {nil, "", 2 * miB},
		"a threshold":                 {[]memres.AsyncOption{memres.ReleaseThreshold(miB)}, "", miB},
		"nothing":                     {[]memres.AsyncOption{memres.ReleaseThreshold(0)}, "", 0},
		"an initial size":             {[]memres.AsyncOption{memres.InitialSize(4 * miB)}, "", 4 * miB},
		"an initial size over limit":  {[]memres.AsyncOption{memres.InitialSize(4 * miB)}, "3M", 3 * miB},
		"an initial size over device": {[]memres.AsyncOption{memres.InitialSize(9 * miB)}, "", 2 * miB},
	} {
		t.Run(name, func(t *testing.T) {
			d, s := onStandIn(t, machineWith(standin.Device{Memory: 8 * miB}))
			t.Setenv("GPUACCEL_MEMORY_LIMIT", c.limit)
			cycle(t, memres.Async(c.options...), 2*miB, s)
			require.NoError(t, s.Synchronize())
			require.Equal(t, c.idle, d.Counts().Idle)
			require.NoError(t, memres.TrimAsync())
			require.Zero(t, d.Counts().Idle, "idle after the trim")
		})
	}
}

// This is the check of the pool bindings on hardware, where the stand-in's counts are missing.
func TestTheDriverReportsAndTrimsAPool(t *testing.T) {
	s := queue(onGPU(t))
	device := s.Device()
	if !device.HasPools {
		t.Skip("the GPU has no stream-ordered pools")
	}
	pool, err := device.NewPool()
	require.NoError(t, errors.Join(err, device.SetReleaseThreshold(pool, 1<<30)))
	p, err := s.AllocAsync(pool, miB)
	require.NoError(t, errors.Join(err, s.FreeAsync(p), s.Synchronize()))
	kept, err := device.Reserved(pool)
	require.NoError(t, errors.Join(err, device.Trim(pool)))
	left, err := device.Reserved(pool)
	require.NoError(t, err)
	require.GreaterOrEqual(t, int64(kept), int64(miB), "bytes that the pool kept")
	require.Zero(t, left, "bytes after a trim")
}

func TestIdlePoolsGiveWayToOtherResources(t *testing.T) {
	_, s := onStandIn(t, machineWith(standin.Device{Memory: 4 * miB}))
	for _, r := range []memres.Resource{memres.Async(), memres.Async(), memres.Default()} {
		cycle(t, r, 3*miB, s)
	}
	require.False(t, refused(t, memres.Async(), 5*miB, s).Limited)
}

func TestAsyncSetsItsThresholdAfterAFailure(t *testing.T) {
	d, s := onStandIn(t, standin.Ordinary)
	r := memres.Async()
	d.Fail("cuMemPoolSetAttribute", 0, invalidValue)
	_, err := r.Allocate(kiB, s)
	requireError(t, err, "cuMemPoolSetAttribute")
	cycle(t, r, kiB, s)
	require.NoError(t, s.Synchronize())
	require.Equal(t, int64(kiB), d.Counts().Idle)
}

func TestManagedExceedsTheDeviceAndGivesHints(t *testing.T) {
	d, s := onStandIn(t, machineWith(standin.Device{Memory: miB}))
	hints := func() [2]int64 { return [2]int64{d.Counts().Prefetches, d.Counts().Advices} }
	cycle(t, memres.Managed(nil), 2*miB, s)
	cycle(t, memres.Prefetch(memres.Default()), kiB, s)
	require.Equal(t, [2]int64{0, 0}, hints(), "prefetches and advices")
	cycle(t, memres.Prefetch(memres.Managed()), kiB, s)
	require.Equal(t, [2]int64{1, 0}, hints(), "prefetches and advices")
	cycle(t, memres.Managed(memres.ReadMostly()), kiB, s)
	require.Equal(t, [2]int64{1, 1}, hints(), "prefetches and advices")
}

func TestManagedWithoutPagingWarnsOnceAndUsesThePool(t *testing.T) {
	d, s := onStandIn(t, machineWith(standin.Device{Memory: miB, NoManaged: true}))
	log := captureLog(t)
	for range 2 {
		cycle(t, memres.Prefetch(memres.Managed(memres.ReadMostly())), kiB, s)
	}
	require.Equal(t, 1, strings.Count(log.String(), "level=WARN"), "warnings")
	require.Contains(t, log.String(), "WSL 2")
	require.Equal(t, int64(kiB), d.Counts().Idle, "idle in the pool")
}

func TestManagedOnHardware(t *testing.T) {
	if os.Getenv("GPUACCEL_TEST_MANAGED") != "1" {
		t.Skip("set GPUACCEL_TEST_MANAGED=1 on a machine where managed memory may be used")
	}
	gputest.RequireReal(t)
	s, r := onGPU(t), memres.Prefetch(memres.Managed(memres.ReadMostly()))
	p := allocate(t, r, miB, s)
	require.NoError(t, queue(s).Fill(cuda.Ptr(p), 9, miB))
	require.NoError(t, errors.Join(holds(s, p, hostBuffer(t, s, miB), 9), r.Deallocate(p, miB, s)))
}
