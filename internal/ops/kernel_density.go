package ops

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// KernelDensity is the sums of a kernel density estimate, for each row as a query. A query that is not usable is an error.
type KernelDensity interface {
	// LogSums returns the logarithm of each query's weighted sum over the references, which is -Inf if that is zero. It is the same
	// bits on every back end, whatever the other queries are.
	LogSums() ([]float64, error)
}

// DensityShape is a smoothing kernel, without its normaliser. The kernels of CUDA have the same numbers.
type DensityShape int

// The shapes, at a distance of u bandwidths. Those from TophatShape on are compact: zero unless u is below 1.
const (
	GaussianShape     DensityShape = iota // exp(-u²/2)
	ExponentialShape                      // exp(-u)
	TophatShape                           // 1
	EpanechnikovShape                     // 1 - u²
	TriangularShape                       // 1 - u
	CosineShape                           // cos(π u/2)
)

// IsCompact reports whether the kernel ends at the bandwidth.
func (s DensityShape) IsCompact() bool { return s >= TophatShape }

// EdgeMargin is how near, relatively, a key must be to a compact kernel's edge to be measured again as its [Metric] defines it.
// A chain's order of additions may round it otherwise.
const EdgeMargin = 0x1p-20

// DensityKernel is what a kernel density estimate puts around each reference.
type DensityKernel struct {
	Shape     DensityShape
	Bandwidth float64
	Metric    Metric // Euclidean or Manhattan
}

// Rate returns the factor of the distance, or for GaussianShape of its square, in the kernel's exponent of 1/2.
// For a compact kernel it turns the distance into bandwidths.
func (s DensityKernel) Rate() float64 {
	switch s.Shape {
	case GaussianShape:
		return math.Log2E / 2 / (s.Bandwidth * s.Bandwidth)
	case ExponentialShape:
		return math.Log2E / s.Bandwidth
	default:
		return 1 / s.Bandwidth
	}
}

// Edge returns the greatest key within a compact kernel.
func (s DensityKernel) Edge() float64 { return s.Metric.Limit(math.Nextafter(s.Bandwidth, 0)) }

// DensityPlan says how a kernel density estimate's sums are computed. Each is a simd.BinnedSum. So its terms do not underflow however far
// the query is, back ends may take the references in any order, and may skip those that are too far to reach its bins.
type DensityPlan struct {
	KernelPlan
	DensityKernel
	// Weights has, for each reference, its weight as a share of the greatest: that share for a compact kernel, and otherwise its exponent
	// of 1/2. It is padded to whole tiles with references of no weight.
	Weights []float64
	// Near is about the share of the references that matter to a query like them. It is 1 for rows of more than simd.ShortCols columns.
	Near float64
}

// PlanDensity takes usable dense references, of which there is at least one, and their weights, which are positive. Nil weighs them alike.
// The sums are then of weights that are divided by the greatest.
func PlanDensity(ctx context.Context, k DensityKernel, references matrix.Host, weights []float64) (p DensityPlan, err error) {
	p = DensityPlan{DensityKernel: k, Weights: k.tiledWeights(weights, references.Rows), Near: 1}
	if references.Cols <= simd.ShortCols {
		p.Near = p.shareNear(references)
	}
	// A square root would magnify an expansion's error near zero, as a compact kernel would near its edge.
	p.KernelPlan = KernelPlan{Kernel: Kernel{Kind: RBFKernel}, Direct: true, Manhattan: k.Metric == Manhattan}
	if k.Shape == GaussianShape && k.Metric == Euclidean {
		p.KernelPlan, err = PlanKernel(ctx, Kernel{Kind: RBFKernel, Gamma: k.Rate() * math.Ln2}, matrix.OnHost(references))
	}
	return p, err
}

func (s DensityKernel) tiledWeights(weights []float64, references int) []float64 {
	whole, none := 0.0, math.Inf(1)
	if s.Shape.IsCompact() {
		whole, none = 1, 0
	}
	tiled := hostmemory.Repeat([]float64{whole}, parallel.RoundUp(references, KernelTile))
	for j := references; j < len(tiled); j++ {
		tiled[j] = none
	}
	if weights != nil {
		greatest := floats.Max(weights)
		for j, w := range weights {
			if tiled[j] = w / greatest; !s.Shape.IsCompact() {
				tiled[j] = math.Abs(math.Log2(tiled[j]))
			}
		}
	}
	return tiled
}

// Reach returns a key beyond which no reference changes a sum whose simd.BinnedSum has this level, with a margin for round-off.
func (s DensityKernel) Reach(level float64) float64 {
	if s.Shape.IsCompact() {
		return s.Edge() * (1 + EdgeMargin)
	}
	key := (level + simd.BinnedRange) / s.Rate()
	switch {
	case s.Shape == ExponentialShape && s.Metric == Euclidean:
		key *= key
	case s.Shape == GaussianShape && s.Metric == Manhattan:
		key = math.Sqrt(key)
	}
	return key * (1 + EdgeMargin)
}

// shareNear counts the pairs within reach in a sample.
func (s DensityKernel) shareNear(h matrix.Host) float64 {
	const queries, references = 16, 256
	near, reach, x, y := 0.0, s.Reach(0), make([]float64, h.Cols), make([]float64, h.Cols)
	for i := range queries {
		Prepare(x, &h, i*h.Rows/queries, s.Metric)
		for j := range references {
			if Prepare(y, &h, (2*(j*queries+i)+1)*h.Rows/(2*references*queries), s.Metric); s.Key(x, y) <= reach {
				near++
			}
		}
	}
	return near / (queries * references)
}

// Key returns the metric's key for two rows.
func (s DensityKernel) Key(x, y []float64) float64 {
	if s.Metric == Manhattan {
		return simd.AbsoluteDistance(x, y)
	}
	return simd.SquaredDistance(x, y)
}
