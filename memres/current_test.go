package memres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestEachChoiceOverridesTheOneBefore(t *testing.T) {
	t.Cleanup(func() { memres.SetCurrent(nil); memres.SetCurrentOn(1, nil); toggle.Set(false) })
	ctx := t.Context()
	require.Same(t, memres.Default(), memres.CurrentFor(ctx, 1), "at first")

	toggle.Set(true)
	installed := memres.CurrentFor(ctx, 1)
	t.Setenv("GPUACCEL_MEMORY", " Async ")
	require.Same(t, installed, memres.Current(), "once installed")
	require.NotSame(t, memres.Default(), installed, "it is a pool")

	t.Setenv("GPUACCEL_MEMORY", "default")
	require.Same(t, memres.Default(), memres.CurrentFor(ctx, 1), "the environment's")

	process, device, call := memres.Async(), memres.Async(), memres.Async()
	memres.SetCurrentOn(1, device)
	memres.SetCurrent(process)
	require.Same(t, process, memres.CurrentFor(ctx, 0), "the process's")
	require.Same(t, device, memres.CurrentFor(ctx, 1), "the device's")
	ctx = memres.WithResource(ctx, call)
	require.Same(t, call, memres.CurrentFor(ctx, 1), "the context's")

	ctx = memres.WithResource(ctx, nil)
	require.Same(t, device, memres.CurrentFor(ctx, 1), "without the context's")
	memres.SetCurrentOn(1, nil)
	require.Same(t, process, memres.CurrentFor(ctx, 1), "without the device's")
	memres.SetCurrent(nil)
	require.Same(t, memres.Default(), memres.CurrentFor(ctx, 1), "without the process's")
}

func TestTheEnvironmentNamesAResource(t *testing.T) {
	for kind, want := range map[string][2]int64{"default": {0, 0}, "async": {kiB, 0}, "MANAGED": {0, 1}} {
		t.Run(kind, func(t *testing.T) {
			d, s := onStandIn(t, standin.Ordinary)
			t.Setenv("GPUACCEL_MEMORY", kind)
			cycle(t, memres.Current(), kiB, s)
			require.Equal(t, want, [2]int64{d.Counts().Idle, d.Counts().Prefetches}, "idle bytes and prefetches")
		})
	}
}

func TestTheEnvironmentsLimitCountsOnceOverAllResources(t *testing.T) {
	s := onGPU(t)
	t.Setenv("GPUACCEL_MEMORY_LIMIT", "3K")
	ctx := memres.WithResource(t.Context(), memres.Statistics(memres.CurrentFor(t.Context(), 0)))
	nested, own := memres.CurrentFor(ctx, 0), memres.Async()
	p := allocate(t, nested, 2*kiB, s)
	refused(t, own, kiB+1, s)
	cycle(t, own, kiB, s)
	require.NoError(t, nested.Deallocate(p, 2*kiB, s))
}

func TestTheEnvironmentsLimitTakesUnits(t *testing.T) {
	s := onGPU(t)
	for text, want := range map[string]int{
		"1": 1, "010": 10, "300B": 300, "2.01kB": 2010, "4 KiB": 4 << 10, "64M": 64 << 20, "512MiB": 512 << 20,
		"3Mi": 3 << 20, " 1.5g ": 3 << 29, "2GB": 2e9, "1TiB": 1 << 40,
	} {
		t.Setenv("GPUACCEL_MEMORY_LIMIT", text)
		// Larger than any device, so that it takes no real memory even if the limit is misread.
		const size = 1 << 45
		refusal := refused(t, memres.Default(), size, s)
		require.EqualError(t, &refusal, fmt.Sprintf("out of device memory: GPU 0 cannot provide "+
			"%d more bytes within the limit of %d bytes set by GPUACCEL_MEMORY_LIMIT (0 in use)", size, want), text)
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	s := onGPU(t)
	for name, values := range map[string][]string{
		"GPUACCEL_MEMORY":       {"pool", "1"},
		"GPUACCEL_MEMORY_LIMIT": {"0", "0.5", "-1", "lots", "GB", "1e9", "2XB", "5ib", "50%", "1.2.3M", "99999999TiB"},
	} {
		for _, value := range values {
			t.Setenv(name, value)
			_, err := memres.Current().Allocate(1, s)
			requireError(t, err, fmt.Sprintf("%s is %q", name, value))
		}
		t.Setenv(name, "")
	}
}
