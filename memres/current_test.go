package memres_test

import (
	"fmt"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestEachChoiceOverridesTheOneBefore(t *testing.T) {
	t.Cleanup(func() { memres.SetCurrent(nil); memres.SetCurrentOn(1, nil); toggle.Set(false) })
	ctx := t.Context()
	equal(t, "at first", memres.CurrentFor(ctx, 1), memres.Default())

	toggle.Set(true)
	installed := memres.CurrentFor(ctx, 1)
	t.Setenv("GPUACCEL_MEMORY", " Async ")
	equal(t, "once installed", installed, memres.Current())
	equal(t, "it is a pool", installed != memres.Default(), true)

	t.Setenv("GPUACCEL_MEMORY", "default")
	equal(t, "the environment's", memres.CurrentFor(ctx, 1), memres.Default())

	process, device, call := memres.Async(), memres.Async(), memres.Async()
	memres.SetCurrentOn(1, device)
	memres.SetCurrent(process)
	equal(t, "the process's", memres.CurrentFor(ctx, 0), process)
	equal(t, "the device's", memres.CurrentFor(ctx, 1), device)
	ctx = memres.WithResource(ctx, call)
	equal(t, "the context's", memres.CurrentFor(ctx, 1), call)

	ctx = memres.WithResource(ctx, nil)
	equal(t, "without the context's", memres.CurrentFor(ctx, 1), device)
	memres.SetCurrentOn(1, nil)
	equal(t, "without the device's", memres.CurrentFor(ctx, 1), process)
	memres.SetCurrent(nil)
	equal(t, "without the process's", memres.CurrentFor(ctx, 1), memres.Default())
}

func TestTheEnvironmentNamesAResource(t *testing.T) {
	for kind, want := range map[string][2]int64{"default": {0, 0}, "async": {kiB, 0}, "MANAGED": {0, 1}} {
		t.Run(kind, func(t *testing.T) {
			d, s := onStandIn(t, standin.Ordinary)
			t.Setenv("GPUACCEL_MEMORY", kind)
			cycle(t, memres.Current(), kiB, s)
			equal(t, "idle bytes and prefetches", [2]int64{d.Counts().Idle, d.Counts().Prefetches}, want)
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
	must(t, nested.Deallocate(p, 2*kiB, s))
}

func TestTheEnvironmentsLimitTakesUnits(t *testing.T) {
	s := onGPU(t)
	for text, want := range map[string]int{
		"1": 1, "010": 10, "300B": 300, "2.01kB": 2010, "4 KiB": 4 << 10, "64M": 64 << 20, "512MiB": 512 << 20,
		"3Mi": 3 << 20, " 1.5g ": 3 << 29, "2GB": 2e9, "1TiB": 1 << 40,
	} {
		t.Setenv("GPUACCEL_MEMORY_LIMIT", text)
		// So large that a misread limit could not let it take a real device's memory.
		const size = 1 << 45
		refusal := refused(t, memres.Default(), size, s)
		equal(t, text, refusal.Error(), fmt.Sprintf("out of device memory: GPU 0 cannot provide "+
			"%d more bytes within the limit of %d bytes set by GPUACCEL_MEMORY_LIMIT (0 in use)", size, want))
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
			wantError(t, err, fmt.Sprintf("%s is %q", name, value))
		}
		t.Setenv(name, "")
	}
}
