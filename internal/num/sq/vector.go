package sq

import (
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

//go:generate go run -C ../../../tools ./asmgen -group codes -out ../internal/num/sq/codes_amd64.s -stubs ../internal/num/sq/stubs_amd64.go -pkg sq

// EmbedUnordered is [Embed], with an origin that is not nil, but leaves the values in an order that suits this processor.
// That changes no score, if every vector has the same order.
func EmbedUnordered[T simd.Float](dst []float32, x []T, factor float64, origin []float64, scale float64) {
	if !useAVX2 {
		Embed(dst, x, factor, origin, scale)
		return
	}
	dst, origin = dst[:Dim(len(x))], origin[:len(x)]
	if len(x) >= 4 {
		embedColumnsAVX2(&dst[0], (*byte)(unsafe.Pointer(&x[0])), unsafe.Sizeof(x[0]) == 4, len(x)/4, factor, &origin[0], scale)
	}
	for col := len(x) &^ 3; col < len(x); col++ {
		dst[col] = embedColumn(x, col, factor, origin, scale)
	}
	clear(dst[len(x):])
	// Each column stays in its place, so that a stage of all the transforms is sums and differences of whole runs.
	for distance := 1; distance < mixed; distance *= 2 {
		butterfliesAVX2(&dst[0], mixed/2/distance, len(dst)/mixed*distance)
	}
}

// quantize is [Quantize] of embedded vectors, with a center that is not nil. It returns the sum of the codes too.
func quantize(codes []int8, v, center []float32, bits int) (_ Terms, sum int32) {
	codes, center = codes[:len(v)], center[:len(v)]
	if !useAVX2 {
		terms := Quantize(codes, v, center, bits)
		for _, code := range codes {
			sum += int32(code)
		}
		return terms, sum
	}
	step, inverse := stepFor(greatestResidualAVX2(&v[0], &center[0], len(v)/32), bits)
	sum, squares := roundResidualsAVX2(&codes[0], &v[0], &center[0], len(v)/32, inverse)
	return Terms{step, float32(step*step) * float32(squares)}, sum
}

// Prefetch starts to fetch the beginning of x from memory. The processor sees for itself that the rest will follow.
func Prefetch[T any](x []T) {
	const lineBytes, maxLines = 64, 16
	if useAVX2 {
		prefetchLines((*byte)(unsafe.Pointer(&x[0])), min(len(x)*int(unsafe.Sizeof(x[0]))/lineBytes+1, maxLines))
	}
}
