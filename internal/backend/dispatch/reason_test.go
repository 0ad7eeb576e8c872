package dispatch_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

// expectObstacle checks that RequireGPU fails, and that Auto falls back with one warning.
func expectObstacle(t *testing.T, device int, newCall func() *spy, reason accel.Reason, detail string) {
	t.Helper()
	ctx, logs := accel.WithDevice(t.Context(), device), captureLogs(t, slog.LevelWarn)
	required := newCall()
	_, err := required.run(accel.WithMode(ctx, accel.RequireGPU))
	var unavailable *accel.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	assert.Equal(t, reason, unavailable.Reason)
	assert.ErrorContains(t, err, detail)
	assert.Zero(t, required.onCPU)
	assert.Empty(t, logs.String())
	for range 2 {
		assert.Contains(t, newCall().expectRun(inAuto(ctx), t, reason).Detail, detail)
	}
	warnings := logs.take(t)
	require.Len(t, warnings, 1)
	assert.Equal(t, string(reason), warnings[0]["reason"])
}

func TestNoDriver(t *testing.T) {
	detail := "no GPU support"
	if cuda.Supported {
		gputest.StandIn(t, standin.Ordinary) // which puts the driver back afterwards
		detail = "install the driver"
	}
	cuda.UseLibrary(filepath.Join(t.TempDir(), "libcuda.so.1"))
	expectObstacle(t, 0, heavy, accel.NoDriver, detail)
}

func TestUnsuitableMachines(t *testing.T) {
	pascal := []standin.Device{{Memory: 1 << 30, Capability: 61}}
	for name, c := range map[string]struct {
		machine standin.Machine
		device  int
		reason  accel.Reason
		detail  string
	}{
		"old driver":  {standin.Machine{Version: 11080, Devices: standin.Ordinary.Devices}, 0, accel.DriverTooOld, "CUDA 11.8"},
		"no device":   {standin.Machine{Version: 12090}, 0, accel.NoDevice, "CUDA_VISIBLE_DEVICES"},
		"old GPU":     {standin.Machine{Version: 12090, Devices: pascal}, 0, accel.NoDevice, "compute capability 6.1"},
		"high ID":     {standin.Ordinary, 2, accel.NoDevice, "device 2 was chosen"},
		"negative ID": {standin.Ordinary, -1, accel.NoDevice, "device -1 was chosen"},
	} {
		t.Run(name, func(t *testing.T) {
			gputest.StandIn(t, c.machine)
			expectObstacle(t, c.device, heavy, c.reason, c.detail)
		})
	}
}

func TestAnEstimatorsOwnReasons(t *testing.T) {
	gputest.GPU(t)
	for _, reason := range []accel.Reason{accel.UnsupportedSetting, accel.UnsupportedInput} {
		expectObstacle(t, 0, func() *spy {
			call := heavy()
			call.GPU = func(*gpu.Session) error {
				return fmt.Errorf("wrapped: %w", &accel.UnavailableError{Reason: reason, Err: errors.New("no such kernel")})
			}
			return call
		}, reason, "no such kernel")
	}
}

func TestOutOfMemoryAffectsOnlyThatCall(t *testing.T) {
	driver := gputest.StandIn(t, standin.Ordinary)
	ctx := gputest.GPU(t)
	memres.SetCurrent(memres.Default())
	defer memres.SetCurrent(nil)
	starved := func() *spy {
		driver.Fail("cuMemAlloc_v2", 0, cuda.CodeOutOfMemory)
		return heavy()
	}
	expectObstacle(t, 0, starved, accel.OutOfMemory, "1024")
	_, err := starved().run(ctx)
	assert.ErrorIs(t, err, memres.ErrOutOfMemory)
	heavy().expectRun(inAuto(ctx), t, "")
}

func TestAFaultIsAnErrorAndThenTheDeviceIsLost(t *testing.T) {
	for name, reported := range map[string]error{"as itself": nil, "as lack of memory": &memres.OutOfMemoryError{}} {
		t.Run(name, func(t *testing.T) {
			driver := gputest.StandIn(t, standin.Ordinary)
			call := heavy()
			call.GPU = func(s *gpu.Session) error {
				driver.Fail("cuStreamSynchronize", 0, cuda.CodeIllegalAddress)
				if err := s.Wait(); reported == nil {
					return err
				}
				return reported
			}
			placement, err := call.run(inAuto(t.Context()))
			var fault *cuda.Error
			require.ErrorAs(t, err, &fault)
			require.Equal(t, cuda.CodeIllegalAddress, fault.Code)
			require.Zero(t, call.onCPU)
			require.Equal(t, accel.GPU, placement.Backend)
			expectObstacle(t, 0, heavy, accel.DeviceLost, "only a new process")
			heavy().expectRun(accel.WithDevice(inAuto(t.Context()), 1), t, "")
		})
	}
}
