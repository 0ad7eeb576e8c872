package ops

import "math"

// TreeLoss is what boosting minimises, with scikit-learn's meanings. The last four have a logarithmic link.
type TreeLoss int

// The losses. Only MultinomialLoss has several outputs.
const (
	SquaredLoss TreeLoss = iota
	AbsoluteLoss
	QuantileLoss
	PoissonLoss
	GammaLoss
	BinomialLoss
	MultinomialLoss
)

// GradientStats describes the gradients that Boosting.Gradients has computed.
type GradientStats struct {
	// The greatest magnitudes among the training rows, for each output. They include the weights.
	Gradient, Hessian    []float32
	Training, Validation LossSum
}

// GradientBits is the precision of a quantised gradient. It is that of a float32 beside the greatest, and leaves
// a 32-bit sum room for many terms between carries.
const GradientBits = 24

// ScaleFor returns the power of two that brings a magnitude just under 2^GradientBits.
func ScaleFor(greatest float32) float32 {
	_, exponent := math.Frexp(float64(greatest))
	return float32(math.Ldexp(1, min(GradientBits-exponent, 126)))
}

// Quantize rounds a gradient and a Hessian to fixed point. The Hessian is at least 1, so that a leaf's value is finite.
func Quantize(gradient, hessian, gradientScale, hessianScale float32) (g, h int32) {
	return int32(math.RoundToEven(float64(gradient * gradientScale))), max(1, int32(math.RoundToEven(float64(hessian*hessianScale))))
}

// LossSum is a sum of weighted losses in fixed point, so that it does not depend on their order. Its limbs
// count units of 2^-8, 2^-38 and 2^-68.
type LossSum [3]int64

// Add adds a term, clamped to a magnitude of 2^22.
func (s *LossSum) Add(term float32) {
	rest := min(max(term, -0x1p22), 0x1p22) * 0x1p8
	for i := range s {
		whole := int32(rest)
		s[i] += int64(whole)
		rest = (rest - float32(whole)) * 0x1p30
	}
}

// Merge adds another sum.
func (s *LossSum) Merge(other LossSum) {
	for i := range s {
		s[i] += other[i]
	}
}

// Value returns the sum.
func (s *LossSum) Value() float64 {
	return float64(float64(s[2])*0x1p-68) + float64(float64(s[1])*0x1p-38) + float64(float64(s[0])*0x1p-8)
}
