package fallback

import (
	"context"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// OpenIndex checks the values of a table that is in use, and returns its index for the duration of ctx.
func OpenIndex(ctx context.Context, t *matrix.Storage, metric ops.Metric) (ops.Index, error) {
	host, err := t.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	p, err := Prepare(ctx, host, metric)
	if err != nil {
		return nil, err
	}
	return p.Index(ctx), nil
}

// Prepared is rows that are ready for any number of searches at once. It goes on reading them.
type Prepared struct {
	host     matrix.Host
	metric   ops.Metric
	tree     *kdtree.Tree // or else
	panels   *panels
	scanners sync.Pool
}

// Prepare checks the values of the rows, and builds a tree of them or else the filter's copy.
func Prepare(ctx context.Context, h matrix.Host, metric ops.Metric) (*Prepared, error) {
	p := &Prepared{host: h, metric: metric}
	err := Check(ctx, h)
	if err == nil {
		p.tree, err = kdtree.Build(ctx, h, metric)
	}
	if err == nil && p.tree == nil {
		p.panels, err = newPanels(ctx, h, metric, simd.Filters()[0])
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Check is valid.Check of "X", on every core.
func Check(ctx context.Context, h matrix.Host) error {
	if h.Float32 {
		return (&rows[float32]{Host: h, ctx: ctx, values: h.Float32s, workers: parallel.Workers()}).measure()
	}
	return (&rows[float64]{Host: h, ctx: ctx, values: h.Float64s, workers: parallel.Workers()}).measure()
}

// Tree returns the rows' tree, or nil if they have none.
func (p *Prepared) Tree() *kdtree.Tree { return p.tree }

// Index returns the rows' index for the duration of ctx.
func (p *Prepared) Index(ctx context.Context) ops.Index { return &index{Prepared: p, ctx: ctx} }

type index struct {
	*Prepared
	ctx context.Context
}

// seeker is what one query at a time does with the rows in its reach.
type seeker interface {
	kdtree.Seeker
	// start begins a query of one part of the rows. Its reach is the seeker's to shrink.
	start(query, part int) *kdtree.Reach
	finish()
}

// search is a batch of queries, each with a seeker.
type search struct {
	queries *matrix.Host // nil for the index's own rows
	asked   []bool       // of those; nil for all
	parts   int          // that the rows are cut into; see index.partsFor
	// In haste, a tree is walked from the left, and a sweep covers only the first part.
	hasty     bool
	tags      []int32
	marks     kdtree.Marks[int32] // of the tags, if there is a tree
	floors    kdtree.Marks[float64]
	newSeeker func() seeker
}

func (x *index) newSearch(queries *matrix.Storage) (s search, count int, err error) {
	if queries == nil {
		return s, x.host.Rows, nil
	}
	host, err := queries.HostInUse(x.ctx)
	if err == nil {
		err = Check(x.ctx, host)
	}
	return search{queries: &host}, host.Rows, err
}

// self returns the tag that leaves a query out of its own answer.
func (s *search) self(query int) int32 {
	if s.queries != nil {
		return ops.NoComponent
	}
	return int32(query)
}

func (x *index) run(s *search) error {
	if x.tree == nil {
		return x.sweep(s)
	}
	count, workers := x.host.Rows, parallel.Workers()
	if s.queries != nil {
		count = s.queries.Rows
	}
	return parallel.Blocks(x.ctx, workers, count, min(max(count/workers/4, 16), 256), func(_, start, end int) {
		own := s.newSeeker()
		walk := kdtree.Walk{Tree: x.tree, Tags: s.marks, Floors: s.floors, LeftFirst: s.hasty, Seeker: own}
		for i := start; i < end && x.ctx.Err() == nil; i++ {
			query, directed := i, i < x.tree.Count
			switch {
			case s.queries != nil:
				directed = ops.Prepare(walk.Query[:], s.queries, i, x.metric)
			case directed: // In the tree's order, each of its own rows finds in cache what the last one read.
				query = int(x.tree.Rows[i])
			default:
				query = int(x.tree.Undirected()[i-x.tree.Count])
			}
			if s.asked != nil && !s.asked[query] {
				continue
			}
			if s.queries == nil && directed {
				x.tree.Point(&walk.Query, i)
			}
			walk.Reach = own.start(query, 0)
			walkFrom(&walk, directed)
			own.finish()
		}
	})
}

func walkFrom(walk *kdtree.Walk, directed bool) {
	if directed {
		walk.Run()
	} else {
		walk.RunUndirected()
	}
}
