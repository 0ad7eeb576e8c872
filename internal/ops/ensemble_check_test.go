package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func soundEnsemble() *ops.Ensemble {
	return &ops.Ensemble{
		Inputs: []ops.TreeInput{{Col: 0}, {Col: 1, Lookup: []float64{3, math.NaN()}}}, Base: []float64{0, 0},
		Trees: []ops.Tree{{
			Output: 1, Width: 1, Values: []float64{1, 2}, Sets: []uint32{1, 8}, Covers: []float32{2, 2, 0, 1, 1},
			Nodes: []ops.Node{{Threshold: math.Inf(1), Child: 1}, {Child: 3, Test: ops.TestOf(1) | ops.Categorical}, ops.Leaf(0), ops.Leaf(1), ops.Leaf(0)},
		}},
	}
}

func TestCheckNamesEachFault(t *testing.T) {
	require.NoError(t, soundEnsemble().Check(2))
	for _, c := range []struct {
		want  string
		spoil func(*ops.Ensemble, *ops.Tree)
	}{
		{"no outputs", func(e *ops.Ensemble, _ *ops.Tree) { e.Base = nil }},
		{"base score", func(e *ops.Ensemble, _ *ops.Tree) { e.Base[0] = math.NaN() }},
		{"reads column 2 of 2", func(e *ops.Ensemble, _ *ops.Tree) { e.Inputs[0].Col = 2 }},
		{"reads column -1", func(e *ops.Ensemble, _ *ops.Tree) { e.Inputs[0].Col = -1 }},
		{"infinite value", func(e *ops.Ensemble, _ *ops.Tree) { e.Inputs[1].Lookup[0] = math.Inf(-1) }},
		{"2 outputs from output 1", func(_ *ops.Ensemble, t *ops.Tree) { t.Width = 2 }},
		{"0 outputs", func(_ *ops.Ensemble, t *ops.Tree) { t.Width = 0 }},
		{"from output -1", func(_ *ops.Ensemble, t *ops.Tree) { t.Output = -1 }},
		{"no nodes", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes = nil }},
		{"3 values for leaves of 2", func(_ *ops.Ensemble, t *ops.Tree) { t.Output, t.Width, t.Values = 0, 2, []float64{1, 2, 3} }},
		{"too large", func(_ *ops.Ensemble, t *ops.Tree) { t.Values[1] = 1e300 }},
		{"4 covers", func(_ *ops.Ensemble, t *ops.Tree) { t.Covers = t.Covers[1:] }},
		{"negative", func(_ *ops.Ensemble, t *ops.Tree) { t.Covers[0] = -1 }},
		{"node 3 has no parent", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[1] = ops.Leaf(0) }},
		{"leaf 2 of 2", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[4] = ops.Leaf(2) }},
		{"children at 1", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[1].Child = 1 }},
		{"children at 4", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[1].Child = 4 }},
		{"another parent", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[2].Child = 3 }},
		{"input 2 of 2", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[0].Test = ops.TestOf(2) }},
		{"no threshold", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[0].Threshold = math.NaN() }},
		{"set of categories", func(_ *ops.Ensemble, t *ops.Tree) { t.Sets[0] = 2 }},
		{"set of categories", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[1].Threshold = 0.5 }},
		{"set of categories", func(_ *ops.Ensemble, t *ops.Tree) { t.Nodes[1].Threshold = 2 }},
	} {
		e := soundEnsemble()
		c.spoil(e, &e.Trees[0])
		assert.ErrorContains(t, e.Check(2), c.want)
	}
}

func TestAnEmptySetHasNoCategory(t *testing.T) {
	tree := ops.Tree{Sets: []uint32{0}}
	assert.False(t, tree.GoesLeft(ops.Node{Test: ops.Categorical}, -0.5))
}
