package density

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mstEdge is an edge of the minimum spanning tree, which the component of the row from chose. weight is its rows'
// mutual reachability and key their plain distance, both as keys of the metric (see ops.Metric).
type mstEdge struct {
	weight, key float64
	from, to    int32
}

func mstEdgeOf(row int32, e ops.Edge) mstEdge {
	return mstEdge{e.Weight, e.Key, row, e.To}
}

// compareEdges is a total order, which makes the minimum spanning tree unique. Among the edges of one row it
// agrees with ops.Edge.Before.
func compareEdges(a, b mstEdge) int {
	switch {
	case a.weight < b.weight:
		return -1
	case a.weight > b.weight:
		return 1
	default:
		return cmp.Or(cmp.Compare(a.key, b.key), int(min(a.from, a.to)-min(b.from, b.to)), int(max(a.from, a.to)-max(b.from, b.to)))
	}
}

// boruvka is the state of Boruvka's algorithm: in each round, every component merges with the one at the far end
// of its lightest outgoing edge, until one is left.
//
// Three shortcuts spare most rows a search in most rounds. A row's lightest outgoing edge stays valid until its
// ends are in one component, and its weight is then a lower bound on the next. A row's k nearest neighbours often
// prove which edge is lightest. And after the first round the largest component is skipped, since the edges of the
// others are enough to halve their number.
type boruvka struct {
	boruvkaRound
	ctx       context.Context
	knn       ops.Neighbors // of each row, unless K is zero
	exhausted []bool        // by row: all its nearest neighbours are in its own component
	sets      unionfind.Sets

	roots        []int32 // the ids of the components that are left
	sizes        []int32 // by component id
	lightestRows []int32 // by component id: the row that has its lightest outgoing edge
	mst          []mstEdge
	found        atomic.Int64 // how much of mst is filled
}

func (d *density) SpanningTree(r ops.SpanningTreeRequest) (ops.SpanningTree, error) {
	cores, graph, err := d.coreDistances(r)
	if err != nil {
		return ops.SpanningTree{}, err
	}
	r.Report(0)
	scaled := cores
	if r.CoreScale != 1 {
		scaled = floats.ScaleTo(make([]float64, len(cores)), r.CoreScale, cores)
	}
	tree, err := minimumSpanningTree(d.ctx, d, scaled, graph, r)
	tree.CoreKeys = cores
	return tree, err
}

// minimumSpanningTree returns the tree under mutual reachability. cores has each row's core distance, as a key.
func minimumSpanningTree(ctx context.Context, rows *density, cores []float64, knn ops.Neighbors, r ops.SpanningTreeRequest) (tree ops.SpanningTree, err error) {
	n := len(cores)
	b := &boruvka{
		boruvkaRound: boruvkaRound{CoreKeys: cores, Components: hostmemory.Make[int32](n), Bounds: hostmemory.Make[weightBound](n), Active: hostmemory.Make[bool](n), Edges: hostmemory.Make[ops.Edge](n)},
		ctx:          ctx, knn: knn, exhausted: hostmemory.Make[bool](n), sets: make(unionfind.Sets, n),
		roots: hostmemory.Make[int32](n), sizes: hostmemory.Make[int32](n), lightestRows: hostmemory.Make[int32](n), mst: hostmemory.Make[mstEdge](n - 1),
	}
	err = parallel.Each(ctx, n, func(i int) {
		row := int32(i)
		b.Components[i], b.sets[i], b.roots[i], b.sizes[i], b.lightestRows[i] = row, row, row, 1, ops.NoEdge
		b.Bounds[i], b.Edges[i], b.exhausted[i] = unbounded, ops.Edge{Weight: cores[i], To: ops.NoEdge}, knn.K == 0
	})
	if r.RowFragments {
		tree.Fragments, tree.FragmentCount = hostmemory.Clone(b.Components), n
	}
	for largest := int32(ops.NoComponent); err == nil && len(b.roots) > 1; {
		if err = b.round(rows, largest); err != nil {
			return tree, err
		}
		if largest = b.compactRoots(); tree.Fragments == nil {
			tree.FragmentCount = len(b.roots)
			tree.Fragments, err = b.numberComponents()
		}
		r.Report(int(b.found.Load()))
	}
	if err != nil {
		return tree, err
	}
	tree.Edges = hostmemory.Make[ops.TreeEdge](n - 1)
	return tree, cmp.Or(parallel.Sort(ctx, b.mst, compareEdges), parallel.Each(ctx, n-1, func(i int) {
		e := b.mst[i]
		from, to := tree.Fragments[e.from], tree.Fragments[e.to]
		if tree.Edges[i] = (ops.TreeEdge{Weight: e.weight, From: ^from, To: to}); from == to {
			tree.Edges[i].From = e.from
		}
	}))
}

// numberComponents returns each row's component as an index of roots.
func (b *boruvka) numberComponents() ([]int32, error) {
	numbers := hostmemory.Make[int32](len(b.Components))
	for i, root := range b.roots {
		numbers[root] = int32(i)
	}
	return numbers, parallel.Each(b.ctx, len(numbers), func(row int) {
		if root := b.Components[row]; int(root) != row {
			numbers[row] = numbers[root]
		}
	})
}

// round is one round of Boruvka's algorithm. It searches only from the rows whose edge is unknown and could still
// be their component's lightest.
func (b *boruvka) round(rows *density, skipped int32) error {
	n := len(b.Edges)
	var searching atomic.Bool
	err := cmp.Or(parallel.Each(b.ctx, n, b.updateEdge), parallel.Each(b.ctx, n, func(row int) {
		component, edge := b.Components[row], &b.Edges[row]
		b.Active[row] = edge.To == ops.NoEdge && component != skipped && edge.Weight <= b.Bounds[component].Load()
		if b.Active[row] && !searching.Load() {
			searching.Store(true)
		}
	}))
	if err == nil && searching.Load() {
		err = rows.minOutgoingEdges(b.boruvkaRound)
	}
	if err != nil {
		return err
	}
	// Once the context has ended, no later step does anything.
	return cmp.Or(
		parallel.Each(b.ctx, n, func(row int) {
			if b.Edges[row].To != ops.NoEdge && b.Components[row] != skipped {
				b.offerEdge(int32(row))
			}
		}),
		b.mergeComponents(),
		parallel.Each(b.ctx, n, func(row int) { b.Components[row] = b.sets.Find(b.Components[row]) }))
}

// updateEdge finds what it can of a row's lightest outgoing edge without a search: from the last round, or from
// the row's nearest neighbours. If the edge stays unknown, its Weight is a lower bound.
func (b *boruvka) updateEdge(row int) {
	own, edge := b.Components[row], &b.Edges[row]
	if edge.To != ops.NoEdge && b.Components[edge.To] == own {
		edge.To = ops.NoEdge
	}
	if edge.To != ops.NoEdge {
		b.Bounds[own].Lower(edge.Weight)
		return
	}
	if b.exhausted[row] {
		return
	}
	best, keys := ops.Edge{Weight: math.Inf(1)}, b.knn.Keys[row*b.knn.K:][:b.knn.K]
	for i, to := range b.knn.Rows[row*b.knn.K:][:b.knn.K] {
		if keys[i] > best.Weight {
			break
		}
		if b.Components[to] != own {
			if e := (ops.Edge{Weight: max(keys[i], b.CoreKeys[row], b.CoreKeys[to]), Key: keys[i], To: to}); e.Before(best) {
				best = e
			}
		}
	}
	b.Bounds[own].Lower(best.Weight)
	// Any row outside the k nearest is at least as far as the last of them, and so has no lighter edge.
	if last := keys[len(keys)-1]; best.Weight <= last {
		*edge = best
	} else {
		edge.Weight, b.exhausted[row] = max(edge.Weight, last), math.IsInf(best.Weight, 1)
	}
}

// offerEdge is an atomic argmin: it records the row if its edge is the lightest so far out of its component.
func (b *boruvka) offerEdge(row int32) {
	lightest, own := &b.lightestRows[b.Components[row]], mstEdgeOf(row, b.Edges[row])
	for {
		current := atomic.LoadInt32(lightest)
		if current != ops.NoEdge && compareEdges(mstEdgeOf(current, b.Edges[current]), own) < 0 || atomic.CompareAndSwapInt32(lightest, current, row) {
			return
		}
	}
}

// mergeComponents adds each component's lightest edge to the tree. Two may have chosen the same edge, which the
// union-find drops; the total order rules out any other cycle.
func (b *boruvka) mergeComponents() error {
	return parallel.Blocks(b.ctx, parallel.Workers(), len(b.roots), 1<<11, func(_, start, end int) {
		added := make([]mstEdge, 0, end-start)
		for _, root := range b.roots[start:end] {
			if row := b.lightestRows[root]; row != ops.NoEdge && b.sets.Union(row, b.Edges[row].To) {
				added = append(added, mstEdgeOf(row, b.Edges[row]))
			}
			b.lightestRows[root], b.Bounds[root] = ops.NoEdge, unbounded
		}
		copy(b.mst[int(b.found.Add(int64(len(added))))-len(added):], added)
	})
}

// compactRoots drops the ids of components that were merged into others, and returns the id of the largest.
func (b *boruvka) compactRoots() (largest int32) {
	b.roots = slices.DeleteFunc(b.roots, func(root int32) bool {
		now := b.Components[root]
		if now != root {
			b.sizes[now] += b.sizes[root]
		}
		return now != root
	})
	return slices.MaxFunc(b.roots, func(x, y int32) int { return int(b.sizes[x] - b.sizes[y]) })
}
