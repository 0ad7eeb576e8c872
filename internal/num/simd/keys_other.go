//go:build !amd64

package simd

// Declared by assembly on amd64, and behind useAVX2 everywhere.
var (
	scaledDistance32AVX2, absoluteDistance32AVX2, plainProduct32AVX2 func(x *float32, other *float64, n int, constant float64) float64
	scaledDistance64AVX2, absoluteDistance64AVX2, plainProduct64AVX2 func(x, other *float64, n int, constant float64) float64

	leafSquaresAVX2, leafLengthsAVX2, boxSquaresAVX2, boxLengthsAVX2 func(query, values *float64, width int, scale, limit float64, keys *float64) uint32
)
