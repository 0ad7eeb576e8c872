// Package dispatch chooses the back end of a call, by the mode and a cost model, falls back from the GPU
// to the CPU, and logs and profiles the call. Only backend.Run calls [Run].
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/env"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
)

// Call describes one method call.
type Call struct {
	Method    string // such as "KMeans.Fit"
	Input     *matrix.Storage
	Work      Work
	SplitRows int // how many rows Paths.Split divides among devices
	// Device, if not nil, has what the call needs besides its input, and so takes the place of any other GPU.
	Device *cuda.Device
	// Prepares says that Work is that of later calls, for which this one places the input. So its time tells nothing.
	Prepares bool
	// HostOnly says that the work belongs on the CPU, so that even accel.RequireGPU leaves it there.
	HostOnly bool
}

// Paths is the ways to serve a call. It is apart from Call, whose fields escape to the heap, so that
// its closures can stay on the caller's stack.
type Paths struct {
	GPU func(*gpu.Session) error // nil if the method has no GPU path
	CPU func() error
	// Split, if not nil, takes the place of GPU where several devices are listed and the input is on the host.
	Split func([]Share) error
}

// Share is a range of rows, and the device that takes it.
type Share struct {
	First, Rows int
	// Run is gpu.Run on that device. Shares may run concurrently.
	Run func(work func(*gpu.Session) error) error
}

// Run serves a call on the back end that the mode and the cost model choose, and logs and profiles it.
// The input is in use, and so cannot be freed, until it returns.
func Run(ctx context.Context, call Call, paths Paths) (placement accel.Placement, err error) {
	if ctx == nil {
		return accel.Placement{}, valid.ErrNilContext
	}
	if err := ctx.Err(); err != nil {
		return accel.Placement{}, err
	}
	logging.WarnOfEnvironment()
	shared, _ := ctx.Value(sharedKey{}).(*Shared)
	var report Report
	if shared != nil {
		report.wanted = shared.wanted
	} else {
		report = BeginReport(ctx, call.Method, call.Input.Shape())
	}
	usage := report.newUsage()
	if report.isLogged {
		ctx = context.WithValue(ctx, methodKey{}, call.Method)
	}
	err = call.Input.Use(func() (err error) {
		defer hostmemory.Guard().Recover(&err)
		placement, err = place(ctx, call, paths, usage)
		return err
	})
	if usage == nil {
		return placement, err
	}
	if outcome := (Outcome{Placement: placement, Usage: *usage, Err: err}); shared != nil {
		shared.record(call.Input.Shape(), outcome)
	} else {
		report.End(ctx, outcome)
	}
	return placement, err
}

// place runs the call where the mode says. It adds the GPU's transfers and memory to usage, unless that is nil.
func place(ctx context.Context, call Call, paths Paths, usage *gpu.Usage) (accel.Placement, error) {
	mode, chosen := ctx.Value(toggle.ModeKey{}).(accel.Mode)
	switch {
	case !chosen && !accel.Enabled():
		return onCPU(accel.Disabled, "set "+env.Enabled.Name+"=1 or call accel.Install"), paths.CPU()
	case !chosen:
		mode = accel.Auto
	case mode == accel.CPUOnly:
		return onCPU(accel.Disabled, "the mode is CPUOnly"), paths.CPU()
	case mode != accel.Auto && mode != accel.RequireGPU:
		return accel.Placement{}, &data.SettingError{Field: "the mode", Value: mode, Want: "Auto, RequireGPU or CPUOnly"}
	}
	if call.HostOnly {
		return onCPU(accel.UnsupportedSetting, "this step always runs on the CPU"), paths.CPU()
	}

	var timing timing
	placement, err := tryGPU(ctx, mode, call, paths, usage, &timing)
	obstacle := unavailable(err)
	if obstacle == nil {
		timing.end(onGPUSide, err)
		return placement, err
	}
	if err := ctx.Err(); err != nil {
		return placement, err
	}
	if mode == accel.RequireGPU {
		return accel.Placement{}, obstacle
	}
	warnOnce(ctx, call, obstacle)
	err = paths.CPU()
	timing.end(onCPUSide, err)
	return onCPU(obstacle.Reason, obstacle.Err.Error()), err
}

func onCPU(reason accel.Reason, detail string) accel.Placement {
	return accel.Placement{Backend: accel.CPU, Reason: reason, Detail: detail}
}

// tryGPU begins the timing, if it weighs the back ends.
func tryGPU(ctx context.Context, mode accel.Mode, call Call, paths Paths, usage *gpu.Usage, timing *timing) (accel.Placement, error) {
	if paths.GPU == nil {
		return accel.Placement{}, &accel.UnavailableError{Reason: accel.UnsupportedSetting, Err: fmt.Errorf("%s has no GPU path for this input, and runs only on the CPU", call.Method)}
	}
	driver, err := cuda.Open()
	if err != nil {
		return accel.Placement{}, err
	}
	// Starting the driver is slow, so a small call is turned away before that. Once it has started,
	// a missing or lost device is the more useful reason.
	if mode == accel.Auto && !driver.Started() {
		if err := worthStarting(call); err != nil {
			return accel.Placement{}, err
		}
	}
	listed := []*cuda.Device{cmp.Or(call.Device, call.Input.Device())}
	if listed[0] == nil {
		if listed, err = gpu.Listed(ctx); err != nil {
			return accel.Placement{}, err
		}
	}
	usable := slices.IndexFunc(listed, func(d *cuda.Device) bool { return ruledOut(d) == nil })
	if usable < 0 {
		return accel.Placement{}, ruledOut(listed[0])
	}
	device := listed[usable]
	// Data that is on the device stays there, and so do the results that follow it.
	if mode == accel.Auto && call.Input.Device() == nil {
		if *timing, err = weigh(call, device, len(listed)); err != nil {
			return accel.Placement{}, err
		}
	}
	if len(listed) > 1 {
		return runOnSeveral(ctx, call, paths, listed, usage)
	}
	if usage != nil {
		ctx = gpu.WithUsage(ctx, usage)
	}
	err = gpu.RunAt(ctx, device, priorityOf(call, device), paths.GPU)
	if fault := device.Lost(); fault != nil && err != nil && !errors.Is(err, fault) {
		err = fault // a fault can surface as lack of memory, which would hide it behind a fallback
	}
	placement := accel.Placement{Backend: accel.GPU, Device: device.Name}
	if from := call.Input.Device(); from != nil && from != device {
		placement.Detail = fmt.Sprintf("the input was copied from GPU %d to GPU %d", from.Ordinal, device.Ordinal)
	} else if from != nil && gpu.ListsSeveral(ctx) {
		placement.Detail = fmt.Sprintf("GPU %d alone: the input is there", device.Ordinal)
	}
	return placement, err
}

// ruledOut says why no call can succeed on a device, where that is known without trying: an earlier fault ended its
// context, or our kernels do not load on it.
func ruledOut(device *cuda.Device) error {
	if fault := device.Lost(); fault != nil {
		return &accel.UnavailableError{Reason: accel.DeviceLost, Err: fmt.Errorf("%w; only a new process can use %s again", fault, device.Name)}
	}
	return device.CannotRunKernels()
}

// unavailable gives its reason to an error that falling back to the CPU could avoid. It returns nil for any other.
func unavailable(err error) *accel.UnavailableError {
	if known, ok := errors.AsType[*accel.UnavailableError](err); ok {
		return known
	}
	switch {
	case errors.Is(err, cuda.ErrNoDriver):
		return &accel.UnavailableError{Reason: accel.NoDriver, Err: err}
	case errors.Is(err, cuda.ErrDriverTooOld):
		return &accel.UnavailableError{Reason: accel.DriverTooOld, Err: err}
	case errors.Is(err, cuda.ErrNoDevice):
		return &accel.UnavailableError{Reason: accel.NoDevice, Err: err}
	case gpu.IsOutOfMemory(err):
		return &accel.UnavailableError{Reason: accel.OutOfMemory, Err: err}
	default:
		return nil
	}
}
