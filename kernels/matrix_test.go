package kernels_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func normals(random *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// operation is one method of ops.Matrix with its arguments, and its results as a list.
type operation struct {
	exact bool
	run   func(ops.Matrix) ([]float64, error)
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
	origin, y := normals(random, cols), matrix.HostOf(n, outputs, outputs, normals(random, n*outputs))
	affine := ops.Affine{Origin: origin, Coef: normals(random, outputs*cols), Bias: normals(random, outputs)}
	scaling := ops.Scaling{Origin: origin, Scale: normals(random, cols), Offset: normals(random, cols), Low: -2, High: math.Inf(1)}
	elements := func(t *matrix.Storage, err error) ([]float64, error) {
		if err != nil {
			return nil, err
		}
		values, err := data.ToSlice[float64](ctx, matrix.Wrap[data.Matrix](t))
		return values, errors.Join(err, t.Close())
	}
	gram := func(r ops.GramRequest) operation {
		return operation{false, func(m ops.Matrix) (all []float64, err error) {
			grams, err := m.Gram(r)
			for _, g := range grams {
				all = slices.Concat(all, g.Sums, g.Products)
			}
			return all, err
		}}
	}
	loss := func(kind ops.LossKind, outputs, classes int) operation {
		o := ops.Objective{Kind: kind, Outputs: outputs, Origin: origin, Weights: weights}
		if kind == ops.Squared {
			o.Targets, o.TargetOrigin = y, affine.Bias
		}
		for i := 0; classes > 0 && i < n; i++ {
			o.Classes = append(o.Classes, int32(random.IntN(classes)))
		}
		coef, bias := normals(random, outputs*cols), normals(random, outputs)
		return operation{false, func(m ops.Matrix) ([]float64, error) {
			l := m.Loss(o)
			defer l.Close()
			first, _ := l.At(make([]float64, len(coef)), bias)
			slope, err := l.At(coef, bias)
			return slices.Concat(slope.Coef, slope.Bias, []float64{slope.Value, first.Value}), err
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
		"rescale":   {true, func(m ops.Matrix) ([]float64, error) { return elements(m.Rescale(scaling)) }},
	}
	for _, norm := range []ops.Norm{ops.L2, ops.L1, ops.MaxNorm} {
		all[fmt.Sprint("norm ", norm)] = operation{true, func(m ops.Matrix) ([]float64, error) { return elements(m.Normalize(norm)) }}
	}
	if n <= 300 {
		all["row products"] = operation{false, func(m ops.Matrix) ([]float64, error) { return m.RowProducts(origin) }}
	}
	return all
}

func (o operation) on(ctx context.Context, x *data.Matrix) (result []float64, err error) {
	_, err = backend.RunMatrix(ctx, "test", x, dispatch.Work{}, func(m ops.Matrix) (err error) {
		result, err = o.run(m)
		return err
	})
	return result, err
}

// agrees holds the GPU's result for input, which has the values of x, to the CPU's.
func (o operation) agrees(cpu, gpu context.Context, x, input *data.Matrix) error {
	want, cpuErr := o.on(cpu, x)
	got, err := o.on(gpu, input)
	if err = errors.Join(cpuErr, err); err != nil {
		return err
	}
	if o.exact {
		return reference.Rule{Compare: "exact"}.Check(got, want)
	}
	return reference.Rule{Compare: "close", Atol: 1e-12 * max(1, slices.Max(want), -slices.Min(want))}.Check(got, want)
}

func randomMatrix(t interface{ Fatal(...any) }, random *rand.Rand, n, cols int, single bool) *data.Matrix {
	return reference.InPrecision(t, slices.Collect(slices.Chunk(normals(random, n*cols), cols)), single)
}

func TestMatrixOperationsAgreeWithTheCPU(t *testing.T) {
	cpu, gpu, cases := gputest.CPU(t), gputest.GPU(t), 150
	heights, widths, most := []int{1, 2, 5, 33, 130, 1100}, []int{1, 3, 4, 16, 31, 36, 65, 100, 260}, 15_000
	if gputest.IsReal(t) {
		cases, heights, widths, most = 500, append(heights, 299, 20_011, 300_000), append(widths, 256, 768, 1537, 2052), 2_000_000
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		cols, outputs := widths[random.IntN(len(widths))], []int{1, 1, 3, 4, 10, 17, 40}[random.IntN(7)]
		n := min(heights[random.IntN(len(heights))], most/(cols+outputs)/(1+cols/200))
		x := randomMatrix(t, random, n, cols, random.IntN(2) == 0)
		input, all := x, operations(gpu, random, n, cols, outputs, random.IntN(2) == 0)
		if random.IntN(2) == 0 {
			var err error
			if input, err = data.ToDevice(gpu, x); err != nil {
				t.Fatal(err)
			}
			defer input.Close()
		}
		name := slices.Sorted(maps.Keys(all))[random.IntN(len(all))]
		if err := all[name].agrees(cpu, gpu, x, input); err != nil {
			t.Fatalf("%s of %d x %d with %d outputs: %v", name, n, cols, outputs, err)
		}
	})
}

func TestMatrixOperationsStream(t *testing.T) {
	const n, cols = 3000, 24
	random := rand.New(rand.NewPCG(1, 2))
	x, gpu := randomMatrix(t, random, n, cols, false), memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 8*n*cols/2))
	for name, o := range operations(gpu, random, n, cols, 2, true) {
		if err := o.agrees(gputest.CPU(t), gpu, x, x); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMatrixOperationsNameABadValue(t *testing.T) {
	const n, cols = 37, 6
	random, gpu := rand.New(rand.NewPCG(1, 3)), gputest.GPU(t)
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		values := normals(random, n*cols)
		values[n*cols-2] = bad
		x, err := data.ToDevice(gpu, reference.InPrecision(t, slices.Collect(slices.Chunk(values, cols)), math.IsNaN(bad)))
		if err != nil {
			t.Fatal(err)
		}
		for name, o := range operations(gpu, random, n, cols, 4, true) {
			_, err := o.on(gpu, x)
			if found, ok := errors.AsType[*data.ValueError](err); !ok || found.Row != n-1 || found.Col != cols-2 {
				t.Errorf("%s with %v: got %v", name, bad, err)
			}
		}
		if err := x.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
