package density

import (
	"math"

	"github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// minEdge finds a row's lightest edge to another component, for a round of Boruvka's algorithm. An edge
// weighs the mutual reachability distance, as a key: the greatest of its own and its ends' core distances.
type minEdge struct {
	kdtree.Bound
	round *boruvkaRound
	// Whether to prune by the component's lightest edge so far. A scan gains less from that bound than a
	// kd-tree does, so it finds each row's own lightest edge instead, which later rounds reuse.
	bounded bool

	row   int
	bound float64
	best  ops.Edge
}

func (b *minEdge) Start(row, _ int) *kdtree.Bound {
	b.row, b.Component, b.bound = row, b.round.Components[row], math.Inf(1)
	b.best = ops.Edge{Weight: math.Inf(1), Key: math.Inf(1), To: kdtree.NoRow}
	b.tighten()
	return &b.Bound
}

func (b *minEdge) tighten() {
	core := b.round.CoreKeys[b.row]
	if b.bounded {
		b.bound = b.round.Bounds[b.Component].Load()
	}
	switch best := b.best; {
	case b.bound < core:
		b.Limit = stopSearch
	case b.bound < best.Weight:
		b.Limit, b.Tie, b.CoreLimit = b.bound, kdtree.NoRow, b.bound
	case best.Weight == core: // no edge is lighter, so only a shorter one wins
		b.Limit, b.Tie, b.CoreLimit = best.Key, best.To, best.Weight
	default:
		b.Limit, b.Tie, b.CoreLimit = best.Weight, best.To, best.Weight
	}
}

func (b *minEdge) Offer(row int32, key float64) {
	if edge := (ops.Edge{Weight: max(key, b.round.CoreKeys[row], b.round.CoreKeys[b.row]), Key: key, To: row}); edge.Before(b.best) {
		b.best = edge
		b.round.Bounds[b.Component].Lower(edge.Weight)
		b.tighten()
	}
}

func (b *minEdge) Finish() {
	if b.best.Weight > b.bound {
		b.best = ops.Edge{Weight: b.bound, To: ops.NoEdge}
	}
	b.round.Edges[b.row] = b.best
}

// minOutgoingEdges finds each active row's lightest edge to another component. If that edge is heavier than
// its component's bound, the search may be pruned, and give NoEdge with a lower bound on the weight.
// A row whose first copy is in its component is made inactive, since that copy's edge comes before its own.
func (d *density) minOutgoingEdges(round boruvkaRound) error {
	if d.rows.Tree() != nil && d.coreKeys.Nodes == nil {
		if err := d.rows.Tree().MarkCoreKeys(d.ctx, &d.coreKeys, round.CoreKeys); err != nil {
			return err
		}
	}
	for row, first := range d.rows.FirstCopies(math.Inf(1)) {
		if int(first) != row && round.Components[first] == round.Components[row] {
			round.Active[row] = false
		}
	}
	return d.runWithComponents(knn.Search{Active: round.Active, Components: round.Components, NewCollector: func() knn.Collector {
		return &minEdge{round: &round, bounded: d.rows.Tree() != nil}
	}})
}
