package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
)

// SumLauncher returns a function that only queues the sums of packed rows.
func (k *Kernel) SumLauncher(out cuda.Ptr, queries, references Rows, w ops.KernelWeights) func() {
	sum, weights := k.newSummer(queries.Count, references.Count, w), k.putAny(w.Values)
	return func() { sum.run(input.OutputParam{Values: out}, 0, queries, references, weights) }
}
