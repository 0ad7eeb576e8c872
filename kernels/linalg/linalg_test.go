package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	cpulinalg "github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/linalg"
	"github.com/gpuaccel/gpuaccel/memres"
)

// operation is one method of ops.Matrix with its arguments, and its results as a list.
type operation struct {
	exact bool
	run   func(ops.Matrix) ([]float64, error)
}

func gram(r ops.GramRequest) operation {
	return operation{false, func(m ops.Matrix) (all []float64, err error) {
		grams, err := m.Gram(r)
		for _, g := range grams {
			all = slices.Concat(all, g.Sums, g.Products)
		}
		return all, err
	}}
}

func operations(ctx context.Context, random *rand.Rand, n, cols, outputs int, weighted bool) map[string]operation {
	var weights *ops.Weights
	if weighted {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(random.IntN(4)+max(0, 1-i)) * 0.3
		}
		weights, _ = ops.NewWeights(values, n)
	}
	origin, y := kerneltest.Normals(random, cols), matrix.HostOf(n, outputs, outputs, kerneltest.Normals(random, n*outputs))
	affine := ops.Affine{Origin: origin, Coef: kerneltest.Normals(random, outputs*cols), Bias: kerneltest.Normals(random, outputs)}
	scaling := ops.Scaling{Origin: origin, Scale: kerneltest.Normals(random, cols), Offset: kerneltest.Normals(random, cols), Low: -2, High: math.Inf(1)}
	elements := func(t *matrix.Storage, err error) ([]float64, error) {
		if err != nil {
			return nil, err
		}
		values, err := data.ToSlice[float64](ctx, matrix.Wrap[data.Matrix](t))
		return values, errors.Join(err, t.Close())
	}
	loss := func(kind ops.LossKind, outputs, classes int) operation {
		o := ops.Objective{Kind: kind, Outputs: outputs, Origin: origin, Weights: weights}
		if kind == ops.Squared {
			o.Targets, o.TargetOrigin = y, affine.Bias
		}
		for i := 0; classes > 0 && i < n; i++ {
			o.Classes = append(o.Classes, int32(random.IntN(classes)))
		}
		coef, bias := kerneltest.Normals(random, outputs*cols), kerneltest.Normals(random, outputs)
		return operation{false, func(m ops.Matrix) ([]float64, error) {
			l := m.Loss(o)
			defer l.Close()
			first, _ := l.At(make([]float64, len(coef)), bias)
			second, err := l.At(coef, bias)
			return slices.Concat(second.Coef, second.Bias, []float64{second.Value, first.Value}), err
		}}
	}
	all := map[string]operation{
		"gram": gram(ops.GramRequest{Weights: weights}),
		"gram of folds": gram(ops.GramRequest{
			Origin: origin, Weights: weights, Targets: y, TargetOrigin: affine.Bias, FoldEnds: slices.Compact([]int{1, n/2 + 1, n}),
		}),
		"gram in a basis": gram(ops.GramRequest{Origin: origin, Weights: weights, Targets: y, Basis: affine.Coef}),
		"squared":         loss(ops.Squared, outputs, 0),
		"logistic":        loss(ops.Logistic, 1, 2),
		"multinomial":     loss(ops.Multinomial, outputs+2, outputs+2),
		"moments": {false, func(m ops.Matrix) ([]float64, error) {
			found, err := m.Moments(origin, weights)
			return slices.Concat(found.Sums, found.Squares, found.Min, found.Max), err
		}},
		"combine":   {false, func(m ops.Matrix) ([]float64, error) { return m.Combine(origin, y.Float64s) }},
		"project":   {true, func(m ops.Matrix) ([]float64, error) { return m.Project(affine) }},
		"transform": {true, func(m ops.Matrix) ([]float64, error) { return elements(m.Transform(affine)) }},
		"norms":     {true, func(m ops.Matrix) ([]float64, error) { return m.SquaredNorms(affine) }},
		"distances": {true, func(m ops.Matrix) ([]float64, error) { return m.SquaredNorms(ops.Affine{Origin: origin}) }},
		"rescale":   {true, func(m ops.Matrix) ([]float64, error) { return elements(m.Rescale(scaling)) }},
	}
	for _, norm := range []ops.Norm{ops.L2, ops.L1, ops.MaxNorm} {
		all[fmt.Sprint("norm ", norm)] = operation{true, func(m ops.Matrix) ([]float64, error) { return elements(m.Normalize(norm)) }}
	}
	maps.Copy(all, krylovOperations(random, origin, weights, outputs))
	if n <= 300 {
		all["row products"] = operation{false, func(m ops.Matrix) ([]float64, error) { return m.RowProducts(origin) }}
	}
	return all
}

func (o operation) onGPU(ctx context.Context, x *data.Matrix) (result []float64, err error) {
	run := linalg.Run
	if x.IsSparse() {
		run = linalg.RunSparse
	}
	err = kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return run(s, matrix.Of(x), func(m ops.Matrix) (err error) {
			result, err = o.run(m)
			return err
		})
	})
	return result, err
}

// checkAgainstCPU holds the GPU's result for placed, which has the values of x, to the CPU's for x.
func (o operation) checkAgainstCPU(ctx context.Context, t require.TestingT, x, placed *data.Matrix, name string) {
	open := cpulinalg.Open
	if x.IsSparse() {
		open = cpulinalg.OpenSparse
	}
	cpu, err := open(ctx, matrix.Of(x))
	require.NoError(t, err, name)
	want, err := o.run(cpu)
	require.NoError(t, err, name)
	require.NotEmpty(t, want, name)
	got, err := o.onGPU(ctx, placed)
	require.NoError(t, err, name)
	var tolerance approx.Tolerance
	if !o.exact {
		tolerance.Abs = 1e-12 * max(1, slices.Max(want), -slices.Min(want))
	}
	approx.Slices(t, want, got, tolerance, name)
}

func randomMatrix(t interface{ Fatal(...any) }, random *rand.Rand, n, cols int, isFloat32 bool) *data.Matrix {
	return reference.InPrecision(t, slices.Collect(slices.Chunk(kerneltest.Normals(random, n*cols), cols)), isFloat32)
}

func TestMatrixOperationsAgreeWithTheCPU(t *testing.T) {
	ctx, cases := gputest.GPU(t), 150
	heights, widths, most := []int{1, 2, 5, 33, 130, 1100}, []int{1, 3, 4, 16, 31, 36, 65, 100, 260}, 15_000
	if gputest.Large(t) {
		cases, heights, widths, most = 500, append(heights, 299, 20_011, 300_000), append(widths, 256, 768, 1537, 2052), 2_000_000
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		cols, outputs := widths[random.IntN(len(widths))], []int{1, 1, 3, 4, 10, 17, 40}[random.IntN(7)]
		n := min(heights[random.IntN(len(heights))], most/(cols+outputs)/(1+cols/200))
		x := randomMatrix(t, random, n, cols, random.IntN(2) == 0)
		placed, all := x, operations(ctx, random, n, cols, outputs, random.IntN(2) == 0)
		if random.IntN(2) == 0 {
			var err error
			placed, err = data.ToDevice(ctx, x)
			require.NoError(t, err)
			defer placed.Close()
		}
		name := slices.Sorted(maps.Keys(all))[random.IntN(len(all))]
		all[name].checkAgainstCPU(ctx, t, x, placed, fmt.Sprintf("%s of %d x %d with %d outputs", name, n, cols, outputs))
	})
}

func TestMatrixOperationsStream(t *testing.T) {
	const n, cols = 3000, 24
	random := rand.New(rand.NewPCG(1, 2))
	x, ctx := randomMatrix(t, random, n, cols, false), memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 8*n*cols/2))
	for name, o := range operations(ctx, random, n, cols, 2, true) {
		o.checkAgainstCPU(ctx, t, x, x, name)
	}
}

func TestMatrixOperationsNameABadValue(t *testing.T) {
	const n, cols = 37, 6
	random, ctx := rand.New(rand.NewPCG(1, 3)), gputest.GPU(t)
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		values := kerneltest.Normals(random, n*cols)
		values[n*cols-2] = bad
		x, err := data.ToDevice(ctx, reference.InPrecision(t, slices.Collect(slices.Chunk(values, cols)), math.IsNaN(bad)))
		require.NoError(t, err)
		for name, o := range operations(ctx, random, n, cols, 4, true) {
			if strings.HasPrefix(name, "space") { // it is given only finite rows
				continue
			}
			_, err := o.onGPU(ctx, x)
			var found *data.ValueError
			require.ErrorAs(t, err, &found, "%s with %v", name, bad)
			assert.Equal(t, [2]int{n - 1, cols - 2}, [2]int{found.Row, found.Col}, "%s with %v", name, bad)
		}
		require.NoError(t, x.Close())
	}
}
