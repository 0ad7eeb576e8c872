// Package sq is the scalar quantiser of the approximate index. kernels/ivf/codes.cuh is its twin: both round every
// product on its own, and neither adds floats in an order that could vary, so they agree to the bit.
package sq

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

const (
	// mixed is how many columns each embedded value mixes.
	mixed = 32
	// Embedded values are clamped to maxValue, and residuals under minValue are zero, so that scores are finite.
	maxValue, minValue = 0x1p40, 0x1p-60
)

// Dim returns the length of an embedded vector.
func Dim(cols int) int { return (cols + 63) / 64 * 64 }

// Embed writes (x factor - origin) scale to dst, padded with zeros and rotated. A nil origin is zero.
//
// The rotation is a randomised Hadamard transform of each 32 evenly spaced columns. It evens out the columns' ranges, so
// that one step suits them all, and lengthens every vector alike.
func Embed[T simd.Float](dst []float32, x []T, factor float64, origin []float64, scale float64) {
	stride := len(dst) / mixed
	for i := range stride {
		out := dst[i*mixed:][:mixed]
		for j := range out {
			out[j] = embedColumn(x, j*stride+i, factor, origin, scale)
		}
		for distance := 1; distance < mixed; distance *= 2 {
			for first := 0; first < mixed; first += 2 * distance {
				for j := first; j < first+distance; j++ {
					out[j], out[j+distance] = out[j]+out[j+distance], out[j]-out[j+distance]
				}
			}
		}
	}
}

// embedColumn returns a value before the Hadamard transform, with its random sign.
func embedColumn[T simd.Float](x []T, col int, factor float64, origin []float64, scale float64) float32 {
	v := 0.0
	if col < len(x) {
		if v = float64(float64(x[col]) * factor); origin != nil {
			v -= origin[col]
		}
	}
	clamped := min(max(float32(v*scale), -maxValue), maxValue)
	return math.Float32frombits(math.Float32bits(clamped) ^ uint32(col*col)*0x9e3779b1&(1<<31))
}

// Terms is what a score needs of a vector beside its codes.
type Terms struct {
	Step float32 // what a code of 1 stands for
	Bias float32 // the squared length of the quantised vector
}

// Quantize writes the codes of v - center, of that many bits with the sign. A nil center is zero.
func Quantize(codes []int8, v, center []float32, bits int) Terms {
	residual := func(i int) float32 {
		if center == nil {
			return v[i]
		}
		return v[i] - center[i]
	}
	var greatest float32
	for i := range v {
		greatest = max(greatest, residual(i), -residual(i))
	}
	step, inverse := stepFor(greatest, bits)
	var squares int32
	for i := range v {
		codes[i] = int8(math.RoundToEven(float64(float32(residual(i) * inverse))))
		squares += int32(codes[i]) * int32(codes[i])
	}
	return Terms{step, float32(step*step) * float32(squares)}
}

// stepFor returns the step at which the greatest residual gets the greatest code, and its inverse.
func stepFor(greatest float32, bits int) (step, inverse float32) {
	if greatest < minValue {
		return 0, 0
	}
	levels := float32(int(1)<<(bits-1) - 1)
	return greatest / levels, levels / greatest
}

// Score estimates a squared distance from the product of two vectors' codes, if the query's Step is doubled first.
// With the Step as it is, and other biases, it estimates a negated inner product. Scores are ordered as floats are, with -0 equal to 0.
func Score(query, member Terms, product int32) float32 {
	return (query.Bias + member.Bias) - float32(float32(query.Step*member.Step)*float32(product))
}
