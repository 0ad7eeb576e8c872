package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/memres"
)

// sparseRows has a full first column if it has several, some full rows and some empty ones.
func sparseRows[T matrix.Float](random *rand.Rand, n, cols int) *data.Matrix {
	values := make([]T, n*cols)
	for i := range values {
		if row := i / cols; i%cols == 0 && cols > 3 || row%40 == 1 || row%7 != 3 && random.IntN(8) == 0 {
			values[i] = T(random.NormFloat64())
		}
	}
	return matrix.Wrap[data.Matrix](matrix.OnHostCSR(matrix.HostOf(n, cols, cols, values).CSR()))
}

var sparseNames = []string{"moments", "combine", "project", "transform", "rescale", "norm 0", "norm 1", "norm 2", "space, formed false", "columns",
	"gram", "gram of folds", "gram in a basis", "squared", "logistic", "multinomial", "softmax with curvature", "softmax with totals"}

func sparseOperations(ctx context.Context, random *rand.Rand, n, cols, outputs int, weighted bool) map[string]operation {
	all := operations(ctx, random, n, cols, outputs, weighted)
	scaling := ops.Scaling{Origin: make([]float64, cols), Scale: kerneltest.Normals(random, cols), Offset: make([]float64, cols), Low: -2, High: math.Inf(1)}
	all["rescale"] = operation{true, func(m ops.Matrix) ([]float64, error) {
		t, err := m.Rescale(scaling)
		if err != nil {
			return nil, err
		}
		values, err := data.ToSlice[float64](ctx, matrix.Wrap[data.Matrix](t))
		return values, errors.Join(err, t.Close())
	}}
	o := ops.Objective{Kind: ops.Multinomial, Outputs: outputs + 2, Origin: scaling.Scale}
	for range n {
		o.Classes = append(o.Classes, int32(random.IntN(o.Outputs)))
	}
	point := kerneltest.Normals(random, o.Outputs*(cols+1))
	softmax := func(units []float64, curvatures int) operation {
		return operation{false, func(m ops.Matrix) ([]float64, error) {
			l, r := m.Softmax(o, units), ops.SoftmaxRequest{Point: point, Gradient: make([]float64, len(point)), Curvature: make([]float64, curvatures)}
			defer l.Close()
			value, _, err := l.At(r)
			return slices.Concat(r.Gradient, r.Curvature, []float64{value}), err
		}}
	}
	all["softmax with curvature"], all["softmax with totals"] = softmax(scaling.Offset, len(point)), softmax(nil, o.Outputs)
	all["columns"] = operation{true, func(m ops.Matrix) ([]float64, error) { return m.GatherColumns([]int{cols - 1, 0, cols / 2}) }}
	return all
}

func checkSparse(ctx context.Context, t require.TestingT, random *rand.Rand, n, cols, outputs int, names ...string) {
	x := sparseRows[float64](random, n, cols)
	if random.IntN(2) == 0 {
		x = sparseRows[float32](random, n, cols)
	}
	placed, all := x, sparseOperations(ctx, random, n, cols, outputs, random.IntN(2) == 0)
	if random.IntN(2) == 0 {
		var err error
		placed, err = data.ToDevice(ctx, x)
		require.NoError(t, err)
		defer placed.Close()
	}
	for _, name := range names {
		all[name].checkAgainstCPU(ctx, t, x, placed, fmt.Sprintf("%s of %d x %d with %d outputs", name, n, cols, outputs))
	}
}

func TestSmallSparseOperations(t *testing.T) {
	ctx, random := gputest.GPU(t), rand.New(rand.NewPCG(1, 5))
	checkSparse(ctx, t, random, 9, 1100, 3, sparseNames...)
	checkSparse(ctx, t, random, 600, 5, 16, sparseNames...)
	checkSparse(ctx, t, random, 45, 300, 1, "row products")
}

func TestSparseOperationsAgreeWithTheCPU(t *testing.T) {
	ctx, cases := gputest.GPU(t), 60
	heights, widths, most := []int{1, 2, 33, 130, 1100}, []int{1, 3, 31, 260, 700}, 15_000
	if gputest.Large(t) {
		cases, heights, widths, most = 200, append(heights, 20_011, 300_000), append(widths, 5000, 100_000), 2_000_000
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		cols, outputs := widths[random.IntN(len(widths))], []int{1, 1, 3, 4, 10, 17, 40}[random.IntN(7)]
		name := sparseNames[random.IntN(len(sparseNames))]
		if strings.HasPrefix(name, "gram") {
			cols = min(cols, 2500)
		}
		checkSparse(ctx, t, random, min(heights[random.IntN(len(heights))], most/(cols+outputs)), cols, outputs, name)
	})
}

func TestSparseOperationsStream(t *testing.T) {
	gputest.RequireThorough(t)
	const n, cols = 3000, 120
	random := rand.New(rand.NewPCG(1, 6))
	x := sparseRows[float64](random, n, cols)
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), matrix.Of(x).Shape().Bytes()*3/4))
	all := sparseOperations(ctx, random, n, cols, 2, true)
	for _, name := range sparseNames {
		all[name].checkAgainstCPU(ctx, t, x, x, name)
	}
}

func TestSparseOperationsNameABadValue(t *testing.T) {
	const n, cols = 37, 6
	random, ctx := rand.New(rand.NewPCG(1, 7)), gputest.GPU(t)
	x := sparseRows[float64](random, n, cols)
	c := matrix.Of(x).OnHostCSR()
	c.Float64s[c.Stored-1] = math.NaN()
	all := sparseOperations(ctx, random, n, cols, 4, true)
	for _, name := range slices.DeleteFunc(slices.Clone(sparseNames), func(name string) bool { return name == "columns" || strings.HasPrefix(name, "space") }) {
		_, err := all[name].onGPU(ctx, x)
		var found *data.ValueError
		require.ErrorAs(t, err, &found, name)
		require.Equal(t, [2]int{n - 1, int(c.Indices[c.Stored-1])}, [2]int{found.Row, found.Col}, name)
	}
}
