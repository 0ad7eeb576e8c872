package neighbors

import (
	"math"
	"math/rand/v2"
)

// DensityKernel is the shape that a [KernelDensity] puts around each training row, before it is scaled to integrate to 1.
type DensityKernel string

// The kernels, at a distance of u bandwidths. All but the first two are compact: zero unless u is below 1.
const (
	// GaussianKernel is exp(-u²/2).
	GaussianKernel DensityKernel = "gaussian"
	// ExponentialKernel is exp(-u).
	ExponentialKernel DensityKernel = "exponential"
	// TophatKernel is 1.
	TophatKernel DensityKernel = "tophat"
	// EpanechnikovKernel is 1 - u².
	EpanechnikovKernel DensityKernel = "epanechnikov"
	// TriangularKernel is 1 - u, which scikit-learn calls linear.
	TriangularKernel DensityKernel = "linear"
	// CosineKernel is cos(π u/2).
	CosineKernel DensityKernel = "cosine"
)

// densityKernels is in the order of ops.DensityShape.
var densityKernels = []DensityKernel{GaussianKernel, ExponentialKernel, TophatKernel, EpanechnikovKernel, TriangularKernel, CosineKernel}

func logFactorial(x float64) float64 {
	value, _ := math.Lgamma(x + 1)
	return value
}

// logIntegral returns the logarithm of the kernel's integral over d Euclidean dimensions, for a bandwidth of 1.
func (k DensityKernel) logIntegral(d float64) float64 {
	ball := d/2*math.Log(math.Pi) - logFactorial(d/2)
	switch k {
	case GaussianKernel:
		return d / 2 * math.Log(2*math.Pi)
	case ExponentialKernel:
		return ball + logFactorial(d)
	case EpanechnikovKernel:
		return ball + math.Log(2/(d+2))
	case TriangularKernel:
		return ball - math.Log(d+1)
	case CosineKernel:
		// The mean of sin(π/2 (1 - u)) over the ball, by its Taylor series. Integration by parts would cancel in many dimensions.
		mean, term := 0.0, math.Pi/2/(d+1)
		for power := 1.0; power < 30; power += 2 {
			mean, term = mean+term, -term*(math.Pi*math.Pi/4)/((d+power+1)*(d+power+2))
		}
		return ball + math.Log(mean)
	default:
		return ball
	}
}

// drawRadius draws a distance in bandwidths, whose density is in proportion to the kernel times u^(d-1).
func (k DensityKernel) drawRadius(random *rand.Rand, d int) (u float64) {
	// Beta(a, 1) is a power of a uniform number, and Beta(a, 2) is Beta(a, 1) times Beta(a + 1, 1).
	beta1 := func(a float64) float64 { return math.Pow(random.Float64(), 1/a) }
	beta2 := func(a float64) float64 { return beta1(a) * beta1(a+1) }
	switch k {
	case GaussianKernel:
		for range d {
			z := random.NormFloat64()
			u += z * z
		}
		return math.Sqrt(u)
	case ExponentialKernel:
		for range d {
			u += random.ExpFloat64()
		}
		return u
	case EpanechnikovKernel:
		return math.Sqrt(beta2(float64(d) / 2))
	case TriangularKernel:
		return beta2(float64(d))
	case CosineKernel: // by rejection from the triangular kernel
		for {
			if u = beta2(float64(d)); random.Float64()*math.Pi/2*(1-u) <= math.Cos(math.Pi/2*u) {
				return u
			}
		}
	default:
		return beta1(float64(d))
	}
}
