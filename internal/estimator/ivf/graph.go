package ivf

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
)

// MinGraphWork is the rows x rows x (columns + 32) from which a file pays for one graph. A large GPU's exact search
// then takes about as long as a build, at under 0.1 s. Tests lower it.
var MinGraphWork = 2e13

// SuitsGraph reports whether the k-NN graph of rows of this shape is better found through a file.
func SuitsGraph(shape matrix.Shape, s Settings) bool {
	return Suits(shape, s) && float64(shape.Rows)*float64(shape.Rows)*float64(shape.Cols+32) >= MinGraphWork
}

// Graph finds about s.Recall of the s.K nearest others of each row, and numbers the rows so that neighbours are close.
// It returns nil unless [SuitsGraph] holds and a file reaches that recall cheaply. The caller closes the graph.
func Graph(ctx context.Context, method string, rows *data.Matrix, s Settings) (graph *backend.FoundGraph, numbers ops.Numbering, err error) {
	if !SuitsGraph(matrix.Of(rows).Shape(), s) {
		return nil, nil, nil
	}
	s.isForGraph = true
	b := newBuild(ctx, method, rows, s)
	find := func() (err error) {
		graph, err = b.findGraph()
		return err
	}
	err = b.staged(find)
	if refusal, ok := errors.AsType[*accel.UnavailableError](err); ok && refusal.Reason == accel.OutOfMemory {
		// An exact search would stream, and so run where the GPU is required. Codes cannot, and memory must not change the graph.
		b.ctx = accel.WithMode(ctx, accel.Auto)
		err = find()
	}
	if err == nil && graph != nil {
		numbers, err = b.numberRows()
	}
	if err != nil {
		return nil, nil, errors.Join(err, graph.Close())
	}
	return graph, numbers, nil
}

func (b *build) findGraph() (graph *backend.FoundGraph, err error) {
	if err := b.divide(); err != nil {
		return nil, err
	}
	corpus, _, err := b.calibrate(b.rows)
	if corpus == nil {
		return nil, err
	}
	if probe, ok := corpus.File().Probe(b.K, b.file.NewScope(nil)); ok {
		b.Report("neighbors", 0, 1)
		graph, err = corpus.FindGraph(b.ctx, b.step("finding neighbours"), probe)
	}
	if err = errors.Join(err, corpus.Close()); err != nil {
		return nil, errors.Join(err, graph.Close())
	}
	return graph, nil
}

// numberRows numbers the rows list by list, with lists that are near each other together.
func (b *build) numberRows() (ops.Numbering, error) {
	const linksPerList = 6
	lists := b.file.Rows
	order := []int32{0}
	if k := min(linksPerList, len(lists.Sizes)-1); k > 0 {
		centers := backend.NewCorpus(matrix.OnHost(hostOf(lists.Centers, b.Cols)), ops.Euclidean)
		near, err := centers.NearestExactly(b.ctx, b.step("ordering lists"), nil, k)
		if err != nil {
			return nil, err
		}
		order = leafOrder(near)
	}
	next, total := make([]int32, len(lists.Sizes)), int32(0)
	for _, list := range order {
		next[list], total = total, total+lists.Sizes[list]
	}
	numbers := hugepage.Unzeroed[int32](b.Rows)
	for row, list := range lists.Of {
		numbers[row] = next[list]
		next[list]++
	}
	return numbers, nil
}

// leafOrder returns the vertices of a k-NN graph as the leaves of its single-linkage dendrogram, so that every cluster
// is consecutive. It is Kruskal's algorithm, in which a union joins two chains end to end.
func leafOrder(graph ops.Neighbors) (order []int32) {
	n, edges := len(graph.Rows)/graph.K, hostmemory.Indices(len(graph.Rows))
	slices.SortFunc(edges, func(a, b int) int { return cmp.Or(cmp.Compare(graph.Keys[a], graph.Keys[b]), a-b) })
	// A set's root is its least member, and begins its chain.
	sets, next, last := unionfind.New(n), slices.Repeat([]int32{-1}, n), make([]int32, n)
	for v := range last {
		last[v] = int32(v)
	}
	for _, edge := range edges {
		if a, b := sets.Find(int32(edge/graph.K)), sets.Find(graph.Rows[edge]); sets.Union(a, b) {
			a, b = min(a, b), max(a, b)
			next[last[a]], last[a] = b, last[b]
		}
	}
	for root := range int32(n) {
		for v := root; v >= 0 && sets.Find(root) == root; v = next[v] {
			order = append(order, v)
		}
	}
	return order
}
