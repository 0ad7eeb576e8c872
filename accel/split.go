package accel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
)

// team is the listed devices that can still serve a call.
type team struct {
	ctx     context.Context
	call    dispatch.Call
	usage   *gpu.Usage
	devices []*cuda.Device
	absent  []string // why each of the others cannot
	cause   error    // of the last to leave
}

// runOnSeveral goes on without a device that is lost, unusable or full, for as long as any is left.
func runOnSeveral(ctx context.Context, call dispatch.Call, listed []*cuda.Device, usage *gpu.Usage) (Placement, error) {
	t := &team{ctx: ctx, call: call, usage: usage, devices: listed}
	for _, device := range listed {
		if err := cmp.Or(lost(device), device.TooOld()); err != nil {
			t.drop(device, err)
		}
	}
	for len(t.devices) > 0 {
		used, shares := t.divide()
		failures, err := t.run(used, shares)
		if fault := errors.Join(faultsOf(used)...); fault != nil && err != nil {
			err = fault // and not whatever it led to, which the others might get round
		}
		if unavailable(err) == nil || len(failures) == 0 || ctx.Err() != nil {
			return t.placement(used, shares), err
		}
		for _, device := range used {
			if failures[device] != nil {
				t.drop(device, failures[device])
			}
		}
	}
	return Placement{}, t.cause
}

func faultsOf(devices []*cuda.Device) (faults []error) {
	for i, device := range devices {
		if fault := device.Lost(); fault != nil && slices.Index(devices, device) == i {
			faults = append(faults, fmt.Errorf("GPU %d: %w", device.Ordinal, fault))
		}
	}
	return faults
}

func (t *team) drop(device *cuda.Device, cause error) {
	if !slices.Contains(t.devices, device) {
		return
	}
	t.devices = slices.DeleteFunc(slices.Clone(t.devices), func(d *cuda.Device) bool { return d == device })
	reason := unavailable(cause).Reason
	t.cause, t.absent = cause, append(t.absent, fmt.Sprintf("without GPU %d (%s)", device.Ordinal, reason))
	if len(t.devices) == 0 {
		return
	}
	if _, already := warned.LoadOrStore(fmt.Sprint(reason, device.Ordinal), true); !already {
		logging.Logger().WarnContext(t.ctx, "gpuaccel: going on without a GPU",
			"method", t.call.Method, "gpu", device.Ordinal, "reason", string(reason), "detail", cause.Error())
	}
}

// divide shares out the rows by memory, which a device that is listed twice has only once. A device may get none.
func (t *team) divide() (used []*cuda.Device, shares []dispatch.Share) {
	if t.call.Split == nil {
		return t.devices[:1], []dispatch.Share{{}}
	}
	listings := map[*cuda.Device]float64{}
	for _, device := range t.devices {
		listings[device]++
	}
	upTo, total := make([]float64, len(t.devices)), 0.0
	for i, device := range t.devices {
		total += float64(device.Memory) / listings[device]
		upTo[i] = total
	}
	first := 0
	for i, device := range t.devices {
		if end := int(upTo[i]/total*float64(t.call.SplitRows) + 0.5); end > first {
			used, shares, first = append(used, device), append(shares, dispatch.Share{First: first, Rows: end - first}), end
		}
	}
	return used, shares
}

// run also returns the devices that the call might succeed without.
func (t *team) run(used []*cuda.Device, shares []dispatch.Share) (failures map[*cuda.Device]error, err error) {
	var mutex sync.Mutex
	failures = map[*cuda.Device]error{}
	peaks := make([]int, len(used))
	for i, device := range used {
		shares[i].Run = func(work func(*gpu.Session) error) error {
			ctx, own := t.ctx, new(gpu.Usage)
			if t.usage != nil {
				own.Tracing = t.usage.Tracing
				ctx = gpu.WithUsage(ctx, own)
			}
			err := gpu.Run(ctx, device, work)
			mutex.Lock()
			defer mutex.Unlock()
			// An error that a session only passes on is another device's.
			if unavailable(err) != nil && !isAmong(failures, err) {
				failures[device] = err
			}
			if peaks[i] = max(peaks[i], own.PeakBytes); t.usage != nil {
				t.usage.Add(own)
			}
			return err
		}
	}
	if len(shares) == 1 {
		err = shares[0].Run(t.call.GPU)
	} else {
		err = t.call.Split(shares)
	}
	if held := 0; t.usage != nil {
		for _, peak := range peaks {
			held += peak
		}
		t.usage.PeakBytes = max(t.usage.PeakBytes, held)
	}
	return failures, err
}

func isAmong(failures map[*cuda.Device]error, err error) bool {
	for _, known := range failures {
		if errors.Is(err, known) {
			return true
		}
	}
	return false
}

func (t *team) placement(used []*cuda.Device, shares []dispatch.Share) Placement {
	var names, parts []string
	for i, device := range used {
		names, parts = append(names, device.Name), append(parts, fmt.Sprintf("%d on GPU %d", shares[i].Rows, device.Ordinal))
	}
	detail := "rows: " + strings.Join(parts, ", ")
	if t.call.Split == nil {
		detail = fmt.Sprintf("GPU %d alone: this call does not split its rows", used[0].Ordinal)
	}
	return Placement{Backend: GPU, Device: strings.Join(names, " + "), Detail: strings.Join(append([]string{detail}, t.absent...), "; ")}
}
