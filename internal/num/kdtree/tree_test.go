package kdtree

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// leavesMeasured returns how many leaves the search for a row's few nearest reads.
func leavesMeasured(t *testing.T, values []float64, cols int, metric ops.Metric) int {
	t.Helper()
	tree, err := Build(t.Context(), matrix.HostOf(len(values)/cols, cols, cols, values), metric)
	require.NoError(t, err)
	require.NotNil(t, tree)
	own := trial{Bound: Bound{Limit: math.Inf(1), Component: NoRow}}
	for i := range own.keys {
		own.keys[i] = own.Limit
	}
	walk := Walk{Tree: tree, Bound: &own.Bound, Collector: &own}
	tree.Point(&walk.Query, tree.Count/3)
	walk.Run()
	return walk.leaves
}

func TestRowsOfZerosDoNotSpoilTheCosineTree(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, 3*40000)
	for i := range values {
		if i/3%10 > 0 {
			values[i] = random.NormFloat64()
		}
	}
	assert.LessOrEqual(t, leavesMeasured(t, values, 3, ops.Cosine), 20)
}

func TestCopiesOfARowShareLeaves(t *testing.T) {
	const n, cols = 20000, 12
	random, oneHot := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols)
	for row := range n {
		oneHot[row*cols+random.IntN(cols)] = 1
	}
	tree, err := build(t.Context(), matrix.HostOf(n, cols, cols, oneHot), ops.Euclidean)
	require.NoError(t, err)
	changes := 0
	var last, next Point
	for place := range n {
		if tree.Point(&next, place); next != last {
			changes, last = changes+1, next
		}
	}
	assert.LessOrEqual(t, changes, 10*cols, "runs of copies of %d rows", cols)
}
