package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Pairs is [Kernel.Values] for each pair of some host rows.
func Pairs(s *gpu.Session, plan ops.KernelPlan, rows *matrix.Storage, out cuda.Ptr, stride int) {
	k := NewKernel(s, plan, rows.Shape().Cols)
	defer k.Free()
	packed := k.putRows(rows)
	defer packed.Free()
	k.Values(out, stride, packed, packed)
}
