package dispatch

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Rates per second, fitted to the benchmark's "auto" runs on an H100 and an H200 with 16 cores.
// They are what whole calls achieve, overheads included, and far below the hardware's peaks.
const (
	coreScan         = 0.68e9
	coreFilterFlops  = 56e9
	coreExactFlops   = 5.7e9
	coreProductFlops = 30e9

	gpuScan         = 1e12
	gpuFilterFlops  = 410e12
	gpuExactFlops   = 0.15e12
	gpuProductFlops = 35e12
	pcieBytes       = 18e9
)

// Fixed costs.
const (
	filterSetupPerColumn = 1300 * time.Nanosecond // centring and quantising for the distance filter
	coreWake             = 23 * time.Microsecond
	gpuCall              = 72 * time.Microsecond
	gpuWait              = 30 * time.Microsecond
	gpuStart             = 400 * time.Millisecond // the driver, a context, kernels and pinned buffers
)

// cost is the time that a call is expected to take on each back end.
type cost struct{ cpu, gpu time.Duration }

func estimate(input matrix.Shape, work Work) cost {
	serial := work.Scan/coreScan + work.FilterFlops/coreFilterFlops + work.ExactFlops/coreExactFlops + work.ProductFlops/coreProductFlops
	// Workers wake one after another, so a short parallel step gets few of them. The CPU has about as many
	// parallel steps as the GPU has synchronisations.
	cpu := min(serial, serial/float64(parallel.Workers())+math.Sqrt(coreWake.Seconds()*work.Syncs*serial))
	gpu := work.Scan/gpuScan + work.FilterFlops/gpuFilterFlops + work.ExactFlops/gpuExactFlops + work.ProductFlops/gpuProductFlops +
		(work.TransferBytes+float64(input.Bytes()))/pcieBytes + work.Syncs*gpuWait.Seconds() + gpuCall.Seconds()
	filterSetup := float64(input.Cols) * filterSetupPerColumn.Seconds()
	if work.FilterFlops > 0 {
		cpu, gpu = cpu+filterSetup, gpu+filterSetup
	}
	return cost{cpu: seconds(cpu), gpu: seconds(gpu + work.GPUFilterSetups*filterSetup)}
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }

// verdict returns nil if the GPU is expected to win.
func (c cost) verdict() error {
	if c.gpu < c.cpu {
		return nil
	}
	return &accel.UnavailableError{Reason: accel.FasterOnCPU, Err: fmt.Errorf("expected %v on the CPU and %v on the GPU",
		c.cpu.Round(time.Microsecond), c.gpu.Round(time.Microsecond))}
}

// missedSavings is the time that a started GPU would have saved so far.
var missedSavings atomic.Int64

// worthStarting returns nil once starting the GPU would have paid for itself, in this call or over
// all the calls so far (the break-even rule of the ski-rental problem). So a short program never waits
// for it, and a service soon gets it.
func worthStarting(call Call) error {
	c := estimate(call.Input.Shape(), call.Work)
	if c.gpu < c.cpu && time.Duration(missedSavings.Add(int64(c.cpu-c.gpu))) > gpuStart {
		return nil
	}
	c.gpu += gpuStart
	return c.verdict()
}
