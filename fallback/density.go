package fallback

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Density returns the rows for density clustering, for the duration of ctx.
func (p *Prepared) Density(ctx context.Context) ops.Density {
	return &density{index: index{Prepared: p, ctx: ctx}}
}

type density struct {
	index
	tags   kdtree.Marks[int32]
	floors kdtree.Marks[float64]
}

func (d *density) runTagged(s search) error {
	if d.tree != nil {
		if err := d.tree.Tag(d.ctx, &d.tags, s.tags); err != nil {
			return err
		}
	}
	s.marks, s.floors = d.tags, d.floors
	return d.run(&s)
}

var exhausted = math.Inf(-1) // the limit of a reach that wants no more

// bridge seeks a row's lightest edge.
type bridge struct {
	kdtree.Reach
	round *ops.BoruvkaRound
	// A sweep costs the same under any bound, so it finds each row's own edge, which later rounds reuse.
	bounded bool

	row   int
	bound float64
	best  ops.Edge
}

func (b *bridge) start(row, _ int) *kdtree.Reach {
	b.row, b.Tag, b.bound = row, b.round.Components[row], math.Inf(1)
	b.best = ops.Edge{Weight: math.Inf(1), Key: math.Inf(1), To: kdtree.NoRow}
	b.narrow()
	return &b.Reach
}

func (b *bridge) narrow() {
	floor := b.round.CoreKeys[b.row]
	if b.bounded {
		b.bound = b.round.Bounds[b.Tag].Load()
	}
	switch best := b.best; {
	case b.bound < floor:
		b.Limit = exhausted
	case b.bound < best.Weight:
		b.Limit, b.Tie, b.FloorLimit = b.bound, kdtree.NoRow, b.bound
	case best.Weight == floor: // no edge is lighter, so only a shorter one wins
		b.Limit, b.Tie, b.FloorLimit = best.Key, best.To, best.Weight
	default:
		b.Limit, b.Tie, b.FloorLimit = best.Weight, best.To, best.Weight
	}
}

func (b *bridge) Offer(row int32, key float64) {
	if edge := (ops.Edge{Weight: max(key, b.round.CoreKeys[row], b.round.CoreKeys[b.row]), Key: key, To: row}); edge.Before(b.best) {
		b.best = edge
		b.round.Bounds[b.Tag].Lower(edge.Weight)
		b.narrow()
	}
}

func (b *bridge) finish() {
	if b.best.Weight > b.bound {
		b.best = ops.Edge{Weight: b.bound, To: ops.NoEdge}
	}
	b.round.Edges[b.row] = b.best
}

func (d *density) MinOutgoingEdges(round ops.BoruvkaRound) error {
	if d.tree != nil && d.floors.Nodes == nil {
		if err := d.tree.Floor(d.ctx, &d.floors, round.CoreKeys); err != nil {
			return err
		}
	}
	return d.runTagged(search{asked: round.Active, tags: round.Components, newSeeker: func() seeker {
		return &bridge{round: &round, bounded: d.tree != nil}
	}})
}

// crowd adds up masses until it has enough.
type crowd struct {
	kdtree.Reach
	limit      float64
	masses     []uint64
	need, mass uint64
	crowded    []bool
}

func (c *crowd) start(row, _ int) *kdtree.Reach {
	c.mass, c.Reach = 0, kdtree.Reach{Limit: c.limit, Tie: kdtree.NoRow, Tag: int32(row)}
	c.Offer(c.Tag, 0)
	return &c.Reach
}

func (c *crowd) Offer(row int32, _ float64) {
	if c.masses == nil {
		c.mass++
	} else {
		c.mass += c.masses[row]
	}
	if c.mass >= c.need {
		c.Limit = exhausted
	}
}

func (c *crowd) finish() { c.crowded[c.Tag] = c.mass >= c.need }

func (d *density) CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error) {
	crowded := make([]bool, d.host.Rows)
	return crowded, d.run(&search{newSeeker: func() seeker { return &crowd{limit: limit, masses: masses, need: need, crowded: crowded} }})
}

// link joins a row to those it is offered: in haste, only to the first.
type link struct {
	kdtree.Reach
	search *search
	limit  float64
	forest unionfind.Sets
	whole  bool // whether the search covers every row

	row, lastTag int32
}

func (l *link) start(row, _ int) *kdtree.Reach {
	l.row, l.lastTag, l.Reach = int32(row), ops.NoComponent, kdtree.Reach{Limit: l.limit, Tie: kdtree.NoRow, Tag: l.search.tags[row]}
	return &l.Reach
}

func (l *link) Offer(row int32, _ float64) {
	if tag := l.search.tags[row]; tag != l.lastTag {
		l.lastTag = tag
		l.forest.Union(l.row, row)
	}
	if l.search.hasty {
		l.Limit = exhausted
	}
}

func (l *link) finish() { l.search.asked[l.row] = !l.whole || l.Limit == exhausted }

func (d *density) UnionNeighbors(limit float64, tags []int32, asked []bool, forest unionfind.Sets, hasty bool) error {
	s := search{asked: asked, tags: tags, hasty: hasty}
	if hasty && d.tree == nil {
		s.parts = 32
	}
	s.newSeeker = func() seeker { return &link{search: &s, limit: limit, forest: forest, whole: s.parts == 0} }
	return d.runTagged(s)
}

// leastTag keeps the least tag that it is offered.
type leastTag struct {
	kdtree.Reach
	tags, least []int32
	row         int
}

func (l *leastTag) start(row, _ int) *kdtree.Reach {
	l.row, l.Tag = row, ops.NoComponent
	return &l.Reach
}

func (l *leastTag) Offer(row int32, _ float64) {
	if l.Tag == ops.NoComponent || l.tags[row] < l.Tag {
		l.Tag = l.tags[row] // so that the rest of that cluster is passed over
	}
}

func (l *leastTag) finish() { l.least[l.row] = l.Tag }

func (d *density) MinComponents(limit float64, tags []int32) ([]int32, error) {
	least := slices.Clone(tags)
	return least, d.runTagged(search{asked: ops.Unassigned(tags), tags: tags, newSeeker: func() seeker {
		return &leastTag{Reach: kdtree.Reach{Limit: limit, Tie: kdtree.NoRow}, tags: tags, least: least}
	}})
}
