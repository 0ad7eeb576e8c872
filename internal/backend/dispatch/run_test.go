package dispatch_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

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
	require.NoError(t, err)
	assert.False(t, driver.Started())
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
		_, err := call.run(c.ctx)
		assert.ErrorIs(t, err, c.want, name)
		assert.Zero(t, call.onCPU+call.onGPU, name)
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
		_, err := call.run(ctx)
		assert.ErrorIs(t, err, c.want, name)
		assert.Zero(t, call.onCPU, name)
		assert.Empty(t, logs.String(), name)
		cancel()
	}
}

func TestWithDeviceChoosesForHostDataOnly(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	ctx := gputest.GPU(t)
	expectDevice := func(ctx context.Context, call *spy, want int) {
		t.Helper()
		got := -1
		call.GPU = func(s *gpu.Session) error { got = s.Device().Ordinal; return nil }
		_, err := call.run(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	expectDevice(ctx, light(), 0)
	expectDevice(accel.WithDevice(ctx, 1), light(), 1)

	resident, err := data.ToDevice(accel.WithDevice(ctx, 1), matrix.Wrap[data.Matrix](light().Input))
	require.NoError(t, err)
	defer resident.Close()
	call := light()
	call.Input = matrix.Of(resident)
	expectDevice(accel.WithDevice(ctx, 0), call, 1)
}
