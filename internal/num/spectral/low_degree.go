package spectral

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// lowDegreeVertex has a degree far below the mean, as an outlier has under an RBF kernel. The solver's errors are small in the norm
// that the degrees weigh, so at such a vertex they can be far larger than the true values. But those follow from the neighbours'
// values, by the eigenvalue equation x = P x / θ.
type lowDegreeVertex struct {
	vertex int
	// leastValue is the least |θ| for which that formula is a hundred times as exact as the solver.
	leastValue float64
}

func lowDegreeVertices(degrees []float64) (lowDegree []lowDegreeVertex) {
	limit := 1e-4 * simd.Sum(degrees) / float64(len(degrees))
	for v, degree := range degrees {
		if degree < limit {
			lowDegree = hostmemory.Append(lowDegree, lowDegreeVertex{v, math.Sqrt(degree / limit)})
		}
	}
	return lowDegree
}

// uncertainValue is an element of an eigenvector that is within the solver's error of zero.
type uncertainValue struct {
	place                int
	solved, bound, theta float64
}

// refineLowDegree recomputes the uncertain values from zero, by Jacobi iteration, since their neighbours may be uncertain too. Where
// the result is outside the solver's error bound, or does not converge, the solver's value stands. block is where the vectors are.
func (p *problem) refineLowDegree(d *davidson, block int, e Eigenmap) error {
	const maxSweeps = 64
	uncertain := p.uncertainValues(d, e.Vectors)
	for _, u := range uncertain {
		e.Vectors[u.place] = 0
	}
	image, typical, tolerance := d.take(), 1/math.Sqrt(simd.Sum(p.Degrees)), max(p.Tolerance, roundingResidual)
	for sweep, moving := 1, len(uncertain) > 0; moving && sweep <= maxSweeps; sweep++ {
		if err := cmp.Or(d.blocks.Write(block, e.Vectors), d.step(image, block)); err != nil {
			return err
		}
		stepped, err := d.blocks.Read(image)
		if err != nil {
			return err
		}
		moving = false
		uncertain = slices.DeleteFunc(uncertain, func(u uncertainValue) (givenUp bool) {
			value := stepped[u.place] / u.theta
			moved := math.Abs(value-e.Vectors[u.place]) > tolerance*max(typical, math.Abs(value))
			if givenUp = math.Abs(value) > u.bound || moved && sweep == maxSweeps; givenUp {
				value = u.solved
			}
			e.Vectors[u.place], moving = value, moving || moved
			return givenUp
		})
	}
	return nil
}

func (p *problem) uncertainValues(d *davidson, vectors []float64) (uncertain []uncertainValue) {
	const margin = 100 // over the error at a lone vertex of low degree, which is its residual over θ
	for j, theta := range d.values[:min(len(d.values), p.Request.Count-p.groups)] {
		uncertainty := min(margin*max(d.norms[j], roundingResidual)/math.Abs(theta), max(10*p.Tolerance, margin*roundingResidual))
		for _, f := range p.lowDegree {
			place, bound := f.vertex*p.Width+p.groups+j, uncertainty/math.Sqrt(p.Degrees[f.vertex])
			if math.Abs(vectors[place]) <= bound && math.Abs(theta) > f.leastValue {
				uncertain = hostmemory.Append(uncertain, uncertainValue{place, vectors[place], bound, theta})
			}
		}
	}
	return uncertain
}
