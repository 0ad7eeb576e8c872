package ops

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// KernelPlan says how a [Kernel]'s values are computed, to the same bits on every back end. Each pair of rows has one chain of
// fused multiply-adds in the order of the columns (simd.ChainPanels), so the values are symmetric, and RBFKernel of equal rows is 1.
//
// RBFKernel expands |x - y|² as |x|² + |y|² - 2 x·y, which is a matrix product. The error of its exponent is then a few rounding
// units of Gamma (|x|² + |y|²). Since |x|² is at most 2 |x - y|² + 2 |y|², that is small for every query x if Gamma |y|² is moderate
// for every reference y. If it is not, the plan moves the origin, and failing that sums squared differences.
type KernelPlan struct {
	Kernel
	Origin    []float64 // is subtracted from every row; nil is zero
	Direct    bool      // sums squared differences, and not products
	Manhattan bool      // with Direct, sums absolute differences
}

// Term returns what a pair of rows adds to its chain for each column.
func (p *KernelPlan) Term() simd.Term {
	switch {
	case !p.Direct:
		return simd.ProductTerm
	case p.Manhattan:
		return simd.AbsoluteTerm
	default:
		return simd.SquaredTerm
	}
}

// Expands reports whether squared distances come from products and the rows' squared lengths.
func (p *KernelPlan) Expands() bool { return p.Kind == RBFKernel && !p.Direct }

// PlanKernel checks the values of host rows, dense or sparse. Its plan holds for any of them as references, and for any queries.
func PlanKernel(ctx context.Context, k Kernel, references *matrix.Storage) (KernelPlan, error) {
	const (
		directCols = 4       // up to which differences cost no more than products
		nearOrigin = 1 << 8  // the Gamma |y|² that is not worth reducing, so that most rows get the same bits dense or sparse
		expandable = 1 << 14 // the Gamma |y|² at which a value has lost about 5 of its 16 digits
	)
	plan, shape := KernelPlan{Kernel: k}, references.Shape()
	if k.Kind != RBFKernel || shape.Cols <= directCols {
		plan.Direct = k.Kind == RBFKernel
		return plan, valid.CheckOnHost("X", references)
	}
	farthest, err := farthestFrom(ctx, references, make([]float64, shape.Cols))
	if err == nil && !(farthest < valid.MaxMagnitude) {
		err = valid.CheckOnHost("X", references)
	}
	if err == nil && k.Gamma*farthest > nearOrigin && !shape.Sparse {
		plan.Origin = sampleMean(references.OnHost())
		farthest, err = farthestFrom(ctx, references, plan.Origin)
	}
	if k.Gamma*farthest > expandable {
		plan.Origin, plan.Direct = nil, true
	}
	return plan, err
}

// SquaredDistances returns a function that gives the squared distance of a host row from origin, which is zero for sparse rows.
func SquaredDistances(rows *matrix.Storage, origin []float64) (squared func(row int) float64) {
	if rows.Shape().Sparse {
		c := rows.OnHostCSR()
		squared = func(row int) (sum float64) {
			for p := c.Offsets[row]; p < c.Offsets[row+1]; p++ {
				sum += float64(c.Value(p) * c.Value(p))
			}
			return sum
		}
	} else if h := rows.OnHost(); h.Float32 {
		squared = func(row int) float64 { return simd.SquaredDistance(h.Float32s[row*h.Stride:][:h.Cols], origin) }
	} else {
		squared = func(row int) float64 { return simd.SquaredDistance(h.Float64s[row*h.Stride:][:h.Cols], origin) }
	}
	return squared
}

// farthestFrom returns the greatest of the SquaredDistances. It keeps NaN.
func farthestFrom(ctx context.Context, rows *matrix.Storage, origin []float64) (float64, error) {
	shape, squared := rows.Shape(), SquaredDistances(rows, origin)
	greatest := make([]float64, parallel.Workers())
	err := parallel.Blocks(ctx, len(greatest), shape.Rows, 1+(1<<17)/shape.Cols, func(worker, start, end int) {
		own := greatest[worker]
		for row := start; row < end; row++ {
			own = max(own, squared(row))
		}
		greatest[worker] = own
	})
	return slices.Max(greatest), err
}

// sampleMean returns the mean of some evenly spaced rows.
func sampleMean(h matrix.Host) []float64 {
	count := min(h.Rows, 255)
	mean, values := make([]float64, h.Cols), make([]float64, h.Cols)
	for i := range count {
		Prepare(values, &h, i*h.Rows/count, Euclidean)
		floats.Add(mean, values)
	}
	floats.Scale(1/float64(count), mean)
	return mean
}

// KernelStaysSparse reports whether the CPU finds products with references of this shape through an inverted index, and not as dense rows.
// The bits are the same.
func KernelStaysSparse(references matrix.Shape) bool {
	return references.Sparse && references.Stored/references.Cols < references.Rows/4+1
}
