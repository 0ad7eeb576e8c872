package accel

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
)

// Rates, a second, of a server core and of a data-centre GPU.
const (
	coreFilterFlops = 60e9
	coreExactFlops  = 10e9
	coreScan        = 2e9

	gpuFilterFlops = 200e12
	gpuExactFlops  = 2e12
	gpuScan        = 400e9
	linkBytes      = 20e9
)

// Fixed costs of the GPU.
const (
	gpuCall  = 200 * time.Microsecond
	gpuWait  = 60 * time.Microsecond
	gpuStart = 400 * time.Millisecond // the driver, a context, kernels and pinned buffers
)

// cost is the time that a call is expected to take on each back end.
type cost struct{ cpu, gpu time.Duration }

func estimate(call dispatch.Call) cost {
	shape, work := call.Input.Shape(), call.Work
	cores := min(float64(parallel.Workers()), 1+float64(shape.Rows)/1000)
	cpu := (work.FilterFlops/coreFilterFlops + work.ExactFlops/coreExactFlops + work.Scan/coreScan) / cores
	gpu := work.FilterFlops/gpuFilterFlops + work.ExactFlops/gpuExactFlops + work.Scan/gpuScan +
		work.CrossingBytes/linkBytes + work.Waits*gpuWait.Seconds() + gpuCall.Seconds()
	if crossing := float64(shape.Bytes()) / linkBytes; call.Input.Device() == nil {
		gpu += crossing
	} else {
		cpu += crossing + gpuCall.Seconds()
	}
	return cost{cpu: seconds(cpu), gpu: seconds(gpu)}
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }

// verdict returns nil if the GPU is expected to win.
func (c cost) verdict() error {
	if c.gpu < c.cpu {
		return nil
	}
	return &UnavailableError{FasterOnCPU, fmt.Errorf("expected %v on the CPU and %v on the GPU",
		c.cpu.Round(time.Microsecond), c.gpu.Round(time.Microsecond))}
}

// forgone is the time that a started GPU would have saved so far.
var forgone atomic.Int64

// worthStarting returns nil once starting the GPU would have paid for itself, in this call or over
// all the calls so far. So a short program never waits for it, and a service soon gets it.
func worthStarting(call dispatch.Call) error {
	c := estimate(call)
	if c.gpu < c.cpu && time.Duration(forgone.Add(int64(c.cpu-c.gpu))) > gpuStart {
		return nil
	}
	c.gpu += gpuStart
	return c.verdict()
}
