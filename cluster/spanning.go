package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// eachRow visits [0, n) in parallel, in blocks that suit a few operations on each.
func eachRow(ctx context.Context, n int, visit func(row int)) error {
	return parallel.Blocks(ctx, parallel.Workers(), n, 1<<13, func(_, start, end int) {
		for row := start; row < end; row++ {
			visit(row)
		}
	})
}

// branch is an edge of the spanning tree. Weights and keys are in the units of the metric's keys.
type branch struct {
	weight, key float64
	low, high   int32
}

func branchOf(row int32, e ops.Edge) branch {
	return branch{e.Weight, e.Key, min(row, e.To), max(row, e.To)}
}

// compareBranches is a total order, so there is one lightest tree. Among one row's edges it is that of
// ops.Edge.Before.
func compareBranches(a, b branch) int {
	switch {
	case a.weight < b.weight:
		return -1
	case a.weight > b.weight:
		return 1
	default:
		return cmp.Or(cmp.Compare(a.key, b.key), int(a.low-b.low), int(a.high-b.high))
	}
}

// boruvka joins each component to the one across its lightest edge, until one is left.
//
// Most rows need no search in most rounds. An edge stays a row's lightest until its ends are joined, and
// is then a floor under the next. A row's nearest neighbours often prove its edge. And the largest
// component sits each round out, as the others' edges are enough to halve their number.
type boruvka struct {
	ops.BoruvkaRound
	ctx    context.Context
	near   ops.Neighbors // of each row, unless K is zero
	spent  []bool        // whether a row's neighbours are all in its component
	forest unionfind.Sets

	roots, sizes, winners []int32 // the last two by component
	branches              []branch
	found                 atomic.Int64
}

// spanningTree returns the lightest tree under mutual reachability, in order. cores has each row's core key.
func spanningTree(ctx context.Context, rows ops.Density, cores []float64, near ops.Neighbors, report func(done int)) ([]branch, error) {
	n := len(cores)
	b := &boruvka{
		BoruvkaRound: ops.BoruvkaRound{CoreKeys: cores, Components: make([]int32, n), Bounds: make([]ops.Bound, n), Active: make([]bool, n), Edges: make([]ops.Edge, n)},
		ctx:          ctx, near: near, spent: make([]bool, n), forest: make(unionfind.Sets, n),
		roots: make([]int32, n), sizes: make([]int32, n), winners: make([]int32, n), branches: make([]branch, n-1),
	}
	err := eachRow(ctx, n, func(i int) {
		row := int32(i)
		b.Components[i], b.forest[i], b.roots[i], b.sizes[i], b.winners[i] = row, row, row, 1, ops.NoEdge
		b.Bounds[i], b.Edges[i], b.spent[i] = ops.Unbounded, ops.Edge{Weight: cores[i], To: ops.NoEdge}, near.K == 0
	})
	for largest := int32(0); err == nil && len(b.roots) > 1; largest = b.regroup() {
		if err = b.round(rows, largest); err != nil {
			return nil, err
		}
		report(int(b.found.Load()))
	}
	if err != nil {
		return nil, err
	}
	return b.branches, sortBranches(ctx, b.branches)
}

func (b *boruvka) round(rows ops.Density, resting int32) error {
	n := len(b.Edges)
	var searching atomic.Bool
	err := cmp.Or(eachRow(b.ctx, n, b.recall), eachRow(b.ctx, n, func(row int) {
		component, edge := b.Components[row], &b.Edges[row]
		b.Active[row] = edge.To == ops.NoEdge && component != resting && edge.Weight <= b.Bounds[component].Load()
		if b.Active[row] && !searching.Load() {
			searching.Store(true)
		}
	}))
	if err == nil && searching.Load() {
		err = rows.MinOutgoingEdges(b.BoruvkaRound)
	}
	if err != nil {
		return err
	}
	// Once the context has ended, no later step does anything.
	return cmp.Or(
		eachRow(b.ctx, n, func(row int) {
			if b.Edges[row].To != ops.NoEdge && b.Components[row] != resting {
				b.nominate(int32(row))
			}
		}),
		b.join(),
		eachRow(b.ctx, n, func(row int) { b.Components[row] = b.forest.Find(b.Components[row]) }))
}

// recall brings up to date what is known of a row's edge without a search.
func (b *boruvka) recall(row int) {
	own, edge := b.Components[row], &b.Edges[row]
	if edge.To != ops.NoEdge && b.Components[edge.To] == own {
		edge.To = ops.NoEdge
	}
	if edge.To != ops.NoEdge {
		b.Bounds[own].Lower(edge.Weight)
		return
	}
	if b.spent[row] {
		return
	}
	best, keys := ops.Edge{Weight: math.Inf(1)}, b.near.Keys[row*b.near.K:][:b.near.K]
	for i, to := range b.near.Rows[row*b.near.K:][:b.near.K] {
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
	// A row that is not listed comes after the last that is.
	if last := keys[len(keys)-1]; best.Weight <= last {
		*edge = best
	} else {
		edge.Weight, b.spent[row] = max(edge.Weight, last), math.IsInf(best.Weight, 1)
	}
}

// nominate makes a row's edge its component's, unless a lighter one is.
func (b *boruvka) nominate(row int32) {
	winner, own := &b.winners[b.Components[row]], branchOf(row, b.Edges[row])
	for {
		rival := atomic.LoadInt32(winner)
		if rival != ops.NoEdge && compareBranches(branchOf(rival, b.Edges[rival]), own) < 0 || atomic.CompareAndSwapInt32(winner, rival, row) {
			return
		}
	}
}

// join adds the winning edges. Two components may have chosen the same, but they make no other cycle.
func (b *boruvka) join() error {
	return parallel.Blocks(b.ctx, parallel.Workers(), len(b.roots), 1<<11, func(_, start, end int) {
		added := make([]branch, 0, end-start)
		for _, root := range b.roots[start:end] {
			if row := b.winners[root]; row != ops.NoEdge && b.forest.Union(row, b.Edges[row].To) {
				added = append(added, branchOf(row, b.Edges[row]))
			}
			b.winners[root], b.Bounds[root] = ops.NoEdge, ops.Unbounded
		}
		copy(b.branches[int(b.found.Add(int64(len(added))))-len(added):], added)
	})
}

// regroup drops the roots that have been joined to others, and returns the largest component.
func (b *boruvka) regroup() (largest int32) {
	b.roots = slices.DeleteFunc(b.roots, func(root int32) bool {
		now := b.Components[root]
		if now != root {
			b.sizes[now] += b.sizes[root]
		}
		return now != root
	})
	return slices.MaxFunc(b.roots, func(x, y int32) int { return int(b.sizes[x] - b.sizes[y]) })
}

// sortBranches partitions them in parallel until the parts are small, and then sorts those.
func sortBranches(ctx context.Context, branches []branch) error {
	const small, sampled = 1 << 12, 31
	for parts := [][]branch{branches}; len(parts) > 0; {
		halves := make([][]branch, 2*len(parts))
		err := parallel.Blocks(ctx, parallel.Workers(), len(parts), 1, func(_, i, _ int) {
			part := parts[i]
			if len(part) <= small {
				slices.SortFunc(part, compareBranches)
				return
			}
			var sample [sampled]branch
			for j := range sample {
				sample[j] = part[j*(len(part)/sampled)]
			}
			slices.SortFunc(sample[:], compareBranches)
			cut := 0
			for j, e := range part {
				if compareBranches(e, sample[sampled/2]) < 0 {
					part[j], part[cut] = part[cut], e
					cut++
				}
			}
			halves[2*i], halves[2*i+1] = part[:cut], part[cut:]
		})
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(halves, func(part []branch) bool { return part == nil })
	}
	return nil
}
