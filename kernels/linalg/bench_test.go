package linalg_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/linalg"
	"github.com/gpuaccel/gpuaccel/memres"
)

// BenchmarkPasses times each pass over rows that are on the device. MB/s counts them once.
func BenchmarkPasses(b *testing.B) {
	for _, cols := range []int{3, 100, 256, 1537} {
		b.Run(fmt.Sprint("float32x", cols), func(b *testing.B) { passes(b, kerneltest.UniformOnDevice[float32](b, min(1e7, 1024e6/cols), cols)) })
	}
	b.Run("float64x256", func(b *testing.B) { passes(b, kerneltest.UniformOnDevice[float64](b, 2e6, 256)) })
}

func passes(b *testing.B, x *data.Matrix) {
	n, cols := x.Dims()
	random, ctx := rand.New(rand.NewPCG(1, 1)), memres.WithResource(gputest.GPU(b), memres.Async())
	coef, y, classes := kerneltest.Normals(random, 32*cols), matrix.HostOf(n, 1, 1, kerneltest.Normals(random, n)), slices.Repeat([]int32{0, 1}, n)[:n]
	timeAll := func(m ops.Matrix) error {
		time := func(name string, pass func() (any, error)) {
			b.Run(name, func(b *testing.B) {
				b.SetBytes(int64(matrix.Of(x).Shape().Bytes()))
				for b.Loop() {
					result, err := pass()
					if t, ok := result.(*matrix.Storage); ok && err == nil {
						err = t.Close()
					}
					require.NoError(b, err)
				}
			})
		}
		binary := m.Loss(ops.Objective{Kind: ops.Logistic, Outputs: 1, Classes: classes})
		ten := m.Loss(ops.Objective{Kind: ops.Multinomial, Outputs: 10, Classes: classes})
		time("moments", func() (any, error) { return m.Moments(nil, nil) })
		time("gram", func() (any, error) { return m.Gram(ops.GramRequest{}) })
		time("gram+y", func() (any, error) { return m.Gram(ops.GramRequest{Targets: y}) })
		time("logistic", func() (any, error) { return binary.At(coef[:cols], coef[:1]) })
		time("multinomial", func() (any, error) { return ten.At(coef[:10*cols], coef[:10]) })
		for _, outputs := range []int{1, 10, 32} {
			time(fmt.Sprint("transform", outputs), func() (any, error) {
				return m.Transform(ops.Affine{Coef: coef[:outputs*cols], Bias: coef[:outputs]})
			})
		}
		time("rescale", func() (any, error) {
			return m.Rescale(ops.Scaling{Scale: coef[:cols], Offset: coef[:cols], Low: -9, High: 9})
		})
		time("normalize", func() (any, error) { return m.Normalize(ops.L2) })
		return nil
	}
	require.NoError(b, kerneltest.InSession(ctx, func(s *gpu.Session) error { return linalg.Run(s, matrix.Of(x), timeAll) }))
}
