package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestToggleValues(t *testing.T) {
	for value, want := range map[string]bool{
		"1": true, "true": true, "TRUE": true, "True": true, "true\r\n": true,
		"": false, "0": false, "false": false, "yes": false, "on": false, "2": false, "t": false,
	} {
		t.Setenv("GPUACCEL_ENABLED", value)
		if accel.Enabled() != want {
			t.Errorf("GPUACCEL_ENABLED=%q: enabled is %v", value, !want)
		}
	}
}

func TestEachSwitchTurnsOnAuto(t *testing.T) {
	for name, turnOn := range map[string]func(*testing.T){
		"variable": func(t *testing.T) { t.Setenv("GPUACCEL_ENABLED", "1") },
		"Install":  func(t *testing.T) { t.Setenv("GPUACCEL_ENABLED", "0"); accel.Install() },
	} {
		t.Run(name, func(t *testing.T) {
			ctx := withGPU(t)
			switchOff(t)
			heavy().expectRun(ctx, t, accel.Disabled)
			turnOn(t)
			heavy().expectRun(ctx, t, "")
			light().expectRun(ctx, t, accel.FasterOnCPU)
		})
	}
}

func TestAModeOverridesTheToggle(t *testing.T) {
	ctx := withGPU(t)
	switchOff(t)
	for _, enabled := range []string{"0", "1"} {
		t.Setenv("GPUACCEL_ENABLED", enabled)
		heavy().expectRun(inAuto(ctx), t, "")
		light().expectRun(inAuto(ctx), t, accel.FasterOnCPU)
		light().expectRun(accel.WithMode(ctx, accel.RequireGPU), t, "")
		heavy().expectRun(accel.WithMode(inAuto(ctx), accel.CPUOnly), t, accel.Disabled)
	}
}

func TestCallsThatStayOnTheCPUDoNotStartTheDriver(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	switchOff(t)
	heavy().expectRun(t.Context(), t, accel.Disabled)
	accel.Install()
	heavy().expectRun(gputest.CPU(t), t, accel.Disabled)
	light().expectRun(t.Context(), t, accel.FasterOnCPU)
	driver, err := cuda.Open()
	noError(t, err)
	if driver.Started() {
		t.Error("the driver was started")
	}
}

func TestRefusesWithoutRunning(t *testing.T) {
	cancelled, cancel := context.WithCancel(inAuto(t.Context()))
	cancel()
	for name, c := range map[string]struct {
		ctx  context.Context
		want error
	}{
		"nil context":  {nil, data.ErrInvalidInput},
		"zero mode":    {accel.WithMode(t.Context(), 0), data.ErrInvalidInput},
		"unknown mode": {accel.WithMode(t.Context(), 9), data.ErrInvalidInput},
		"cancelled":    {cancelled, context.Canceled},
	} {
		call := heavy()
		if _, err := call.run(c.ctx); !errors.Is(err, c.want) || call.onCPU+call.onGPU > 0 {
			t.Errorf("%s: got %v after %d runs", name, err, call.onCPU+call.onGPU)
		}
	}
}

func TestBadInputAndCancellationNeverFallBack(t *testing.T) {
	gputest.GPU(t)
	logs := captureLogs(t, slog.LevelWarn)
	for name, c := range map[string]struct {
		onGPU func(s *gpu.Session, cancel func()) error
		want  error
	}{
		"bad input": {func(*gpu.Session, func()) error { return &data.ValueError{Input: "X"} }, data.ErrInvalidInput},
		"cancelled": {func(s *gpu.Session, cancel func()) error { cancel(); return s.Wait() }, context.Canceled},
		"cancelled as memory runs out": {
			func(_ *gpu.Session, cancel func()) error { cancel(); return &memres.OutOfMemoryError{} }, context.Canceled,
		},
	} {
		ctx, cancel := context.WithCancel(inAuto(t.Context()))
		call := heavy()
		call.GPU = func(s *gpu.Session) error { return c.onGPU(s, cancel) }
		if _, err := call.run(ctx); !errors.Is(err, c.want) || call.onCPU > 0 || logs.Len() > 0 {
			t.Errorf("%s: got %v after %d runs on the CPU, and logged %q", name, err, call.onCPU, logs)
		}
		cancel()
	}
}

func TestDevicesListsTheMachine(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	devices, err := accel.Devices()
	noError(t, err)
	if len(devices) != 2 || devices[1] != (accel.Device{ID: 1, Name: devices[1].Name, Major: 8, Memory: 1 << 29}) || devices[1].Name == "" {
		t.Errorf("got %+v", devices)
	}
	gputest.StandIn(t, standin.Machine{Version: 12090})
	if _, err := accel.Devices(); reasonOf(err) != accel.NoDevice {
		t.Errorf("with no device, got %v", err)
	}
}

func TestWithDeviceChoosesForHostDataOnly(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	ctx := gputest.GPU(t)
	expectDevice := func(ctx context.Context, call *spy, want int) {
		t.Helper()
		got := -1
		call.GPU = func(s *gpu.Session) error { got = s.Device().Ordinal; return nil }
		if _, err := call.run(ctx); err != nil || got != want {
			t.Errorf("ran on device %d with the error %v, want device %d", got, err, want)
		}
	}
	expectDevice(ctx, light(), 0)
	expectDevice(accel.WithDevice(ctx, 1), light(), 1)

	resident, err := data.ToDevice(accel.WithDevice(ctx, 1), matrix.Wrap[data.Matrix](light().Input))
	noError(t, err)
	defer resident.Close()
	call := light()
	call.Input = matrix.Of(resident)
	expectDevice(accel.WithDevice(ctx, 0), call, 1)
}

func TestNamesForPeople(t *testing.T) {
	for want, value := range map[string]fmt.Stringer{
		"Auto": accel.Auto, "RequireGPU": accel.RequireGPU, "CPUOnly": accel.CPUOnly, "Mode(0)": accel.Mode(0),
		"GPU (H100)":            accel.Placement{Backend: accel.GPU, Device: "H100"},
		"CPU (no device: none)": accel.Placement{Backend: accel.CPU, Reason: accel.NoDevice, Detail: "none"},
		"unknown":               accel.Placement{},
	} {
		if got := value.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
