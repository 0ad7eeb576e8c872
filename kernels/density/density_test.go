package density

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	cpu "github.com/gpuaccel/gpuaccel/fallback/density"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

// canonical names each fragment by its lowest row, and takes the direction out of the edges that either end may have chosen.
func canonical(tree ops.SpanningTree) ops.SpanningTree {
	name := func(fragment int32) int32 { return int32(slices.Index(tree.Fragments, fragment)) }
	named, started := ops.SpanningTree{CoreKeys: tree.CoreKeys, FragmentCount: tree.FragmentCount}, map[int32]bool{}
	for _, fragment := range tree.Fragments {
		named.Fragments = append(named.Fragments, name(fragment))
	}
	for _, e := range tree.Edges {
		switch e.To = name(e.To); {
		case e.From < 0:
			e.From, e.To = ^min(name(^e.From), e.To), max(name(^e.From), e.To)
		case !started[e.To]: // a fragment's first edge is the lightest of both its rows
			started[e.To], e.From = true, named.Fragments[e.From]
		}
		named.Edges = append(named.Edges, e)
	}
	return named
}

func TestTrialsChooseTheTreeOnlyWhereItPrunes(t *testing.T) {
	const n, cols = 4096, 16
	for filled, walks := range map[int]bool{2: true, cols: false} {
		random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols)
		for i := range values {
			if i%cols < filled {
				values[i] = random.NormFloat64()
			}
		}
		require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
			d, err := Open(s, matrix.OnHost(matrix.HostOf(n, cols, cols, values)), ops.Euclidean)
			require.NoError(t, err)
			_, got := d.(*density).searcher.(*treeWalk)
			require.Equal(t, walks, got, "rows that fill %d columns", filled)
			return nil
		}))
	}
}

func TestSmallSpanningTreesAreTheCPUsEdgeForEdge(t *testing.T) {
	defer func(most int) { maxBatchResults = most }(maxBatchResults)
	const n, minSamples = 300, 9
	maxBatchResults = 110 * minSamples
	for _, cols := range []int{3, 20} {
		random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, n*cols)
		for i := range values {
			values[i] = float64(random.IntN(6)) // so that many edges tie
		}
		rows := matrix.OnHost(matrix.HostOf(n, cols, cols, values))
		onCPU, err := cpu.Open(t.Context(), rows, ops.Euclidean)
		require.NoError(t, err)
		for _, neighbors := range []int{0, minSamples + 2} {
			request := ops.SpanningTreeRequest{MinSamples: minSamples, CoreScale: 0.75, Neighbors: neighbors, Report: func(int) {}}
			want, err := onCPU.SpanningTree(request)
			require.NoError(t, err)
			var got ops.SpanningTree
			require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
				onGPU, err := Open(s, rows, ops.Euclidean)
				if err == nil {
					got, err = onGPU.SpanningTree(request)
				}
				return err
			}))
			require.Equal(t, canonical(want), canonical(got), "%d columns, %d neighbours", cols, neighbors)
		}
	}
}
