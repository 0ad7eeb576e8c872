// Package hierarchy is the operations of agglomerative clustering on the CPU: ops.WardSearch and ops.MatrixLinkage.
package hierarchy

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// packetQueries is how many queries share each tile while it is in the cache.
const packetQueries = 8 * simd.ScreenRows

type wardSearch struct {
	*ops.Centroids
	ctx     context.Context
	team    *parallel.Team
	tiles   []tile
	workers []*worker
}

// OpenWard returns the search among c's clusters, for the duration of ctx.
//
// It skips the tiles of clusters whose bounding boxes are out of a query's reach, filters the others in float32, and
// measures what is left in float64.
func OpenWard(ctx context.Context, c *ops.Centroids, team *parallel.Team) ops.WardSearch {
	count, size := parallel.CeilDiv(len(c.Sizes), tileClusters), tileClusters*(c.Cols+3)
	s := &wardSearch{Centroids: c, ctx: ctx, team: team, tiles: hostmemory.Make[tile](count)}
	s.workers = make([]*worker, s.team.Size())
	origins, operands := hostmemory.Make[float64](count*c.Cols), hugepage.Make[float32](count*size)
	for i := range s.tiles {
		s.tiles[i].origin, s.tiles[i].operand = origins[i*c.Cols:][:c.Cols], operands[i*size:][:size]
	}
	return s
}

func (s *wardSearch) Nearest(lists []ops.Candidates, live, queries []int32) error {
	tiles := s.tiles[:parallel.CeilDiv(len(live), tileClusters)]
	_ = s.team.Blocks(s.ctx, len(tiles), 1, func(id, i, _ int) {
		tiles[i].slots = live[i*tileClusters : min((i+1)*tileClusters, len(live))]
		tiles[i].pack(s.Centroids, s.worker(id).centers)
	})
	packet := min(packetQueries, parallel.RoundUp(parallel.CeilDiv(len(queries), s.team.Size()), simd.ScreenRows))
	return s.team.Blocks(s.ctx, len(queries), packet, func(id, start, end int) {
		w := s.worker(id)
		w.start(lists[start:end], live, queries[start:end])
		// The nearest tiles come first, so that the limits tighten soon.
		own := int(queries[(start+end)/2]) / tileClusters
		for step := range tiles {
			if step%64 == 63 && s.ctx.Err() != nil {
				return
			}
			w.visit(&tiles[(own+len(tiles)+(step+1)/2*(step%2*2-1))%len(tiles)])
		}
	})
}

func (s *wardSearch) worker(id int) *worker {
	if s.workers[id] == nil {
		s.workers[id] = &worker{
			costs: s.NewCosts(), centers: hostmemory.Make[float64](min(len(s.Sizes), tileClusters) * s.Cols),
			left: hostmemory.Make[float32](simd.ScreenRows * (s.Cols + 4)),
		}
	}
	return s.workers[id]
}

// reach is a bound on the squared distance to any cluster that matters, which grows with that cluster's weight.
type reach struct{ slope, intercept float64 }

func (r reach) at(weight float64) float64 { return r.slope*weight + r.intercept }

type query struct {
	box
	reach
	slot           int32
	weight, margin float64
	center         []float64
	list           *ops.Candidates
}

func (q *query) tighten() {
	q.slope = ops.CostSlack * q.list[ops.ListLength-1].Cost
	q.intercept = q.slope*q.weight + q.margin
}

// worker is one goroutine's packet of queries.
type worker struct {
	box     // of all the queries
	reach   // of any
	queries []query
	costs   ops.Costs
	centers []float64
	left    []float32
	screen  simd.Screen
}

func (w *worker) start(lists []ops.Candidates, live, places []int32) {
	c := w.costs.Centroids
	w.queries = w.queries[:0]
	for i, place := range places {
		q := query{slot: live[place], weight: c.Weight(live[place]), center: w.centers[i*c.Cols:][:c.Cols], list: &lists[i]}
		center(q.center, c, q.slot)
		q.box, q.margin = boxOf(q.center, c.Leads), ops.CentroidMargin(simd.Dot(q.center, nil, q.center))
		q.list.Clear()
		q.tighten()
		if i == 0 {
			w.box, w.reach = q.box, q.reach
		}
		w.widen(&q.box)
		w.queries = append(w.queries, q)
	}
}

// visit offers a tile's clusters to each query that they might matter to.
func (w *worker) visit(t *tile) {
	if w.squaredGap(&t.box) > w.at(t.weight) {
		return
	}
	w.reach = reach{}
	batch := make([]*query, 0, simd.ScreenRows)
	for i := range w.queries {
		q := &w.queries[i]
		if q.slope > w.slope {
			w.slope = q.slope
		}
		if q.intercept > w.intercept {
			w.intercept = q.intercept
		}
		if q.squaredGap(&t.box) <= q.at(t.weight) {
			batch = append(batch, q)
		}
		if len(batch) == simd.ScreenRows || i == len(w.queries)-1 && len(batch) > 0 {
			w.filter(t, batch)
			batch = batch[:0]
		}
	}
}

func (w *worker) filter(t *tile, batch []*query) {
	depth, squaredScale := w.costs.Cols+2, t.scale*t.scale
	for i, q := range batch {
		row := w.left[i*(depth+2):]
		t.left(row, q.center)
		row[depth], row[depth+1] = float32(q.slope*squaredScale), float32(q.intercept*squaredScale)
	}
	w.screen.Run(w.left, t.operand, len(batch), len(t.slots), depth)
	for i, q := range batch {
		products := &w.screen.Products[i]
		if q.list[ops.ListLength-1] == ops.NoCandidate {
			w.seed(q, t, products)
		}
		for first := 0; first < len(t.slots); first += 64 {
			for flags := w.screen.Flags(i, first); flags != 0; flags &= flags - 1 {
				// The query's reach may have shrunk since the flag was set.
				if j := first + bits.TrailingZeros64(flags); j < len(t.slots) && !(float64(products[j]) > q.at(t.weights[j])*squaredScale) {
					w.offer(q, t.slots[j])
				}
			}
		}
	}
}

// seed starts a list with the clusters that the filter ranks first. Taking them as they come would measure four times as many.
func (w *worker) seed(q *query, t *tile, products *[tileClusters]float32) {
	var best ops.Candidates
	best.Clear()
	for j, slot := range t.slots {
		if weights := q.weight + t.weights[j]; float64(products[j]) < best[ops.ListLength-1].Cost*weights && slot != q.slot {
			best.Insert(ops.Candidate{Cost: float64(products[j]) / weights, Slot: slot}, q.slot)
		}
	}
	for _, c := range &best {
		if c != ops.NoCandidate {
			w.offer(q, c.Slot)
		}
	}
}

func (w *worker) offer(q *query, slot int32) {
	if slot != q.slot && !slices.ContainsFunc(q.list[:], func(c ops.Candidate) bool { return c.Slot == slot }) {
		q.list.Insert(w.costs.Candidate(q.slot, slot), q.slot)
		q.tighten()
	}
}
