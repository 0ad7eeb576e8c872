package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/memres"
)

// checkSoftmax holds each precision to the CPU's result, on columns of very different units, one of them constant.
func checkSoftmax(ctx context.Context, t *testing.T, n, cols, classes int, weighted bool) {
	random, name := rand.New(rand.NewPCG(1, uint64(n))), fmt.Sprintf("%d x %d of %d classes", n, cols, classes)
	o, units := ops.Objective{Kind: ops.Multinomial, Outputs: classes, Origin: make([]float64, cols)}, make([]float64, cols)
	for col := range units {
		units[col] = math.Pow(10, float64(col%7*3-9))
		o.Origin[col] = 64 * units[col]
	}
	if cols > 3 {
		units[3], o.Origin[3] = 0, 2
	}
	values, weights, point := kerneltest.Normals(random, n*cols), make([]float64, n), kerneltest.Normals(random, classes*(cols+1))
	for i, v := range values {
		values[i] = o.Origin[i%cols] + v*units[i%cols]
	}
	for row := range weights {
		weights[row], o.Classes = float64(random.IntN(4)+max(0, 1-row))*0.3, append(o.Classes, int32(random.IntN(classes)))
	}
	if weighted {
		o.Weights, _ = ops.NewWeights(weights, n)
	}
	perUnit := func(values []float64, factor float64) {
		for i := range values {
			if col := i % (cols + 1); col < cols && units[col] > 0 {
				values[i] *= factor / units[col]
			}
		}
	}
	perUnit(point, 2/math.Sqrt(float64(cols)))

	requests := []struct {
		ops.Precision
		parts int
		// Errors in the rows add up as a random walk. Those in the coefficients are the same for every row.
		perRow, relative float64
	}{{ops.Half, 2, 3e-3, 3e-3}, {ops.SplitHalf, 1, 2e-3, 1e-4}, {ops.Double, 2, 1e-12, 1e-13}}
	all := operation{run: func(m ops.Matrix) (results []float64, err error) {
		l := m.Softmax(o, units)
		defer l.Close()
		for _, r := range requests {
			out := make([]float64, r.parts*len(point))
			request := ops.SoftmaxRequest{Point: point, Gradient: out[:len(point)], Precision: r.Precision}
			if r.parts == 2 {
				request.Curvature = out[len(point):]
			}
			value, _, err := l.At(request)
			if err != nil {
				return nil, err
			}
			perUnit(out, 1)
			results = append(append(results, out...), value/10)
		}
		return results, nil
	}}
	x := reference.InPrecision(t, slices.Collect(slices.Chunk(values, cols)), weighted)
	cpu, err := cpulinalg.Open(ctx, matrix.Of(x))
	require.NoError(t, err)
	want, err := all.run(cpu)
	require.NoError(t, err)
	got, err := all.onGPU(ctx, x)
	require.NoError(t, err, name)
	for _, r := range requests {
		size := r.parts*len(point) + 1
		require.Positive(t, floats.Min([]float64{want[size-1], floats.Norm(want[:size-1], 2)}))
		tolerance := approx.Tolerance{Abs: r.perRow * math.Sqrt(float64(n)/float64(classes)+4), Rel: r.relative}
		approx.Slices(t, want[:size], got[:size], tolerance, "%s, precision %d", name, r.Precision)
		want, got = want[size:], got[size:]
	}
}

func TestSoftmaxSmallShapesAgreeWithTheCPU(t *testing.T) {
	kerneltest.EachVariant(t, func(t *testing.T) {
		for i, shape := range [][3]int{{1, 1, 3}, {70, 5, 3}, {130, 36, 65}, {600, 200, 10}, {65, 65, 300}} {
			checkSoftmax(gputest.GPU(t), t, shape[0], shape[1], shape[2], i%2 == 1)
		}
	})
}

func TestSoftmaxOfManyBlocksAgreesWithTheCPU(t *testing.T) {
	const n, cols = 3000, 64
	kerneltest.EachVariant(t, func(t *testing.T) {
		ctx := gputest.GPU(t)
		checkSoftmax(memres.WithResource(ctx, memres.Limit(memres.Default(), 8*n*cols*3/4)), t, n, cols, 5, false)
		if gputest.Large(t) {
			checkSoftmax(ctx, t, 60_001, 70, 1100, true)
		}
	})
}
