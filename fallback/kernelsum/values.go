package kernelsum

import (
	"context"
	"math"
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Values writes the kernel's value for query i and reference j to out[i][j]. A polynomial's may be infinite.
func (p *Packed) Values(ctx context.Context, workers int, out [][]float64, rows *matrix.Storage, list []int32) error {
	const length = 64 * tile // of a task's references
	x := listOf(rows, list)
	step, ranges := p.blockRows(x.count, workers), parallel.CeilDiv(p.count, length)
	return inTasks(ctx, workers, parallel.CeilDiv(x.count, step)*ranges, func(s *scratch, task int) {
		start, end := task/ranges*step, min((task%ranges+1)*length, p.count)
		p.load(s, x, start, min(start+step, x.count))
		for first, span := task%ranges*length, p.span(s); first < end; first += span {
			last := min(first+span, end)
			values := p.values(s, first, last)
			for i := range values.Rows {
				copy(out[start+i][first:last], values.Row(i))
			}
		}
	})
}

// values is keys, with the kernel applied to each. Its twin is in kernels/kernelsum/tile.cuh.
func (p *Packed) values(s *scratch, first, end int) simd.Block[float64] {
	block := p.keys(s, first, end)
	switch k, values := p.plan.Kernel, block.Values[:block.Rows*block.Cols]; k.Kind {
	case ops.RBFKernel:
		simd.Decay(values, 0, k.Gamma)
	case ops.PolynomialKernel:
		polynomial(values, k)
	case ops.SigmoidKernel:
		s.spare = hostmemory.Resize(s.spare, len(values))
		sigmoid(values, s.spare, k)
	case ops.LinearKernel:
	}
	return block
}

// polynomial raises to the power by squaring, from the degree's highest bit down.
func polynomial(values []float64, k ops.Kernel) {
	highest := 1 << (bits.Len(uint(k.Degree)) - 1)
	for i, product := range values {
		base := math.FMA(k.Gamma, product, k.Coef0)
		power := base
		for bit := highest >> 1; bit > 0; bit >>= 1 {
			if power *= power; k.Degree&bit != 0 {
				power *= base
			}
		}
		values[i] = power
	}
}

// sigmoid finds tanh z from exp(-2 |z|), or from its Taylor series where that would cancel.
func sigmoid(values, decayed []float64, k ops.Kernel) {
	for i, product := range values {
		values[i] = math.FMA(k.Gamma, product, k.Coef0)
		decayed[i] = math.Abs(values[i])
	}
	simd.Decay(decayed, 0, 2)
	for i, z := range values {
		if square := z * z; math.Abs(z) < 0x1p-7 {
			values[i] = z * math.FMA(square, math.FMA(square, math.FMA(square, -17./315, 2./15), -1./3), 1)
		} else {
			values[i] = math.Copysign((1-decayed[i])/(1+decayed[i]), z)
		}
	}
}
