// Package gputest gives tests a GPU: the machine's own if it has one, and otherwise the stand-in
// driver, which runs the kernels' sources on the CPU.
//
// GPUACCEL_TEST_DRIVER=real or standin insists on one. Where neither can be had, GPU tests skip and
// say why, except in CI, where they fail.
package gputest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// driver returns the stand-in, or nil for a real GPU.
var driver = sync.OnceValues(func() (*standin.Driver, error) {
	choice := os.Getenv("GPUACCEL_TEST_DRIVER")
	switch choice {
	case "", "real":
		if _, err := accel.Devices(); err == nil || choice == "real" {
			return nil, err
		}
	case "standin":
	default:
		return nil, fmt.Errorf("GPUACCEL_TEST_DRIVER is %q; use real or standin", choice)
	}
	return standin.Load()
})

func find(t testing.TB) *standin.Driver {
	t.Helper()
	d, err := driver()
	SkipIfUnavailable(t, err)
	return d
}

// SkipIfUnavailable ends the test on an error from package standin. It skips if the stand-in is
// unavailable, unless this is CI on a platform that supports CUDA; any other error is a failure.
func SkipIfUnavailable(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, standin.ErrUnavailable) && (os.Getenv("CI") == "" || !cuda.Supported) {
		t.Skip(err)
	}
	require.NoError(t, err)
}

// GPU returns a context in which a fallback to the CPU is an error. On the stand-in, the test fails if it
// misuses the driver or leaks anything.
func GPU(t testing.TB) context.Context {
	t.Helper()
	if d := find(t); d != nil {
		before := d.Counts().Held
		t.Cleanup(func() {
			assert.Empty(t, d.Complaints(), "the driver was misused")
			if after := d.Counts().Held; after != (standin.Held{}) {
				assert.Equal(t, before, after, "the test leaked driver resources")
			}
		})
	}
	return accel.WithMode(t.Context(), accel.RequireGPU)
}

// CPU returns a context that stays on the CPU.
func CPU(t testing.TB) context.Context { return accel.WithMode(t.Context(), accel.CPUOnly) }

// EachBackend runs a test on the CPU and on the GPU.
func EachBackend(t *testing.T, test func(ctx context.Context, t *testing.T)) {
	t.Run("cpu", func(t *testing.T) { test(CPU(t), t) })
	t.Run("gpu", func(t *testing.T) { test(GPU(t), t) })
}

// IsReal reports whether tests run on a real GPU.
func IsReal(t testing.TB) bool {
	t.Helper()
	return find(t) == nil
}

// Large reports whether to use the sizes that only a real GPU can take. With -short it gets the stand-in's sizes,
// since compute-sanitizer makes it many times slower.
func Large(t testing.TB) bool {
	t.Helper()
	return IsReal(t) && !testing.Short()
}

// Long reports whether GPUACCEL_TEST_LONG asks for the tests that take minutes.
func Long() bool { return os.Getenv("GPUACCEL_TEST_LONG") != "" }

// Thorough reports whether to run GPU tests at full size: on hardware without -short, or on the stand-in when
// GPUACCEL_TEST_LONG is set, which takes several minutes more.
func Thorough(t testing.TB) bool {
	t.Helper()
	return Long() || Large(t)
}

// RequireThorough skips a slow test unless the run is [Thorough].
func RequireThorough(t testing.TB) {
	t.Helper()
	if !Thorough(t) {
		t.Skip("slow; set GPUACCEL_TEST_LONG")
	}
}

// QuickCases returns the first n cases, or all of them if the run is [Thorough].
func QuickCases[C any](n int, cases ...C) []C {
	if d, err := driver(); Long() || d == nil && err == nil && !testing.Short() {
		return cases
	}
	return cases[:n]
}

// RequireReal skips a test that is too large for the stand-in, or for -short.
func RequireReal(t testing.TB) {
	t.Helper()
	if !Large(t) {
		t.Skip("needs a real GPU, without -short")
	}
}

// StandIn returns the stand-in as a freshly started machine, for a test that must control the driver.
// It skips on hardware.
func StandIn(t testing.TB, machine standin.Machine) *standin.Driver {
	t.Helper()
	d := find(t)
	if d == nil {
		t.Skip("needs the stand-in driver; set GPUACCEL_TEST_DRIVER=standin")
	}
	d.Reset(machine)
	t.Cleanup(func() { d.Reset(standin.Ordinary) })
	return d
}

// SlowFloat64 makes the GPU, real or not, take the paths for cards with slow float64 until the test ends.
// It holds for the whole process, so the test must not be parallel.
func SlowFloat64(t testing.TB) {
	before := cuda.ForceSlowFloat64.Swap(true)
	t.Cleanup(func() { cuda.ForceSlowFloat64.Store(before) })
}

func init() { cuda.ForceSlowFloat64.Store(os.Getenv("GPUACCEL_TEST_SLOW_FLOAT64") == "1") }
