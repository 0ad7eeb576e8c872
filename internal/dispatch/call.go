// Package dispatch describes a call to accel.Run, in types that outside programs cannot name.
package dispatch

import (
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// Call is one method call that either back end can serve.
type Call struct {
	Method string // such as "KMeans.Fit"
	Input  *table.Table
	Work   Work
	GPU    func(*gpu.Session) error
	CPU    func() error
}

// Work is the expected size of a call, in terms that hold for any estimator.
type Work struct {
	Passes      float64 // readings of the whole input
	FilterFlops float64 // arithmetic in the distance filter: tensor cores, or float32 vectors
	ExactFlops  float64 // arithmetic in float64
	Waits       float64 // times that the host waits for the device
	OutputBytes float64 // results that end up in host memory
}
