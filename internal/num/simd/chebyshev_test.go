package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChebyshevStepHasTheBitsOfItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(count int) (values []float32) {
		for range count {
			values = append(values, float32(random.NormFloat64()))
		}
		return values
	}
	for _, cols := range []int{8, 40} {
		const rows = 5
		got, z, rhs, sums, scales, drives := normal(rows*cols+1), normal(rows*cols), normal(rows*cols), normal(rows*cols), normal(rows), normal(cols)
		want := slices.Clone(got)
		ChebyshevStep(got, z, rhs, sums, scales, drives, 0.3)
		chebyshevGo(want, z, rhs, sums, scales, drives, 0.3)
		require.Equal(t, want, got)
	}
}
