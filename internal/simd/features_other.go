//go:build !amd64

package simd

const useAVX2 = false

func vectorFilters() []*Filter { return nil }

// Declared by assembly on amd64, and behind useAVX2 everywhere.
var (
	squaredDistance32AVX2 func(x *float32, center *float64, n int) float64
	squaredDistance64AVX2 func(x, center *float64, n int) float64
	reframe32AVX2         func(out, x, origin *float32, n int, scale float32) float32
	reframe64AVX2         func(out *float32, x, origin *float64, n int, scale float64) float32
)
