package linalg_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// BenchmarkPasses times each pass over 128 MB of float32 for each core.
func BenchmarkPasses(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	values := slices.Repeat(normalValues[float32](random, 1_000_003), 32*parallel.Workers())
	for _, cols := range []int{8, 256, 1536} {
		n := len(values) / cols
		m, _ := linalg.Open(b.Context(), matrix.OnHost(matrix.HostOf(n, cols, cols, values)))
		time := func(name string, pass func() (any, error)) {
			b.Run(fmt.Sprint(cols, "/", name), func(b *testing.B) {
				b.SetBytes(int64(4 * n * cols))
				for b.Loop() {
					_, err := pass()
					require.NoError(b, err)
				}
			})
		}
		coef, classes := normalValues[float64](random, 32*cols), slices.Repeat([]int32{0, 1}, n/2+1)[:n]
		binary := m.Loss(ops.Objective{Kind: ops.Logistic, Outputs: 1, Classes: classes})
		ten := m.Loss(ops.Objective{Kind: ops.Multinomial, Outputs: 10, Classes: classes})
		time("moments", func() (any, error) { return m.Moments(nil, nil) })
		time("gram", func() (any, error) { return m.Gram(ops.GramRequest{}) })
		time("logistic", func() (any, error) { return binary.At(coef[:cols], coef[:1]) })
		time("multinomial", func() (any, error) { return ten.At(coef[:10*cols], coef[:10]) })
		for _, outputs := range []int{1, 32} {
			time(fmt.Sprint("transform", outputs), func() (any, error) {
				return m.Transform(ops.Affine{Coef: coef[:outputs*cols], Bias: coef[:outputs]})
			})
		}
		time("rescale", func() (any, error) {
			return m.Rescale(ops.Scaling{Scale: coef[:cols], Offset: coef[:cols], Low: -9, High: 9})
		})
		time("normalize", func() (any, error) { return m.Normalize(ops.L2) })
	}
}
