package mixture

import (
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// forPasses returns the mixture in the form that scores rows. spare is nil, or the Factors of an earlier result of this shape, to overwrite.
func (p parameters) forPasses(spare []float64) *ops.Gaussians {
	const taskValues = 1 << 15
	components, cols := p.components(), p.features()
	g := unitGaussians(p.means, components)
	switch {
	case p.form == Tied && p.whiten(g):
	case p.form.isMatrix():
		if g.Scales, g.Factors = nil, spare; spare == nil {
			g.Factors = hugepage.Make[float64](components * simd.TriangleSize(g.Width))
		}
	}
	_ = parallel.Blocks(context.Background(), parallel.Workers(), components, 1+taskValues/p.form.blockSize(cols), func(_, start, end int) {
		for k := start; k < end; k++ {
			u := p.choleskyOf(k)
			g.Bias[k] = math.Log(p.weights[k]) - float64(float64(cols)/2*math.Log(2*math.Pi))
			for col := range cols {
				diagonal := p.form.diagonal(u, col, cols)
				if g.Bias[k] += math.Log(diagonal); !p.form.isMatrix() {
					g.Scales[k*g.Width+col] = diagonal
				}
			}
			if g.Factors != nil {
				packTransposed(g.Factor(k), u, cols)
			}
		}
	})
	return g
}

// diagonal returns the entry of one covariance, or of its factor, for a column.
func (t CovarianceType) diagonal(block []float64, col, cols int) float64 {
	switch t {
	case Diag:
		return block[col]
	case Spherical:
		return block[0]
	default:
		return block[col*cols+col]
	}
}

// unitGaussians returns components of equal weight and unit variance, of which the likeliest is the nearest.
func unitGaussians(means []float64, components int) *ops.Gaussians {
	cols := len(means) / components
	width := parallel.RoundUp(cols, simd.TriangleStrip)
	g := &ops.Gaussians{
		Width: width, Bias: make([]float64, components), Means: hostmemory.Make[float64](components * width), Scales: hostmemory.Repeat([]float64{1}, components*width),
	}
	for k := range components {
		copy(g.Means[k*width:], means[k*cols:][:cols])
	}
	return g
}

func packTransposed(to simd.Triangle, upper []float64, n int) {
	for i := range n {
		for j := i; j < n; j++ {
			to.Set(j, i, upper[i*n+j])
		}
	}
}

// whiten moves the shared factor of tied components to the rows, which are then multiplied by it once. A row's difference from
// a mean is then taken after the product, so whiten declines if the means are so far apart that this would cancel many digits.
func (p parameters) whiten(g *ops.Gaussians) bool {
	const farthest = 0x1p16 // in standard deviations
	origin, factor, means := g.Means[:g.Width], make(simd.Triangle, simd.TriangleSize(g.Width)), hostmemory.Make[float64](len(g.Means))
	packTransposed(factor, p.cholesky, p.features())
	for at := 0; at < len(means); at += g.Width {
		simd.Whiten(means[at:], g.Means[at:][:g.Width], origin, factor)
	}
	for _, v := range means {
		if !(math.Abs(v) <= farthest) {
			return false
		}
	}
	g.Origin, g.Whitening, g.Means = origin, factor, means
	return true
}
