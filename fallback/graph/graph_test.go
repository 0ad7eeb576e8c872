package graph_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestComponentsIgnoreEdgesOfNoWeight(t *testing.T) {
	// The path 0 - 3 - 1 - 2, whose middle edge has this weight.
	path := func(middle float32) ops.Adjacency {
		return ops.Adjacency{Offsets: []int64{0, 1, 3, 4, 6}, List: []ops.Arc{
			{To: 3, Weight: 1}, {To: 3, Weight: middle}, {To: 2, Weight: 1}, {To: 1, Weight: 1}, {To: 0, Weight: 1}, {To: 1, Weight: middle},
		}}
	}
	roots, err := graph.Open(t.Context(), path(0)).Components()
	require.NoError(t, err)
	require.Equal(t, []int32{0, 1, 1, 0}, roots)

	roots, err = graph.Open(t.Context(), path(0.5)).Components()
	require.NoError(t, err)
	require.Nil(t, roots)
}
