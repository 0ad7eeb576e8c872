// Package kerneltest is what the tests of the operations share.
package kerneltest

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// InSession calls work with a session on the device that ctx chooses.
func InSession(ctx context.Context, work func(*gpu.Session) error) error {
	device, err := gpu.Chosen(ctx)
	if err != nil {
		return err
	}
	return gpu.Run(ctx, device, work)
}

// EachVariant runs a test with the device's best kernels, and again with the portable ones.
func EachVariant(t *testing.T, test func(*testing.T)) {
	if gputest.IsReal(t) { // the stand-in has no others
		t.Run("best", test)
	}
	launch.PortableOnly = true
	defer func() { launch.PortableOnly = false }()
	t.Run("portable", test)
}

// Normals draws n values from the standard normal distribution.
func Normals(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// UniformOnDevice returns a matrix that lasts as long as the benchmark. It skips without a real GPU.
func UniformOnDevice[T matrix.Float](b *testing.B, rows, cols int) *data.Matrix {
	if !gputest.IsReal(b) {
		b.Skip("needs a real GPU")
	}
	values := make([]T, rows*cols)
	_ = parallel.Blocks(b.Context(), parallel.Workers(), len(values), 1<<20, func(_, start, end int) {
		random := rand.New(rand.NewPCG(uint64(rows), uint64(start)))
		for i := start; i < end; i++ {
			values[i] = T(random.Float32())
		}
	})
	host, err := data.FromSlice(rows, cols, values)
	require.NoError(b, err)
	x, err := data.ToDevice(gputest.GPU(b), host)
	require.NoError(b, err)
	b.Cleanup(func() { _ = x.Close() })
	return x
}
