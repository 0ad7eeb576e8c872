package accel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/device/profile"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
)

// Run serves a call on the back end that the mode and the cost rule choose, and logs and profiles it.
// It is how the library's estimators reach a back end; programs cannot call it, and it may change.
func Run(ctx context.Context, call dispatch.Call) (placement Placement, err error) {
	if ctx == nil {
		return Placement{}, valid.ErrNilContext
	}
	if err := ctx.Err(); err != nil {
		return Placement{}, err
	}
	watch, logged := profile.Begin(ctx), logsCalls(ctx)
	var usage *gpu.Usage
	if watch != nil {
		usage = &watch.Usage
	} else if logged {
		usage = new(gpu.Usage)
	}
	start := time.Now()
	err = call.Input.Use(func() (err error) {
		placement, err = place(ctx, call, usage)
		return err
	})
	took := time.Since(start)
	if watch != nil {
		shape := call.Input.Shape()
		watch.End(profile.Record{
			Method: call.Method, Rows: shape.Rows, Cols: shape.Cols,
			Backend: string(placement.Backend), Reason: string(placement.Reason), Failed: err != nil,
		})
	}
	if logged {
		logCall(ctx, call, placement, usage, took, err)
	}
	return placement, err
}

// place adds what the GPU does to usage, unless that is nil.
func place(ctx context.Context, call dispatch.Call, usage *gpu.Usage) (Placement, error) {
	mode, chosen := ctx.Value(modeKey{}).(Mode)
	switch {
	case !chosen && !Enabled():
		return onCPU(Disabled, "set "+toggle.Variable+"=1 or call accel.Install"), call.CPU()
	case !chosen:
		mode = Auto
	case mode == CPUOnly:
		return onCPU(Disabled, "the mode is CPUOnly"), call.CPU()
	case mode != Auto && mode != RequireGPU:
		return Placement{}, &data.SettingError{Field: "the mode", Value: mode, Want: "Auto, RequireGPU or CPUOnly"}
	}

	placement, err := tryGPU(ctx, mode, call, usage)
	obstacle := unavailable(err)
	if obstacle == nil {
		return placement, err
	}
	if err := ctx.Err(); err != nil {
		return placement, err
	}
	if mode == RequireGPU {
		return Placement{}, obstacle
	}
	warnOnce(ctx, call, obstacle)
	return onCPU(obstacle.Reason, obstacle.Err.Error()), call.CPU()
}

func onCPU(reason Reason, detail string) Placement {
	return Placement{Backend: CPU, Reason: reason, Detail: detail}
}

func tryGPU(ctx context.Context, mode Mode, call dispatch.Call, usage *gpu.Usage) (Placement, error) {
	if call.GPU == nil {
		return Placement{}, &UnavailableError{UnsupportedSetting, fmt.Errorf("%s has no GPU path; give it a context in the mode CPUOnly", call.Method)}
	}
	driver, err := cuda.Open()
	if err != nil {
		return Placement{}, err
	}
	// Starting the driver is slow, so a small call is turned away before that. Once it has started,
	// a missing or lost device is the more useful reason.
	if mode == Auto && !driver.Started() {
		if err := worthStarting(call); err != nil {
			return Placement{}, err
		}
	}
	listed := []*cuda.Device{call.Input.Device()}
	if listed[0] == nil {
		if listed, err = gpu.Listed(ctx); err != nil {
			return Placement{}, err
		}
	}
	device := listed[0]
	if !slices.ContainsFunc(listed, func(d *cuda.Device) bool { return d.Lost() == nil }) {
		return Placement{}, lost(device)
	}
	// Data that is on the device stays there, and so do the results that follow it.
	if mode == Auto && call.Input.Device() == nil {
		if err := estimate(call).verdict(); err != nil {
			return Placement{}, err
		}
	}
	if len(listed) > 1 {
		return runOnSeveral(ctx, call, listed, usage)
	}
	if usage != nil {
		ctx = gpu.WithUsage(ctx, usage)
	}
	err = gpu.Run(ctx, device, call.GPU)
	if fault := device.Lost(); fault != nil && err != nil && !errors.Is(err, fault) {
		err = fault // and not whatever it led to, which the CPU might get round
	}
	placement := Placement{Backend: GPU, Device: device.Name}
	if call.Input.Device() != nil && gpu.ListsSeveral(ctx) {
		placement.Detail = fmt.Sprintf("GPU %d alone: the input is there", device.Ordinal)
	}
	return placement, err
}

func lost(device *cuda.Device) error {
	if fault := device.Lost(); fault != nil {
		return &UnavailableError{DeviceLost, fmt.Errorf("%w; only a new process can use %s again", fault, device.Name)}
	}
	return nil
}
