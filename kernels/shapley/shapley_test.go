package shapley_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
	"github.com/gpuaccel/gpuaccel/memres"
)

func wrap(x matrix.Host) *data.Matrix { return matrix.Wrap[data.Matrix](matrix.OnHost(x)) }

func planOf(t require.TestingT, e *ops.Ensemble, cols int, divisor float64) *ops.ShapleyPlan {
	require.NoError(t, e.Check(cols))
	plan, err := ops.NewShapleyPlan(e, cols, divisor)
	require.NoError(t, err)
	return plan
}

func explain(ctx context.Context, plan *ops.ShapleyPlan, x *data.Matrix) (values []float64, err error) {
	rows, _ := x.Dims()
	_, err = backend.Run(ctx, backend.Local("test", x, backend.ShapleyWork(plan, rows)), backend.Shapley(plan), func(b ops.Shapley) (err error) {
		values, err = b.Contributions()
		return err
	})
	return values, err
}

// compare holds the CPU to an oracle, and the GPU and single rows to the CPU's bits.
func compare(cpu, gpu context.Context, t require.TestingT, e *ops.Ensemble, divisor float64, x matrix.Host, oracle func(*ops.Ensemble, int, []float64) []float64) {
	plan := planOf(t, e, x.Cols, divisor)
	var want, singly []float64
	for row := range x.Rows {
		values, dst := x.Gather([]int{row}), slices.Repeat([]float64{math.NaN()}, plan.Width())
		for output := range e.Base {
			for _, v := range oracle(e, output, values) {
				want = append(want, v/divisor)
			}
		}
		require.NoError(t, backend.ShapleyRow(plan, dst, values))
		singly = append(singly, dst...)
	}
	approx.Slices(t, want, singly, approx.Tolerance{Abs: 1e-13})
	for _, ctx := range []context.Context{cpu, gpu} {
		got, err := explain(ctx, plan, wrap(x))
		require.NoError(t, err)
		approx.Slices(t, singly, got, approx.Tolerance{})
	}
}

func TestSmallEnsemblesHaveTheShapleyValuesOfTheDefinition(t *testing.T) {
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	gputest.Check(t, 100, func(t *rapid.T) {
		c := testtrees.Draw(t, 6, 6, 4)
		for i, tree := range c.Ensemble.Trees {
			for node := len(tree.Covers); node < len(tree.Nodes); node++ {
				c.Ensemble.Trees[i].Covers = append(c.Ensemble.Trees[i].Covers, float32(1+node*node%11))
			}
		}
		compare(cpu, gpu, t, &c.Ensemble, c.Link.Resolved().Divisor, c.X, bruteForce)
	})
}

// chain is one tree whose every split has a leaf on one side, and sends most of its weight and rows to the other.
func chain(depth, cols int) ops.Ensemble {
	r, e := rand.New(rand.NewPCG(uint64(depth), 0)), ops.Ensemble{Base: []float64{0}}
	for col := range cols {
		e.Inputs = append(e.Inputs, ops.TreeInput{Col: col})
	}
	t, at := ops.Tree{Width: 1, Nodes: []ops.Node{ops.Leaf(0)}, Covers: []float32{1}, Values: []float64{1}}, 0
	for level := range depth {
		onward, share := r.IntN(2), float32(1-0.1*r.Float64())
		if level%20 == 19 {
			share = 1e-4
		}
		t.Nodes[at] = ops.Node{Threshold: []float64{0.97, 0.03}[onward], Child: int32(len(t.Nodes)), Test: ops.TestOf(level % cols)}
		covers := []float32{t.Covers[at] * (1 - share), t.Covers[at] * (1 - share)}
		covers[onward], at = t.Covers[at]*share, len(t.Nodes)+onward
		t.Nodes, t.Covers = append(t.Nodes, ops.Leaf(len(t.Values)), ops.Leaf(len(t.Values)+1)), append(t.Covers, covers...)
		t.Values = append(t.Values, r.NormFloat64(), r.NormFloat64())
	}
	e.Trees = []ops.Tree{t}
	return e
}

func TestDeepTreesLoseNoDigits(t *testing.T) {
	for _, c := range [][2]int{{8, 8}, {9, 9}, {17, 17}, {70, 70}, {150, 12}} {
		e, x := chain(c[0], c[1]), testtrees.Uniform[float64](testtrees.Shape{Cols: c[1]}, 3)
		copy(x.Float64s, slices.Repeat([]float64{0.5}, c[1])) // this row goes all the way down
		compare(gputest.CPU(t), gputest.GPU(t), t, &e, 1, x, bySizes)
	}
}

func TestAnOffsetInTheLeavesGoesOnlyToTheBias(t *testing.T) {
	shape := testtrees.Shape{Cols: 5, Trees: 3, Leaves: 200, Depth: 12, Outputs: 1}
	e, x := shape.Grow(), wrap(testtrees.Uniform[float32](shape, 10))
	var results [2][]float64
	for i, offset := range []float64{0, 1 << 40} {
		for _, tree := range e.Trees {
			for leaf, v := range tree.Values {
				tree.Values[leaf] = math.Round(v*1024)/1024 + offset
			}
		}
		values, err := explain(gputest.CPU(t), planOf(t, &e, shape.Cols, 3), x)
		require.NoError(t, err)
		for row := range slices.Chunk(values, shape.Cols+1) {
			results[i] = append(results[i], row[:shape.Cols]...)
		}
	}
	approx.Slices(t, results[0], results[1], approx.Tolerance{Abs: 1e-15})
}

func TestTheGPUAgreesHoweverItHoldsTheRows(t *testing.T) {
	shape, rows := testtrees.Shape{Cols: 40, Trees: 6, Leaves: 30, Depth: 10, Outputs: 2, Categorical: 2}, 1500
	if gputest.Large(t) {
		shape.Trees, rows = 60, 150_000
	}
	e, host := shape.Grow(), testtrees.Uniform[float32](shape, rows)
	plan, x := planOf(t, &e, shape.Cols, 1), wrap(host)
	want, err := explain(gputest.CPU(t), plan, x)
	require.NoError(t, err)
	resident, err := data.ToDevice(gputest.GPU(t), x)
	require.NoError(t, err)
	defer resident.Close()
	scarce := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 600*rows)) // less than the result
	contexts := map[string]context.Context{"whole": gputest.GPU(t), "split": accel.WithDevices(gputest.GPU(t), 0, 0), "streamed": scarce}
	for name, ctx := range contexts {
		got, err := explain(ctx, plan, x)
		require.NoError(t, err, name)
		approx.Slices(t, want, got, approx.Tolerance{}, name)
	}
	got, err := explain(gputest.GPU(t), plan, resident)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{})

	host.Float32s[(rows-2)*shape.Cols+39], host.Float32s[(rows-1)*shape.Cols] = float32(math.Inf(-1)), float32(math.Inf(1))
	contexts["cpu"] = gputest.CPU(t)
	for name, ctx := range contexts {
		_, err := explain(ctx, plan, x)
		assert.Equal(t, &data.ValueError{Input: "X", Row: rows - 2, Col: 39, Value: math.Inf(-1)}, err, name)
	}
}

func TestGroupsAgreeSideBySide(t *testing.T) {
	shape := testtrees.Shape{Cols: 20, Trees: 4, Leaves: 700, Depth: 30, Outputs: 3, VectorLeaves: true}
	e, x := shape.Grow(), wrap(testtrees.Uniform[float64](shape, 5))
	plan := planOf(t, &e, shape.Cols, 4)
	require.Greater(t, len(plan.Groups), 2*shape.Outputs)
	want, err := explain(gputest.CPU(t), plan, x)
	require.NoError(t, err)
	got, err := explain(gputest.GPU(t), plan, x)
	require.NoError(t, err)
	approx.Slices(t, want, got, approx.Tolerance{})
}

func TestTreesWithoutCoversAreRefused(t *testing.T) {
	e := chain(2, 2)
	e.Trees[0].Covers = nil
	_, err := ops.NewShapleyPlan(&e, 2, 1)
	assert.ErrorIs(t, err, data.ErrInvalidInput)
	assert.ErrorContains(t, err, "training weight")
}

// BenchmarkContributions times whole calls from host memory, on each back end.
func BenchmarkContributions(b *testing.B) {
	for _, c := range testtrees.Benchmarks[:6] {
		b.Run(c.Name, func(b *testing.B) { timeShape(b, c.Shape) })
	}
}

func timeShape(b *testing.B, shape testtrees.Shape) {
	e := shape.Grow()
	plan, steps := planOf(b, &e, shape.Cols, 1), 0
	for _, g := range plan.Groups {
		steps += g.Steps
	}
	time := func(b *testing.B, ctx context.Context, rows int) {
		x := wrap(testtrees.Uniform[float32](shape, rows))
		for b.Loop() {
			_, err := explain(ctx, plan, x)
			require.NoError(b, err)
		}
		b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows)/float64(steps), "ns/step")
	}
	b.Run("cpu", func(b *testing.B) { time(b, gputest.CPU(b), 64*runtime.GOMAXPROCS(0)*max(1, 1<<20/steps)) })
	for _, rows := range []int{1000, min(1<<24/(1+steps>>10), 1<<25/plan.Width())} {
		b.Run(fmt.Sprint("gpu/", rows), func(b *testing.B) {
			gputest.RequireReal(b)
			time(b, gputest.GPU(b), rows)
		})
	}
}
