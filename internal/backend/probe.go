package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Probe runs a test kernel on a device and checks its result, whatever the mode.
func Probe(ctx context.Context, device *cuda.Device) error {
	return gpu.Run(ctx, device, kernels.Probe)
}
