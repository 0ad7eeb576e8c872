// Package dispatch describes a call to accel.Run, in types that outside programs cannot name.
package dispatch

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Call is one method call that either back end can serve.
type Call struct {
	Method string // such as "KMeans.Fit"
	Input  *matrix.Storage
	Work   Work
	GPU    func(*gpu.Session) error // nil if the method has no GPU path
	CPU    func() error

	// Split, if not nil, takes the place of GPU where several devices are listed and Input is on the host.
	// They share SplitRows rows.
	Split     func([]Share) error
	SplitRows int
}

// Share is a run of rows, and the device that takes it.
type Share struct {
	First, Rows int
	// Run is gpu.Run on that device. Shares may run at once.
	Run func(work func(*gpu.Session) error) error
}

// Work is the expected size of a call, in terms that hold for any estimator.
type Work struct {
	Scan            float64 // numbers read and lightly handled; see [Scan]
	FilterFlops     float64 // arithmetic in the distance filter: tensor cores, or 16-bit vectors
	ExactFlops      float64 // other arithmetic in float64
	ProductFlops    float64 // arithmetic in float64 matrix products
	GPUFilterSetups float64 // times that the GPU sets up the distance filter where the CPU would not
	Syncs           float64 // times that the host waits for the device
	TransferBytes   float64 // that cross the link, apart from the input
}

// Scan is the work of one reading of a matrix. Each row costs about as much as some more columns.
func Scan(rows, cols int) float64 { return float64(rows) * float64(cols+32) }

// Projection is the work of mapping each row to some outputs in host memory. Cores do that at the speed
// of memory, several times as fast as most scans.
func Projection(rows, cols, outputs int) Work {
	results := float64(rows) * float64(outputs)
	return Work{Scan: Scan(rows, cols) / 8, ProductFlops: 2 * results * float64(cols), Syncs: 4, TransferBytes: 16 * results}
}

// Plus returns the work of both.
func (w Work) Plus(v Work) Work {
	return Work{
		w.Scan + v.Scan, w.FilterFlops + v.FilterFlops, w.ExactFlops + v.ExactFlops, w.ProductFlops + v.ProductFlops,
		w.GPUFilterSetups + v.GPUFilterSetups, w.Syncs + v.Syncs, w.TransferBytes + v.TransferBytes,
	}
}

// Times returns the work of n repeats.
func (w Work) Times(n float64) Work {
	return Work{n * w.Scan, n * w.FilterFlops, n * w.ExactFlops, n * w.ProductFlops, n * w.GPUFilterSetups, n * w.Syncs, n * w.TransferBytes}
}
