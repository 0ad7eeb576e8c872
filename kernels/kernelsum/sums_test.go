package kernelsum_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	cpukernelsum "github.com/gpuaccel/gpuaccel/fallback/kernelsum"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/kernelsum"
	"github.com/gpuaccel/gpuaccel/memres"
)

var (
	rbf     = ops.Kernel{Kind: ops.RBFKernel, Gamma: 0.1}
	kernels = []ops.Kernel{
		rbf, {Kind: ops.LinearKernel}, {Kind: ops.PolynomialKernel, Gamma: 0.3, Coef0: 1, Degree: 5},
		{Kind: ops.PolynomialKernel, Gamma: 0.3, Degree: 1}, {Kind: ops.SigmoidKernel, Gamma: 0.05, Coef0: 0.001},
	}
)

// rowsOf draws normal rows, and lets change alter each.
func rowsOf(seed uint64, rows, cols int, change func(i int, row []float64)) matrix.Host {
	values := kerneltest.Normals(rand.New(rand.NewPCG(seed, 0)), rows*cols)
	for i := 0; i < rows && change != nil; i++ {
		change(i, values[i*cols:][:cols])
	}
	return matrix.HostOf(rows, cols, cols, values)
}

func mostlyZeros(_ int, row []float64) {
	for col, v := range row {
		if v < 1 {
			row[col] = 0
		}
	}
}

func farGroups(i int, row []float64) { row[0] += 1e9 * float64(i%3) }

func weightsOf(references, outputs int) ops.KernelWeights {
	return ops.KernelWeights{Values: rowsOf(3, references, outputs, nil).Float64s, Outputs: outputs}
}

func plainValue(k ops.Kernel, x, y []float64) float64 {
	product, squared := 0.0, 0.0
	for col := range x {
		product, squared = product+x[col]*y[col], squared+(x[col]-y[col])*(x[col]-y[col])
	}
	switch k.Kind {
	case ops.PolynomialKernel:
		return math.Pow(k.Gamma*product+k.Coef0, float64(k.Degree))
	case ops.SigmoidKernel:
		return math.Tanh(k.Gamma*product + k.Coef0)
	case ops.RBFKernel:
		return math.Exp(-k.Gamma * squared)
	default:
		return product
	}
}

func sums(ctx context.Context, k ops.Kernel, queries, references *matrix.Storage, w ops.KernelWeights) (result []float64, err error) {
	r, err := backend.NewKernelReferences(ctx, k, references)
	if err != nil {
		return nil, err
	}
	_, err = backend.Run(ctx, backend.Local("Test", matrix.Wrap[data.Matrix](queries), dispatch.Work{}), r.Sums(), func(b ops.KernelSums) (err error) {
		result, err = b.Sums(w)
		return err
	})
	return result, err
}

// checkSums holds the CPU to the formulas on some of the queries, and the GPU and the row method to the CPU's bits.
func checkSums(t *testing.T, k ops.Kernel, x, y matrix.Host, w ops.KernelWeights) []float64 {
	t.Helper()
	queries, references := matrix.OnHost(x), matrix.OnHost(y)
	want, err := sums(gputest.CPU(t), k, queries, references, w)
	require.NoError(t, err)
	got, err := sums(gputest.GPU(t), k, queries, references, w)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{}, "on the GPU")

	r, err := backend.NewKernelReferences(t.Context(), k, references)
	require.NoError(t, err)
	starts := w.Starts
	if starts == nil {
		starts = []int{0, y.Rows}
	}
	for i := x.Rows - 1; i >= 0; i -= 1 + x.Rows/20 {
		query, own, one := x.Gather([]int{i}), want[i*w.Width():][:w.Width()], make([]float64, w.Width())
		w.FirstQuery = i
		require.NoError(t, backend.KernelSumsOfRow(r, w, one, query))
		approx.Slices(t, own, one, approx.Tolerance{}, "row %d alone", i)
		for at, sum := range own {
			plain, size := 0.0, 0.0
			for j := starts[at/w.Outputs]; j < starts[at/w.Outputs+1]; j++ {
				if !w.OffDiagonal || i != j {
					term := plainValue(k, query, y.Float64s[j*y.Cols:][:y.Cols]) * w.Values[j*w.Outputs+at%w.Outputs]
					plain, size = plain+term, size+math.Abs(term)
				}
			}
			approx.Equal(t, plain, sum, approx.Tolerance{Abs: 1e-12 * size}, "row %d, sum %d", i, at)
		}
	}
	return want
}

func TestSmallSumsAgree(t *testing.T) {
	for _, k := range kernels {
		for _, s := range [][4]int{{1, 1, 1, 1}, {35, 130, 3, 9}, {7, 70, 21, 2}} {
			t.Run(fmt.Sprint(k, s), func(t *testing.T) {
				checkSums(t, k, rowsOf(1, s[0], s[2], nil), rowsOf(2, s[1], s[2], nil), weightsOf(s[1], s[3]))
			})
		}
	}
	t.Run("pieces of several tiles", func(t *testing.T) {
		checkSums(t, rbf, rowsOf(1, 3, 8, nil), rowsOf(2, 8300, 8, nil), weightsOf(8300, 1))
	})
	t.Run("runs of pieces", func(t *testing.T) {
		w := weightsOf(64, 1)
		for i := range 20_001 {
			w.Starts = append(w.Starts, i*64/20_000)
		}
		checkSums(t, rbf, rowsOf(1, 2, 5, nil), rowsOf(2, 64, 5, nil), w)
	})
	t.Run("many outputs", func(t *testing.T) { checkSums(t, rbf, rowsOf(1, 3, 5, nil), rowsOf(2, 70, 5, nil), weightsOf(70, 530)) })
	t.Run("no references", func(t *testing.T) { checkSums(t, rbf, rowsOf(1, 3, 5, nil), rowsOf(2, 0, 5, nil), weightsOf(0, 2)) })
	t.Run("groups", func(t *testing.T) {
		w := weightsOf(192, 3)
		w.Starts = []int{0, 0, 5, 5, 64, 150, 192, 192}
		checkSums(t, rbf, rowsOf(1, 9, 6, nil), rowsOf(2, 192, 6, nil), w)
	})
	t.Run("off the diagonal", func(t *testing.T) {
		x, w := rowsOf(1, 150, 6, nil), weightsOf(150, 2)
		w.OffDiagonal = true
		want := checkSums(t, ops.Kernel{Kind: ops.RBFKernel, Gamma: 8}, x, x, w)
		got, err := sums(accel.WithDevices(gputest.GPU(t), 0, 0), ops.Kernel{Kind: ops.RBFKernel, Gamma: 8}, matrix.OnHost(x), matrix.OnHost(x), w)
		require.NoError(t, err)
		approx.Slices(t, want, got, approx.Tolerance{}, "on two devices")
	})
}

func TestLargeSumsAgree(t *testing.T) {
	gputest.RequireReal(t)
	for _, k := range kernels {
		k.Gamma /= 10
		checkSums(t, k, rowsOf(1, 3001, 131, nil), rowsOf(2, 5003, 131, nil), weightsOf(5003, 11))
	}
	checkSums(t, rbf, rowsOf(1, 70_000, 3, nil), rowsOf(2, 9000, 3, nil), weightsOf(9000, 1))
	checkSums(t, ops.Kernel{Kind: ops.RBFKernel, Gamma: 1e-2}, rowsOf(1, 700, 33, farGroups), rowsOf(2, 900, 33, farGroups), weightsOf(900, 130))
	checkSums(t, rbf, rowsOf(1, 2, 16, nil), rowsOf(2, 400_000, 16, nil), weightsOf(400_000, 1))
}

func TestDistancesDoNotCancel(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(i int, row []float64)
		centred, directs bool
	}{
		"ordinary":   {nil, false, false},
		"far away":   {func(_ int, row []float64) { row[0] += 1e9 }, true, false},
		"far groups": {farGroups, false, true},
		"an outlier": {func(i int, row []float64) { row[1] += 1e100 * float64(i/69) }, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			y := rowsOf(2, 70, 7, c.change)
			plan, err := ops.PlanKernel(t.Context(), rbf, matrix.OnHost(y))
			require.NoError(t, err)
			assert.Equal(t, [2]bool{c.centred, c.directs}, [2]bool{plan.Origin != nil, plan.Direct})
			checkSums(t, rbf, rowsOf(1, 9, 7, c.change), y, weightsOf(70, 1))
		})
	}
}

func TestSmallSparseRowsGiveTheBitsOfDenseOnes(t *testing.T) {
	for _, k := range []ops.Kernel{rbf, {Kind: ops.RBFKernel, Gamma: 1e4}, {Kind: ops.LinearKernel}} {
		x, y, w := rowsOf(2, 10, 19, mostlyZeros), rowsOf(2, 80, 19, mostlyZeros), weightsOf(80, 2)
		want := checkSums(t, k, x, y, w)
		require.True(t, ops.KernelStaysSparse(y.CSR().Shape))
		gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
			for _, pair := range [][2]*matrix.Storage{
				{matrix.OnHostCSR(x.CSR()), matrix.OnHost(y)}, {matrix.OnHost(x), matrix.OnHostCSR(y.CSR())}, {matrix.OnHostCSR(x.CSR()), matrix.OnHostCSR(y.CSR())},
			} {
				got, err := sums(ctx, k, pair[0], pair[1], w)
				require.NoError(t, err)
				approx.Slices(t, want, got, approx.Tolerance{})
			}
		})
	}
}

func TestTheInvertedIndexIsSearchedInRanges(t *testing.T) {
	x, y, w := rowsOf(1, 20, 12, mostlyZeros), rowsOf(2, 9000, 12, mostlyZeros), weightsOf(9000, 1)
	want, err := sums(gputest.CPU(t), rbf, matrix.OnHost(x), matrix.OnHost(y), w)
	require.NoError(t, err)
	got, err := sums(gputest.CPU(t), rbf, matrix.OnHostCSR(x.CSR()), matrix.OnHostCSR(y.CSR()), w)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{})
}

func TestQueriesAreStreamed(t *testing.T) {
	x, y, w := matrix.OnHost(rowsOf(1, 1500, 8, nil)), matrix.OnHost(rowsOf(2, 60, 8, nil)), weightsOf(60, 1)
	w.OffDiagonal = true
	want, err := sums(gputest.CPU(t), rbf, x, y, w)
	require.NoError(t, err)
	got, err := sums(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 90<<10)), rbf, x, y, w)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{})
}

func TestShortLaunchesChangeNoBits(t *testing.T) {
	defer func(before time.Duration) { launch.Longest = before }(launch.Longest)
	launch.Longest = 0
	values, y, w := make([]float32, 300*5), matrix.OnHost(rowsOf(2, 300, 5, nil)), weightsOf(300, 3)
	for i, v := range rowsOf(1, 300, 5, nil).Float64s {
		values[i] = float32(v)
	}
	w.OffDiagonal = true
	call := backend.Local("Test", matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(300, 5, 5, values))), dispatch.Work{})
	references, err := backend.NewKernelReferences(t.Context(), rbf, y)
	require.NoError(t, err)
	density, err := backend.NewDensityReferences(t.Context(), ops.DensityKernel{Bandwidth: 1}, y, nil)
	require.NoError(t, err)
	var (
		sums [2][]float32
		logs [2][]float64
	)
	for i, ctx := range []context.Context{gputest.CPU(t), gputest.GPU(t)} {
		result, err := backend.Transform(ctx, call, references.Sums(), func(k ops.KernelSums) (*matrix.Storage, error) { return k.Transform(w) })
		require.NoError(t, err)
		sums[i] = matrix.Of(result).OnHost().Float32s
		_, err = backend.Run(ctx, call, density.LogSums(), func(d ops.KernelDensity) (err error) {
			logs[i], err = d.LogSums()
			return err
		})
		require.NoError(t, err)
	}
	require.Len(t, sums[0], 300*3)
	approx.Slices(t, sums[0], sums[1], approx.Tolerance{})
	approx.Slices(t, logs[0], logs[1], approx.Tolerance{})
}

func TestBadValuesAndOverflowAreErrors(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		good := matrix.OnHost(rowsOf(1, 4, 6, nil))
		for _, v := range []float64{math.NaN(), math.Inf(-1), 1e200} {
			bad := rowsOf(1, 4, 6, nil)
			bad.Float64s[2*6+1] = v
			for _, pair := range [][2]*matrix.Storage{{matrix.OnHost(bad), good}, {good, matrix.OnHost(bad)}} {
				_, err := sums(ctx, rbf, pair[0], pair[1], weightsOf(4, 1))
				var value *data.ValueError
				require.ErrorAs(t, err, &value)
				assert.Equal(t, [2]int{2, 1}, [2]int{value.Row, value.Col})
			}
		}
		_, err := sums(ctx, ops.Kernel{Kind: ops.PolynomialKernel, Gamma: 1e6, Degree: 100}, good, good, weightsOf(4, 1))
		assert.ErrorContains(t, err, "overflows")
	})
}

func TestSmallBlocksOfListedRowsAgree(t *testing.T) {
	const stride = 75
	x, list := rowsOf(1, 70, 9, nil), []int32{69, 3, 3, 0, 41}
	for _, k := range kernels {
		plan, err := ops.PlanKernel(t.Context(), k, matrix.OnHost(x))
		require.NoError(t, err)
		packed, err := cpukernelsum.Pack(t.Context(), plan, matrix.OnHost(x), nil)
		require.NoError(t, err)
		want, got := make([]float64, len(list)*stride), make([]float64, len(list)*stride)
		require.NoError(t, packed.Values(t.Context(), 1, slices.Collect(slices.Chunk(want, stride)), matrix.OnHost(x), list))
		for i, row := range list {
			for j := range x.Rows {
				approx.Equal(t, plainValue(k, x.Float64s[9*row:][:9], x.Float64s[9*j:][:9]), want[i*stride+j], approx.Tolerance{Rel: 1e-11})
			}
		}
		assert.Equal(t, want[0*stride+3], want[1*stride+69], "symmetric") //nolint:testifylint // to the bit
		if k.Kind == ops.RBFKernel {
			approx.Equal(t, 1, want[69], approx.Tolerance{})
		}

		w := weightsOf(len(list), 1)
		wantSums, gotSums := make([]float64, x.Rows), make([]float64, x.Rows)
		packed, err = cpukernelsum.Pack(t.Context(), plan, matrix.OnHost(x), list)
		require.NoError(t, err)
		require.NoError(t, packed.Sum(t.Context(), 1, wantSums, matrix.OnHost(x), nil, w))

		require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
			k, block := kernelsum.NewKernel(s, plan, x.Cols), input.Block{Shape: x.Shape, Values: gpu.Put(s, x.Float64s)}
			all, some, values, totals := k.NewRows(x.Rows), k.NewRows(len(list)), s.Zeroed(8*len(got)), s.Alloc(8*x.Rows)
			k.Pack(all, block, 0)
			k.Pack(some, block, gpu.Put(s, list))
			k.Values(values, stride, some, all)
			k.SumLauncher(totals, all, some, w)()
			_ = gpu.Get(s, gotSums, totals)
			return gpu.Get(s, got, values)
		}))
		approx.Slices(t, want, got, approx.Tolerance{})
		approx.Slices(t, wantSums, gotSums, approx.Tolerance{})
	}
}

func TestARowAllocatesNothing(t *testing.T) {
	y, w, dst := rowsOf(2, 300, 19, mostlyZeros), weightsOf(300, 2), make([]float64, 2)
	for _, references := range []*matrix.Storage{matrix.OnHost(y), matrix.OnHostCSR(y.CSR())} {
		r, err := backend.NewKernelReferences(t.Context(), rbf, references)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(100, func() { _ = backend.KernelSumsOfRow(r, w, dst, y.Float64s[:19]) }))
	}
}
