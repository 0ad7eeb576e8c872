package dispatch_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/memres"
)

func (b *logBuffer) expectOneCall(t *testing.T, want map[string]any) {
	t.Helper()
	records := b.take(t)
	require.Len(t, records, 1)
	require.NotNil(t, records[0]["duration"])
	delete(records[0], "time")
	delete(records[0], "duration")
	maps.Copy(want, map[string]any{"level": "INFO", "msg": "gpuaccel: call", "method": "Spy.Fit", "rows": 3.0, "cols": 2.0})
	assert.Equal(t, want, records[0])
}

func TestOneRecordForACallOnTheCPU(t *testing.T) {
	logs := captureLogs(t, slog.LevelInfo)
	call := heavy()
	call.CPU = func() error { return errors.New("broken") }
	_, _ = call.run(gputest.CPU(t))
	logs.expectOneCall(t, map[string]any{"backend": "cpu", "reason": "disabled", "detail": "the mode is CPUOnly", "error": "broken"})
}

func TestOneRecordForACallWithAGPU(t *testing.T) {
	ctx, logs := inAuto(withGPU(t)), captureLogs(t, slog.LevelInfo)
	placement := heavy().expectRun(ctx, t, "")
	logs.expectOneCall(t, map[string]any{"backend": "gpu", "device": placement.Device})
	placement = light().expectRun(ctx, t, accel.FasterOnCPU)
	logs.expectOneCall(t, map[string]any{"backend": "cpu", "reason": "faster on the CPU", "detail": placement.Detail})
}

func TestTheRecordTellsOfStreaming(t *testing.T) {
	ctx, logs := gputest.GPU(t), captureLogs(t, slog.LevelInfo)
	call := light()
	call.GPU = func(s *gpu.Session) error { s.Streaming(); return nil }
	for _, ctx := range []context.Context{ctx, accel.WithProfile(ctx, new(accel.Profile))} {
		placement, err := call.run(ctx)
		require.NoError(t, err)
		logs.expectOneCall(t, map[string]any{"backend": "gpu", "device": placement.Device, "streamed": true})
	}
}

func TestOneWarningForEachReason(t *testing.T) {
	ctx, logs := inAuto(withGPU(t)), captureLogs(t, slog.LevelInfo)
	for range 3 {
		starved := heavy()
		starved.GPU = func(*gpu.Session) error { return &memres.OutOfMemoryError{} }
		starved.expectRun(ctx, t, accel.OutOfMemory)
		heavy().expectRun(accel.WithDevice(ctx, -1), t, accel.NoDevice)
		light().expectRun(ctx, t, accel.FasterOnCPU)
		light().expectRun(gputest.CPU(t), t, accel.Disabled)
	}
	warnings, calls := map[any]int{}, 0
	for _, record := range logs.take(t) {
		if record["level"] == "WARN" {
			warnings[record["reason"]]++
		} else {
			calls++
		}
	}
	assert.Equal(t, 12, calls)
	assert.Equal(t, map[any]int{"out of memory": 1, "no device": 1}, warnings)
}

// The variable is read once, so each value needs a process.
func TestLogLevelVariable(t *testing.T) {
	const inChild = "GPUACCEL_TEST_LOG_CHILD"
	if os.Getenv(inChild) != "" {
		logging.Logger().Debug("[debug]")
		light().expectRun(gputest.CPU(t), t, accel.Disabled)
		logging.Logger().Warn("[warn]")
		logging.Logger().Error("[error]")
		return
	}
	marks := []string{"[debug]", "method=Spy.Fit", "[warn]", "[error]"}
	for value, firstShown := range map[string]int{"debug": 0, "INFO": 1, "": 2, "warn": 2, "warning": 2, "loud": 2, "error": 3, "off": 4} {
		child := exec.Command(os.Args[0], "-test.run=^TestLogLevelVariable$")
		child.Env = append(os.Environ(), inChild+"=1", "GPUACCEL_LOG_LEVEL="+value, "GORACE=atexit_sleep_ms=0")
		var stderr strings.Builder
		child.Stderr = &stderr
		require.NoError(t, child.Run())
		for i, mark := range marks {
			assert.Equal(t, i >= firstShown, strings.Contains(stderr.String(), mark), "level %q and %s:\n%s", value, mark, &stderr)
		}
		assert.Equal(t, value == "loud", strings.Contains(stderr.String(), "ignoring GPUACCEL_LOG_LEVEL"), "level %q:\n%s", value, &stderr)
	}
}
