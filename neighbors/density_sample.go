package neighbors

import (
	"context"
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// sample draws independent rows from the density, on the CPU. A seed always gives the same rows, and a longer sample begins with them.
//
//gen:export Sample
func (m *KernelDensityModel) sample(ctx context.Context, method string, rows int, seed uint64) (*mat.Dense, error) {
	return estimator.Sample(ctx, method, rows, m.cols, seed, func() func(*rand.Rand, int, []float64) {
		training, cumulative := m.rows.OnHost(), floats.CumSum(hostmemory.Make[float64](len(m.weights)), m.weights)
		return func(random *rand.Rand, _ int, x []float64) {
			centre := random.IntN(training.Rows)
			if m.weights != nil {
				centre = sort.SearchFloat64s(cumulative, random.Float64()*cumulative[len(cumulative)-1])
			}
			drawDirection(random, x, m.settings.Metric)
			radius := m.bandwidth * m.settings.Kernel.drawRadius(random, len(x))
			for col := range x {
				x[col] = math.FMA(radius, x[col], training.At(centre, col))
			}
		}
	})
}

// drawDirection draws a point evenly from the metric's unit sphere, by scaling normal or Laplace coordinates.
func drawDirection(random *rand.Rand, x []float64, metric data.Metric) {
	length := 0.0
	for length == 0 {
		for col := range x {
			if x[col] = random.NormFloat64(); metric == data.Manhattan {
				x[col] = math.Copysign(random.ExpFloat64(), x[col])
				length += math.Abs(x[col])
			} else {
				length += x[col] * x[col]
			}
		}
	}
	if metric != data.Manhattan {
		length = math.Sqrt(length)
	}
	floats.Scale(1/length, x)
}
