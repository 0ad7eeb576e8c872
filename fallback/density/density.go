// Package density is the CPU's neighbourhood searches for DBSCAN and HDBSCAN. Each is a knn.Collector,
// so that it runs on a kd-tree or by brute force.
package density

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/num/unionfind"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Open checks the values of a matrix that is in use, and returns its searches for the duration of ctx.
func Open(ctx context.Context, t *matrix.Storage, metric ops.Metric) (ops.Density, error) {
	rows, err := knn.Prepare(ctx, t, metric)
	if err != nil {
		return nil, err
	}
	return &density{Index: rows.Index(ctx), ctx: ctx, rows: rows}, nil
}

type density struct {
	ops.Index
	ctx        context.Context
	rows       *knn.Prepared
	components kdtree.Marks[int32]
	coreKeys   kdtree.Marks[float64]
}

// runWithComponents runs a search in which each query skips the rows of one component, and those of none.
// One copy of a row is enough for each such search, since its copies are as near and have the same core distance.
func (d *density) runWithComponents(s knn.Search) error {
	if d.rows.Tree() != nil {
		if err := d.rows.Tree().MarkComponents(d.ctx, &d.components, s.Components); err != nil {
			return err
		}
	}
	s.ComponentMarks, s.CoreMarks, s.OneCopy = d.components, d.coreKeys, true
	return d.rows.Run(d.ctx, &s)
}

var stopSearch = math.Inf(-1) // as a bound, it ends the query

// coreTest decides whether a row is a core point. It stops as soon as its neighbours' masses are enough.
type coreTest struct {
	kdtree.Bound
	limit      float64
	masses     []uint64
	need, mass uint64
	isCore     []bool
}

func (c *coreTest) Start(row, _ int) *kdtree.Bound {
	c.mass, c.Bound = 0, kdtree.Bound{Limit: c.limit, Tie: kdtree.NoRow, Component: int32(row)}
	c.Offer(c.Component, 0)
	return &c.Bound
}

func (c *coreTest) Offer(row int32, _ float64) {
	if c.masses == nil {
		c.mass++
	} else {
		c.mass += c.masses[row]
	}
	if c.mass >= c.need {
		c.Limit = stopSearch
	}
}

func (c *coreTest) Finish() { c.isCore[c.Component] = c.mass >= c.need }

func (d *density) CorePoints(limit float64, masses []uint64, need uint64) ([]bool, error) {
	isCore, firsts, s := hostmemory.Make[bool](d.rows.Rows()), d.rows.FirstCopies(limit), knn.Search{OneCopy: true}
	if firsts != nil {
		masses, s.Active = poolMasses(firsts, masses), onlyFirsts(firsts, slices.Repeat([]bool{true}, len(firsts)))
	}
	s.NewCollector = func() knn.Collector { return &coreTest{limit: limit, masses: masses, need: need, isCore: isCore} }
	err := d.rows.Run(d.ctx, &s)
	shareWithCopies(firsts, isCore)
	return isCore, err
}

// unionNeighbors merges a row's set with its neighbours'; with EarlyExit, only with the first that it finds.
type unionNeighbors struct {
	kdtree.Bound
	search *knn.Search
	limit  float64
	sets   unionfind.Sets
	whole  bool // whether the search covers every row

	row, lastComponent int32
}

func (l *unionNeighbors) Start(row, _ int) *kdtree.Bound {
	l.row, l.lastComponent, l.Bound = int32(row), ops.NoComponent, kdtree.Bound{Limit: l.limit, Tie: kdtree.NoRow, Component: l.search.Components[row]}
	return &l.Bound
}

func (l *unionNeighbors) Offer(row int32, _ float64) {
	if component := l.search.Components[row]; component != l.lastComponent {
		l.lastComponent = component
		l.sets.Union(l.row, row)
	}
	if l.search.EarlyExit {
		l.Limit = stopSearch
	}
}

func (l *unionNeighbors) Finish() { l.search.Active[l.row] = !l.whole || l.Limit == stopSearch }

func (d *density) UnionNeighbors(limit float64, components []int32, active []bool, sets unionfind.Sets, earlyExit bool) error {
	for row, first := range d.rows.FirstCopies(limit) {
		if int(first) != row && components[row] != ops.NoComponent {
			sets.Union(first, int32(row))
			active[row] = active[row] && (earlyExit || !active[first]) // a whole search from the first serves its copies
		}
	}
	s := knn.Search{Active: active, Components: components, EarlyExit: earlyExit}
	if earlyExit && d.rows.Tree() == nil {
		s.Parts = 32
	}
	s.NewCollector = func() knn.Collector {
		return &unionNeighbors{search: &s, limit: limit, sets: sets, whole: s.Parts == 0}
	}
	return d.runWithComponents(s)
}

// minComponent finds the least component id among a row's neighbours, which labels a border point.
type minComponent struct {
	kdtree.Bound
	components, least []int32
	row               int
}

func (l *minComponent) Start(row, _ int) *kdtree.Bound {
	l.row, l.Component = row, ops.NoComponent
	return &l.Bound
}

func (l *minComponent) Offer(row int32, _ float64) {
	if l.Component == ops.NoComponent || l.components[row] < l.Component {
		l.Component = l.components[row] // so that the rest of that cluster is skipped
	}
}

func (l *minComponent) Finish() { l.least[l.row] = l.Component }

func (d *density) MinComponents(limit float64, components []int32) ([]int32, error) {
	least, firsts := hostmemory.Clone(components), d.rows.FirstCopies(limit)
	err := d.runWithComponents(knn.Search{Active: onlyFirsts(firsts, ops.Unassigned(components)), Components: components, NewCollector: func() knn.Collector {
		return &minComponent{Bound: kdtree.Bound{Limit: limit, Tie: kdtree.NoRow}, components: components, least: least}
	}})
	shareWithCopies(firsts, least)
	return least, err
}
