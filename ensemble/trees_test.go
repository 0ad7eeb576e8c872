package ensemble

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testtrees"
)

// regressorOf returns a model that can be saved, with trees that no fit made.
func regressorOf(t testing.TB, cols int, e ops.Ensemble, link ops.Link) *HistGradientBoostingRegressorModel {
	x, err := data.FromSlice(2, cols, make([]float64, 2*cols))
	require.NoError(t, err)
	m, err := HistGradientBoostingRegressor{MaxIter: len(e.Trees), EarlyStopping: new(false)}.Fit(gputest.CPU(t), x, []float64{0, 1})
	require.NoError(t, err)
	m.setTrees(e, link, make([]float64, cols))
	return m
}

func TestFlatTreesLoseNothing(t *testing.T) {
	gputest.Check(t, 100, func(t *rapid.T) {
		want := testtrees.Draw(t, 1, 6, 6).Ensemble
		inputs, trees, err := flatten(&want).unflatten()
		require.NoError(t, err)
		// Text tells -0 from 0 and a nil lookup from an empty one, and takes NaN for itself.
		require.Equal(t, fmt.Sprintf("%#v", want), fmt.Sprintf("%#v", ops.Ensemble{Inputs: inputs, Base: want.Base, Trees: trees}))
	})
}

// spoil changes, drops or adds one value.
func spoil[T int32 | float32 | float64](t *rapid.T, values *[]T, with ...T) {
	at, v := rapid.IntRange(0, len(*values)).Draw(t, "at"), rapid.SampledFrom(with).Draw(t, "value")
	switch {
	case at == len(*values):
		*values = append(*values, v)
	case rapid.IntRange(0, 9).Draw(t, "how") == 9:
		*values = (*values)[:at]
	default:
		(*values)[at] = v
	}
}

func TestDamagedTreesAreRefusedOrWalkedRightly(t *testing.T) {
	contexts, accepted, refused := []context.Context{gputest.CPU(t), gputest.GPU(t)}, 0, 0
	gputest.Check(t, 500, func(t *rapid.T) {
		c := testtrees.Draw(t, 12, 3, 3)
		f := flatten(&c.Ensemble)
		ints := []*[]int32{&f.inputs, &f.trees, &f.children, &f.splits, &f.sets, &f.tests}
		floats := []*[]float64{&f.lookups, &f.thresholds, &f.values64}
		if i := rapid.IntRange(0, len(ints)+len(floats)).Draw(t, "array"); i < len(ints) {
			spoil(t, ints[i], 0, 1, 2, 3, 6, 7, -1, -2, -9, math.MaxInt32, math.MinInt32)
		} else if i -= len(ints); i < len(floats) {
			spoil(t, floats[i], 0, 1, 2, 0.5, -1, 1e10, math.MaxFloat64, math.Inf(1), math.NaN())
		} else {
			spoil(t, &f.covers, 0, -1, math.MaxFloat32, float32(math.NaN()))
		}
		m := trees{fitted: fitted{cols: c.X.Cols}, ensemble: ops.Ensemble{Base: c.Ensemble.Base}, link: c.Link.Resolved(), loaded: f}
		if m.restore() != nil {
			refused++
			return
		}
		accepted, c.Ensemble = accepted+1, m.ensemble
		for _, ctx := range contexts {
			got, err := m.answers(ctx, "Scores", matrix.Wrap[data.Matrix](matrix.OnHost(c.X)), ops.Scores)
			require.NoError(t, err)
			approx.Slices(t, c.Scores(), got, approx.Tolerance{})
		}
	})
	assert.Positive(t, min(accepted, refused))
}

func TestAFileWithALoopIsDamaged(t *testing.T) {
	e := testtrees.Shape{Cols: 2, Trees: 1, Leaves: 4, Depth: 2, Outputs: 1}.Grow()
	e.Trees[0].Nodes[1].Child = 0
	encoded, err := regressorOf(t, 2, e, ops.Link{}).MarshalBinary()
	require.NoError(t, err)
	err = new(HistGradientBoostingRegressorModel).UnmarshalBinary(encoded)
	assert.ErrorIs(t, err, modelfile.ErrDamaged)
	assert.ErrorContains(t, err, "tree 0: node 1 has its children at 0")
}

func TestAClassifierNeedsALinkToProbabilities(t *testing.T) {
	for _, c := range []struct {
		want    string
		classes []int
		link    ops.Link
	}{
		{"increasing order", []int{1, 1}, ops.Link{}},
		{"1 outputs for 3 classes", []int{1, 2, 3}, ops.Link{}},
		{"does not give probabilities", []int{1, 2}, ops.Link{Func: ops.SoftmaxLink}},
		{"does not give probabilities", []int{1, 2}, ops.Link{Func: ops.ExpLink}},
		{"does not give probabilities", []int{1, 2}, ops.Link{Func: ops.SigmoidLink, Scale: -1}},
		{"finite divisor", []int{1, 2}, ops.Link{Divisor: 0.5}},
	} {
		m := classifier{classes: c.classes}
		m.cols = 1
		m.setTrees(ops.Ensemble{Base: []float64{0}}, c.link, nil)
		assert.ErrorContains(t, m.restore(), c.want)
	}
}

func TestAFewRowsOfALargeForestStayOnTheCPU(t *testing.T) {
	e := testtrees.Shape{Cols: 4, Trees: 1, Leaves: 30_000, Depth: 20, Outputs: 1}.Grow()
	for range 99 {
		e.Trees = append(e.Trees, e.Trees[0])
	}
	ctx, engine := accel.WithMode(gputest.GPU(t), accel.Auto), backend.NewTrees(e, ops.Link{})
	x, err := data.FromSlice(100, 4, make([]float32, 400))
	require.NoError(t, err)
	placement, err := backend.Run(ctx, backend.Local("Predict", x, engine.Work(100, 4, 8)), engine.Inference(), func(ops.Inference) error { return nil })
	require.NoError(t, err)
	assert.Equal(t, accel.FasterOnCPU, placement.Reason)
}

func TestSeveralDevicesShareTheRows(t *testing.T) {
	shape := testtrees.Shape{Cols: 3, Trees: 4, Leaves: 8, Depth: 5, Outputs: 1}
	c := testtrees.Case{Ensemble: shape.Grow(), Link: ops.Link{Func: ops.SigmoidLink}, X: testtrees.Uniform[float64](shape, 100)}
	ctx, engine := accel.WithDevices(gputest.GPU(t), 0, 0), backend.NewTrees(c.Ensemble, c.Link)
	call := backend.Local("Predict", matrix.Wrap[data.Matrix](matrix.OnHost(c.X)), engine.Work(100, 3, 8))
	placement, err := backend.Run(ctx, call, engine.Inference(), func(op ops.Inference) error { return c.Compare(t, op) })
	require.NoError(t, err)
	assert.Equal(t, "rows: 50 on GPU 0, 50 on GPU 0", placement.Detail)

	c.X.Float64s[3*80+1] = math.Inf(1)
	_, err = backend.Run(ctx, call, engine.Inference(), func(op ops.Inference) error { return c.Compare(t, op) })
	assert.ErrorContains(t, err, (&data.ValueError{Input: "X", Row: 80, Col: 1, Value: math.Inf(1)}).Error())
}

func BenchmarkForestFile(b *testing.B) {
	m := regressorOf(b, 28, testtrees.Shape{Cols: 28, Trees: 100, Leaves: 30_000, Depth: 16, Outputs: 1}.Grow(), ops.Link{})
	encoded, err := m.MarshalBinary()
	require.NoError(b, err)
	b.Run("save", func(b *testing.B) {
		for b.SetBytes(int64(len(encoded))); err == nil && b.Loop(); {
			_, err = m.MarshalBinary()
		}
		require.NoError(b, err)
	})
	b.Run("load", func(b *testing.B) {
		for b.SetBytes(int64(len(encoded))); err == nil && b.Loop(); {
			err = new(HistGradientBoostingRegressorModel).UnmarshalBinary(encoded)
		}
		require.NoError(b, err)
	})
}
