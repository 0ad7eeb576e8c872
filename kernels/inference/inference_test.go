package inference

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/memres"
)

func run(ctx context.Context, c testtrees.Case, use func(ops.Inference) error) error {
	return kerneltest.InSession(ctx, func(s *gpu.Session) error {
		return Run(s, matrix.OnHost(c.X), packed.New(c.Ensemble, c.Link), use)
	})
}

func compare(ctx context.Context, t require.TestingT, c testtrees.Case) {
	require.NoError(t, run(ctx, c, func(op ops.Inference) error { return c.Compare(t, op) }))
}

func TestSmallRandomEnsemblesMatchThePlainWalk(t *testing.T) {
	ctx := gputest.GPU(t)
	gputest.Check(t, 60, func(t *rapid.T) { compare(ctx, t, testtrees.Draw(t, 300, 12, 20)) })
	gputest.Check(t, 10, func(t *rapid.T) { compare(ctx, t, testtrees.Draw(t, 20, 300, 300)) })
}

func TestSmallEnsemblesOfEachTiling(t *testing.T) {
	for name, c := range map[string]struct {
		rows int
		testtrees.Shape
	}{
		"a thread for each row": {700, testtrees.Shape{Cols: 6, Trees: 7, Leaves: 20, Depth: 8, Outputs: 3, Categorical: 1}},
		"one row in a tile":     {3, testtrees.Shape{Cols: 2, Trees: 2100, Leaves: 2, Depth: 1, Outputs: 2}},
		"keys in global memory": {3, testtrees.Shape{Cols: 20_000, Trees: 30, Leaves: 1000, Depth: 20, Outputs: 1}},
		"many classes":          {40, testtrees.Shape{Cols: 9, Trees: 10, Leaves: 30, Depth: 20, Outputs: 1000, VectorLeaves: true}},
	} {
		t.Run(name, func(t *testing.T) {
			e, link := c.Grow(), ops.Link{Func: ops.SigmoidLink}
			compare(gputest.GPU(t), t, testtrees.Case{Ensemble: e, Link: link, X: testtrees.Uniform[float32](c.Shape, c.rows)})
			compare(gputest.GPU(t), t, testtrees.Case{Ensemble: e, Link: link, X: testtrees.Uniform[float64](c.Shape, c.rows)})
		})
	}
}

func TestTheBenchmarksAgreeWithThePlainWalk(t *testing.T) {
	gputest.RequireReal(t)
	for _, c := range testtrees.Benchmarks {
		x := testtrees.Uniform[float32](c.Shape, min(c.Rows/50, 20_000_000/c.Outputs))
		compare(gputest.GPU(t), t, testtrees.Case{Ensemble: c.Grow(), Link: ops.Link{Func: ops.SigmoidLink}, X: x})
	}
}

// chunked returns a case whose results take several chunks.
func chunked(t *testing.T) testtrees.Case {
	before := chunkBytes
	chunkBytes = 1000
	t.Cleanup(func() { chunkBytes = before })
	shape := testtrees.Shape{Cols: 50, Trees: 3, Leaves: 4, Depth: 3, Outputs: 1}
	return testtrees.Case{Ensemble: shape.Grow(), Link: ops.Link{Func: ops.SigmoidLink}, X: testtrees.Uniform[float64](shape, 1500)}
}

func TestSmallChunksOfStreamedRows(t *testing.T) {
	c, usage := chunked(t), new(gpu.Usage)
	compare(gputest.GPU(t), t, c)
	compare(gpu.WithUsage(memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), 400_000)), usage), t, c)
	assert.True(t, usage.Streamed)
}

func TestTheFirstUnusableValueIsNamed(t *testing.T) {
	c := chunked(t)
	c.X.Float64s[50*1400], c.X.Float64s[50*701+4], c.X.Float64s[50*701+3], c.X.Float64s[0] = math.Inf(1), math.Inf(1), -1e200, math.NaN()
	err := run(gputest.GPU(t), c, func(op ops.Inference) error {
		_, err := op.Labels([]int{0, 1})
		return err
	})
	assert.Equal(t, &data.ValueError{Input: "X", Row: 701, Col: 3, Value: -1e200}, err)
}

func TestAnInfinitePredictionIsAnError(t *testing.T) {
	c := testtrees.Case{Ensemble: ops.Ensemble{Base: []float64{1000}}, Link: ops.Link{Func: ops.ExpLink}, X: matrix.HostOf(1, 1, 1, []float64{0})}
	for _, a := range []ops.Answer{ops.Predictions, ops.Probabilities} {
		assert.ErrorIs(t, run(gputest.GPU(t), c, func(op ops.Inference) error {
			_, err := op.Answer(a)
			return err
		}), valid.ErrOverflow)
	}
}
