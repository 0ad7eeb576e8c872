//go:build !amd64

package simd

// Declared by assembly on amd64, and behind useAVX2 everywhere.
var pairSquaresAVX2, pairLengthsAVX2 func(outA, outB, a, b, rows *float32, rowBytes int, list *int32, quads int)
