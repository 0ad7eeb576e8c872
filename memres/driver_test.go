package memres_test

import (
	"errors"
	"os"
	"strings"
	"testing"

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
			must(t, s.Synchronize())
			equal(t, "idle", d.Counts().Idle, c.idle)
			must(t, memres.TrimAsync())
			equal(t, "idle after the trim", d.Counts().Idle, 0)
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
	must(t, errors.Join(err, device.SetReleaseThreshold(pool, 1<<30)))
	p, err := s.AllocAsync(pool, miB)
	must(t, errors.Join(err, s.FreeAsync(p), s.Synchronize()))
	kept, err := device.Reserved(pool)
	must(t, errors.Join(err, device.Trim(pool)))
	left, err := device.Reserved(pool)
	must(t, err)
	if kept < miB || left != 0 {
		t.Errorf("the pool kept %d bytes of %d, and %d after a trim", kept, miB, left)
	}
}

func TestIdlePoolsGiveWayToOtherResources(t *testing.T) {
	_, s := onStandIn(t, machineWith(standin.Device{Memory: 4 * miB}))
	for _, r := range []memres.Resource{memres.Async(), memres.Async(), memres.Default()} {
		cycle(t, r, 3*miB, s)
	}
	equal(t, "Limited", refused(t, memres.Async(), 5*miB, s).Limited, false)
}

func TestAsyncSetsItsThresholdAfterAFailure(t *testing.T) {
	d, s := onStandIn(t, standin.Ordinary)
	r := memres.Async()
	d.Fail("cuMemPoolSetAttribute", 0, invalidValue)
	_, err := r.Allocate(kiB, s)
	wantError(t, err, "cuMemPoolSetAttribute")
	cycle(t, r, kiB, s)
	must(t, s.Synchronize())
	equal(t, "idle", d.Counts().Idle, kiB)
}

func TestManagedExceedsTheDeviceAndGivesHints(t *testing.T) {
	d, s := onStandIn(t, machineWith(standin.Device{Memory: miB}))
	hints := func() [2]int64 { return [2]int64{d.Counts().Prefetches, d.Counts().Advices} }
	cycle(t, memres.Managed(nil), 2*miB, s)
	cycle(t, memres.Prefetch(memres.Default()), kiB, s)
	equal(t, "prefetches and advices", hints(), [2]int64{0, 0})
	cycle(t, memres.Prefetch(memres.Managed()), kiB, s)
	equal(t, "prefetches and advices", hints(), [2]int64{1, 0})
	cycle(t, memres.Managed(memres.ReadMostly()), kiB, s)
	equal(t, "prefetches and advices", hints(), [2]int64{1, 1})
}

func TestManagedWithoutPagingWarnsOnceAndUsesThePool(t *testing.T) {
	d, s := onStandIn(t, machineWith(standin.Device{Memory: miB, NoManaged: true}))
	log := captureLog(t)
	for range 2 {
		cycle(t, memres.Prefetch(memres.Managed(memres.ReadMostly())), kiB, s)
	}
	equal(t, "warnings", strings.Count(log.String(), "level=WARN"), 1)
	equal(t, "it names WSL 2", strings.Contains(log.String(), "WSL 2"), true)
	equal(t, "idle in the pool", d.Counts().Idle, kiB)
}

func TestManagedOnHardware(t *testing.T) {
	if os.Getenv("GPUACCEL_TEST_MANAGED") != "1" {
		t.Skip("set GPUACCEL_TEST_MANAGED=1 on a machine where managed memory may be used")
	}
	gputest.RequireReal(t)
	s, r := onGPU(t), memres.Prefetch(memres.Managed(memres.ReadMostly()))
	p := allocate(t, r, miB, s)
	must(t, queue(s).Fill(cuda.Ptr(p), 9, miB))
	must(t, errors.Join(holds(s, p, hostBuffer(t, s, miB), 9), r.Deallocate(p, miB, s)))
}
