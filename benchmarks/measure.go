package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
)

// result is one runner on one job. A time of zero was not measured.
type result struct {
	outcome
	runner     string
	ResidentMS float64 `json:"resident_ms"`
	HostMS     float64 `json:"host_ms"`
	loss       float64

	// Measured for gpuaccel only:
	spans     []gpu.Span
	hostShare float64 // Go memory allocated by a call, results included, over the size of the input
}

func (r result) ours() bool { return r.runner == "gpu" || r.runner == "cpu" }

// measure runs every runner that it can, and reports those that failed.
func (c config) measure(ctx context.Context, j job) (results []result, failures error) {
	in, err := c.inputs(ctx, j)
	if err != nil {
		return nil, err
	}
	for _, runner := range c.runners {
		var r result
		switch {
		case runner == "gpu":
			r, err = c.onGPU(accel.WithMode(ctx, accel.RequireGPU), j.prepare(in), in.x)
		case runner == "cpu":
			r, err = timeCalls(accel.WithMode(ctx, accel.CPUOnly), j.prepare(in), in.x, 1)
		case slices.Contains(j.peers, runner):
			r, err = c.peer(ctx, runner, j)
		default:
			continue
		}
		if r.runner = runner; err == nil {
			r.loss, err = j.loss(accel.WithMode(ctx, accel.CPUOnly), in, r.result)
		}
		if err == nil && c.keep != "" {
			err = dataio.WriteNPY(filepath.Join(c.keep, j.name+"."+runner+".npy"), r.result)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", runner, j.name, err))
			continue
		}
		results = append(results, r)
	}
	return results, failures
}

// timeResident copies x to the GPU, and times calls on the copy after one to warm up. The caller closes the
// copy, even after an error.
func (c config) timeResident(ctx context.Context, run call, x *data.Matrix) (r result, resident *data.Matrix, err error) {
	if resident, err = data.ToDevice(ctx, x); err != nil {
		return r, nil, err
	}
	if _, err = run(ctx, resident); err == nil {
		r, err = timeCalls(ctx, run, resident, c.repeats)
	}
	return r, resident, err
}

func (c config) onGPU(ctx context.Context, run call, x *data.Matrix) (r result, err error) {
	onDevice, resident, err := c.timeResident(ctx, run, x)
	defer func() { err = errors.Join(err, resident.Close()) }()
	if err != nil {
		return r, err
	}
	var usage gpu.Usage
	if usage.Tracing = c.kernels; c.kernels {
		if _, err := run(gpu.WithUsage(ctx, &usage), resident); err != nil {
			return r, err
		}
	}
	r, err = timeCalls(ctx, run, x, c.repeats)
	r.spans, r.ResidentMS, r.remark = usage.Spans, onDevice.HostMS, onDevice.remark
	return r, err
}

// timeCalls returns the median time, and the last outcome.
func timeCalls(ctx context.Context, run call, x *data.Matrix, repeats int) (result, error) {
	n, cols := x.Dims()
	calls := make([]result, repeats)
	var describe func() outcome
	for i := range calls {
		var before, after runtime.MemStats
		var err error
		runtime.GC() // frees the previous result: describe is dead here, as it is set again before it is read
		runtime.ReadMemStats(&before)
		start := time.Now()
		if describe, err = run(ctx, x); err != nil {
			return result{}, err
		}
		calls[i].HostMS = time.Since(start).Seconds() * 1e3
		runtime.ReadMemStats(&after)
		calls[i].hostShare = float64(after.TotalAlloc-before.TotalAlloc) / float64(4*n*cols)
	}
	slices.SortFunc(calls, func(a, b result) int { return cmp.Compare(a.HostMS, b.HostMS) })
	median := calls[repeats/2]
	median.outcome = describe()
	return median, nil
}
