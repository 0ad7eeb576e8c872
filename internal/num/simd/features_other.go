//go:build !amd64

package simd

const useAVX2 = false

func vectorFilters() []*Filter { return nil }

// Declared by assembly on amd64, and behind useAVX2 everywhere.
var (
	squaredDistance32AVX2 func(x *float32, center *float64, n int) float64
	squaredDistance64AVX2 func(x, center *float64, n int) float64
	addExactlyAVX2        func(pairs, residuals *float64, x *byte, isFloat32 bool, groups int, weight float64, errors bool) uint32
	roundAVX2             func(pairs *[2]int16, pairStride int, steps, norms *float32, x *byte, isFloat32 bool, rows, cols, stride int, list *int32, origin *byte, scale float64)
)
