package fallback

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// positions is what both kinds of layout hold.
type positions struct {
	ops.Forces
	now []float32
}

func (p *positions) Positions(bool) (*matrix.Storage, error) {
	return matrix.OnHost(matrix.HostOf(len(p.now)/p.Dims, p.Dims, p.Dims, p.now)), nil
}

// operations is about the work of one vertex in one epoch.
func (p *positions) operations(k int) int { return k * (p.Negatives + 2) * (p.Dims + 4) }

type graphLayout struct {
	*fuzzyGraph
	positions
	next []float32
}

func (g *fuzzyGraph) Layout(start []float32, f ops.Forces) (ops.Layout, error) {
	return &graphLayout{g, positions{f, start}, make([]float32, len(start))}, nil
}

func (l *graphLayout) Advance(first, end int) error {
	for epoch := first; epoch < end; epoch++ {
		for part := range ops.EpochParts {
			err := l.each(l.n, l.operations(l.k)/ops.EpochParts, func(start, end int) {
				w := newWalker(l.Forces, l.now, l.k, ops.EpochParts, 2)
				w.enter(epoch, part)
				copy(l.next[start*l.Dims:end*l.Dims], l.now[start*l.Dims:])
				for v := start; v < end; v++ {
					w.walk(l.next[v*l.Dims:][:l.Dims], l.edges.List[l.edges.Offsets[v]:l.edges.Offsets[v+1]], uint64(v))
				}
			})
			if err != nil {
				return err
			}
			l.now, l.next = l.next, l.now
		}
	}
	return nil
}

// queryLayout moves new rows among fixed ones.
type queryLayout struct {
	crew
	positions
	k     int
	fixed []float32
	edges []ops.Arc
	keys  []uint64 // of each row's generator, from its neighbours and not from its place in the batch
}

func (m *mapper) Place(queries *matrix.Storage, s ops.Smoothing, fixed []float32, f ops.Forces) (ops.Layout, error) {
	neighbors, err := m.nearest(queries, s.K)
	if err != nil {
		return nil, err
	}
	n := queries.Shape().Rows
	l := &queryLayout{m.crew, positions{f, make([]float32, n*f.Dims)}, s.K, fixed, make([]ops.Arc, n*s.K), make([]uint64, n)}
	return l, l.each(n, s.K*(200+f.Dims), func(start, end int) {
		weights, gaps := make([]float32, s.K), make([]float64, s.K)
		for i := start; i < end; i++ {
			rows, keys := neighbors.Rows[i*s.K:][:s.K], neighbors.Keys[i*s.K:][:s.K]
			if keys[0] == 0 {
				copy(l.now[i*f.Dims:][:f.Dims], fixed[int(rows[0])*f.Dims:])
				continue
			}
			s.Weigh(weights, keys, gaps)
			l.keys[i] = ops.Mix(math.Float64bits(keys[0]), uint64(rows[0]))
			l.begin(i, rows, weights)
		}
	})
}

func (l *queryLayout) begin(i int, rows []int32, weights []float32) {
	edges, peak, total := l.edges[i*l.k:][:l.k], slices.Max(weights), float32(0)
	for j, row := range rows {
		edges[j] = ops.Arc{To: row, Weight: weights[j] / peak}
		total += edges[j].Weight
	}
	for c := range l.Dims {
		sum := float32(0)
		for _, edge := range edges {
			sum += float32(edge.Weight * l.fixed[int(edge.To)*l.Dims+c])
		}
		l.now[i*l.Dims+c] = sum / total
	}
}

func (l *queryLayout) Advance(first, end int) error {
	return l.each(len(l.keys), (end-first)*l.operations(l.k), func(start, stop int) {
		w := newWalker(l.Forces, l.fixed, l.k, 1, 1)
		for epoch := first; epoch < end; epoch++ {
			w.enter(epoch, 0)
			for i := start; i < stop; i++ {
				w.walk(l.now[i*l.Dims:][:l.Dims], l.edges[i*l.k:][:l.k], l.keys[i])
			}
		}
	})
}
