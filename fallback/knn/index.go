// Package knn is nearest-neighbour search on the CPU. Exact search walks a kd-tree where one prunes well,
// and is otherwise brute force behind the prefilter of package distance. Approximate search is NN-descent.
package knn

import (
	"context"
	"sync"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open checks the values of a matrix that is in use, and returns its index for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage, metric ops.Metric) (ops.Index, error) {
	p, err := Prepare(ctx, t, metric)
	if err != nil {
		return nil, err
	}
	return p.Index(ctx), nil
}

// Prepared is the search structure of some rows, which it goes on reading. It is safe for concurrent use.
type Prepared struct {
	host     matrix.Host
	metric   ops.Metric
	tree     *kdtree.Tree     // nil for brute force
	panels   *distance.Panels // nil with a tree
	scanners sync.Pool
}

// Prepare checks the values of rows that are in use, and builds their kd-tree, or else their quantised panels.
func Prepare(ctx context.Context, t *matrix.Storage, metric ops.Metric) (*Prepared, error) {
	h, err := distance.Checked(ctx, t)
	p := &Prepared{host: h, metric: metric}
	if err == nil {
		p.tree, err = kdtree.Build(ctx, h, metric)
	}
	if err == nil && p.tree == nil {
		p.panels, err = distance.NewPanels(ctx, h, metric, simd.Filters()[0])
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Rows returns the number of rows.
func (p *Prepared) Rows() int { return p.host.Rows }

// Tree returns the rows' tree, or nil if they have none.
func (p *Prepared) Tree() *kdtree.Tree { return p.tree }

// Index returns the rows' index for the duration of ctx.
func (p *Prepared) Index(ctx context.Context) ops.Index { return &index{Prepared: p, ctx: ctx} }

type index struct {
	*Prepared
	ctx context.Context
}

// A Collector gathers the result of one query at a time, from the rows that a search offers it.
type Collector interface {
	kdtree.Collector
	// Start begins a query of one part of the rows. It returns the pruning bound, which the collector
	// tightens as it is offered rows.
	Start(query, part int) *kdtree.Bound
	Finish()
}

// Search is a batch of queries.
type Search struct {
	queries *matrix.Host // nil for the index's own rows
	Active  []bool       // which of its own rows are queries; nil for all
	Parts   int          // that brute force cuts the rows into, each with a collector of its own; 0 means 1
	// EarlyExit is for collectors that want any one row: a tree is walked from the left rather than
	// nearest first, and brute force covers only the first part.
	EarlyExit bool

	Components     []int32               // optional: each row's component id; see kdtree.Bound
	ComponentMarks kdtree.Marks[int32]   // the same, laid out for the tree
	CoreMarks      kdtree.Marks[float64] // optional: each row's core distance as a key, laid out for the tree

	NewCollector func() Collector
}

func (x *index) newSearch(queries *matrix.Storage) (s Search, count int, err error) {
	if queries == nil {
		return s, x.host.Rows, nil
	}
	host, err := distance.Checked(x.ctx, queries)
	return Search{queries: &host}, host.Rows, err
}

// self returns the row that a query leaves out of its answer: itself, if it is one of the index's rows.
func (s *Search) self(query int) int32 {
	if s.queries != nil {
		return ops.NoComponent
	}
	return int32(query)
}

// Run offers each query's collector the rows within its bound, on every core.
func (p *Prepared) Run(ctx context.Context, s *Search) error {
	if p.tree == nil {
		return p.bruteForce(ctx, s)
	}
	count, workers := p.host.Rows, parallel.Workers()
	if s.queries != nil {
		count = s.queries.Rows
	}
	return parallel.Blocks(ctx, workers, count, min(max(count/workers/4, 16), 256), func(_, start, end int) {
		own := s.NewCollector()
		walk := kdtree.Walk{Tree: p.tree, Components: s.ComponentMarks, CoreKeys: s.CoreMarks, LeftFirst: s.EarlyExit, Collector: own}
		for i := start; i < end && ctx.Err() == nil; i++ {
			query, directed := i, i < p.tree.Count
			switch {
			case s.queries != nil:
				directed = ops.Prepare(walk.Query[:], s.queries, i, p.metric)
			case directed: // Its own rows go in leaf order, so that each finds in cache what the last one read.
				query = int(p.tree.Rows[i])
			default:
				query = int(p.tree.Undirected()[i-p.tree.Count])
			}
			if s.Active != nil && !s.Active[query] {
				continue
			}
			if s.queries == nil && directed {
				p.tree.Point(&walk.Query, i)
			}
			walk.Bound = own.Start(query, 0)
			walkFrom(&walk, directed)
			own.Finish()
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
