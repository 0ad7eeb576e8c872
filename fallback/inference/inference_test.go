package inference

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/packed"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
)

func eachWalk(t *testing.T, test func(*testing.T)) {
	if useAssembly {
		t.Run("assembly", test)
		useAssembly = false
		defer func() { useAssembly = true }()
	}
	t.Run("go", test)
}

func open(t require.TestingT, m *packed.Model, x matrix.Host) ops.Inference {
	op, err := Open(context.Background(), matrix.OnHost(x), m)
	require.NoError(t, err)
	return op
}

// compare holds the batch and the row functions to the plain walk.
func compare(t require.TestingT, c testtrees.Case) *packed.Model {
	m, row := packed.New(c.Ensemble, c.Link), 0
	require.NoError(t, c.Compare(t, open(t, m, c.X)))
	for want := range slices.Chunk(c.Scores(), len(c.Ensemble.Base)) {
		if x := c.X.Slice(row, 1); x.Float32 {
			compareRow(t, m, want, x.Float32s)
		} else {
			compareRow(t, m, want, x.Float64s)
		}
		row++
	}
	return m
}

func compareRow[T matrix.Float](t require.TestingT, m *packed.Model, want []float64, x []T) {
	got := make([]float64, len(want))
	require.NoError(t, AnswerRow(m, ops.Scores, got, x))
	approx.Slices(t, want, got, approx.Tolerance{})
	class, err := ClassOfRow(m, x)
	require.NoError(t, err)
	require.Equal(t, m.Link.Class(want), class)
}

func TestRandomEnsemblesMatchThePlainWalk(t *testing.T) {
	eachWalk(t, func(t *testing.T) {
		gputest.Check(t, 200, func(t *rapid.T) { compare(t, testtrees.Draw(t, 100, 12, 20)) })
		gputest.Check(t, 20, func(t *rapid.T) { compare(t, testtrees.Draw(t, 20, 300, 300)) })
	})
}

func TestTreesTooLargeForNarrowNodes(t *testing.T) {
	for name, shape := range map[string]testtrees.Shape{
		"far children": {Cols: 4, Trees: 1, Leaves: 1 << 17, Depth: 17, Outputs: 1},
		"many slots":   {Cols: 50_000, Trees: 60, Leaves: 1000, Depth: 20, Outputs: 1},
	} {
		c := testtrees.Case{Ensemble: shape.Grow(), X: testtrees.Uniform[float32](shape, 9)}
		assert.Nil(t, compare(t, c).Narrow(), name)
	}
}

func TestTheFirstUnusableValueIsNamed(t *testing.T) {
	shape := testtrees.Shape{Cols: 5, Trees: 1, Leaves: 1, Outputs: 1} // which reads no column
	m, x := packed.New(shape.Grow(), ops.Link{}), testtrees.Uniform[float64](shape, 1000)
	x.Float64s[5*900], x.Float64s[5*301+4], x.Float64s[5*301+3], x.Float64s[0] = math.Inf(1), math.Inf(1), -1e200, math.NaN()
	_, err := open(t, m, x).Answer(ops.Scores)
	assert.Equal(t, &data.ValueError{Input: "X", Row: 301, Col: 3, Value: -1e200}, err)
	_, err = ClassOfRow(m, []float32{0, float32(math.Inf(-1)), 0, 0, 0})
	assert.Equal(t, &data.ValueError{Input: "X", Col: 1, Value: math.Inf(-1)}, err)
}

func TestAnInfinitePredictionIsAnError(t *testing.T) {
	m := packed.New(ops.Ensemble{Base: []float64{1000}}, ops.Link{Func: ops.ExpLink})
	_, err := open(t, m, matrix.HostOf(1, 1, 1, []float64{0})).Answer(ops.Predictions)
	assert.ErrorIs(t, err, valid.ErrOverflow)
	assert.ErrorIs(t, AnswerRow(m, ops.Predictions, []float64{0}, []float64{0}), valid.ErrOverflow)
}

func TestARowAllocatesNothing(t *testing.T) {
	for _, shape := range []testtrees.Shape{
		{Cols: 5, Trees: 10, Leaves: 8, Depth: 5, Outputs: 1, Categorical: 1},
		{Cols: 500, Trees: 200, Leaves: 8, Depth: 5, Outputs: 100, VectorLeaves: true},
	} {
		m, x := packed.New(shape.Grow(), ops.Link{}), testtrees.Uniform[float32](shape, 1).Float32s
		var err error
		assert.Zero(t, testing.AllocsPerRun(100, func() { _, err = ClassOfRow(m, x) }))
		assert.NoError(t, err)
	}
}
