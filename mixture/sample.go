package mixture

import (
	"context"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Sample draws independent rows from the mixture, on the CPU, and returns them with the component that each is from. A seed always gives the
// same rows, and a longer sample begins with them.
func (d *density) Sample(ctx context.Context, method string, rows int, seed uint64) (x *mat.Dense, components []int, err error) {
	x, err = estimator.Sample(ctx, method, rows, d.cols, seed, func() func(*rand.Rand, int, []float64) {
		components = hostmemory.Make[int](rows)
		cumulative := floats.CumSum(make([]float64, d.components()), d.weights)
		return func(random *rand.Rand, row int, x []float64) {
			components[row] = sort.SearchFloat64s(cumulative, (1-random.Float64())*cumulative[len(cumulative)-1])
			d.drawRow(x, components[row], random)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return x, components, nil
}

// drawRow undoes the whitening of standard normal numbers z: it solves U'(x - mean) = z by forward substitution.
func (p parameters) drawRow(x []float64, component int, random *rand.Rand) {
	u, n := p.choleskyOf(component), len(x)
	for i := range x {
		x[i] = (x[i] + random.NormFloat64()) / p.form.diagonal(u, i, n)
		if p.form.isMatrix() {
			simd.AddScaled(x[i+1:], -x[i], u[i*n+i+1:])
		}
	}
	floats.Add(x, p.means[component*n:][:n])
}
