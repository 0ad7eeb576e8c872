package mixture

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Sample draws independent rows from the mixture, on the CPU, and returns them with the component that each is from. A seed always gives the
// same rows, and a longer sample begins with them.
func (d *density) Sample(ctx context.Context, method string, rows int, seed uint64) (x *mat.Dense, components []int, err error) {
	err = hostmemory.Catch(func() (err error) {
		switch {
		case d.cols == 0:
			return data.ErrNotFitted
		case ctx == nil:
			return valid.ErrNilContext
		}
		if err = valid.Within("rows", rows, 1, math.MaxInt32); err == nil {
			err = valid.HostResult(matrix.Shape{Rows: rows, Cols: d.cols})
		}
		if err == nil {
			x, components = mat.NewDense(rows, d.cols, hostmemory.Make[float64](rows*d.cols)), hostmemory.Make[int](rows)
			err = d.draw(ctx, x, components, seed)
		}
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", method, err)
	}
	return x, components, nil
}

func (p parameters) draw(ctx context.Context, x *mat.Dense, components []int, seed uint64) error {
	const blockRows = 256
	cumulative := floats.CumSum(make([]float64, p.components()), p.weights)
	return parallel.Blocks(ctx, parallel.Workers(), len(components), blockRows, func(_, start, end int) {
		random := rand.New(rand.NewPCG(seed, rng.SplitMix64(seed, uint64(start))))
		for i := start; i < end; i++ {
			components[i] = sort.SearchFloat64s(cumulative, (1-random.Float64())*cumulative[len(cumulative)-1])
			p.drawRow(x.RawRowView(i), components[i], random)
		}
	})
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
