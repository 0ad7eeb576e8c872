package fallback

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

type fuzzyGraph struct {
	crew
	n, k        int
	approximate bool
	edges       ops.Adjacency
}

func (g *fuzzyGraph) Approximate() bool { return g.approximate }

func (g *fuzzyGraph) Edges() (ops.Adjacency, error) { return g.edges, nil }

// links is the edges as each row chose them, k to a row.
type links struct {
	to      []int32
	weights []float32
	lone    []bool  // the other end did not choose this one
	chosen  []int32 // each vertex's lone links from others
}

func (g *fuzzyGraph) build(neighbors ops.Neighbors, r ops.GraphRequest) error {
	memberships := make([]float32, g.n*g.k)
	err := g.each(g.n, 200*g.k, func(start, end int) {
		gaps := make([]float64, g.k)
		for i := start; i < end; i++ {
			r.Weigh(memberships[i*g.k:][:g.k], neighbors.Keys[i*g.k:][:g.k], gaps)
		}
	})
	if err != nil {
		return err
	}
	l, err := g.join(neighbors.Rows, memberships, r.MixRatio)
	if err == nil && r.Labels != nil {
		err = g.supervise(l, r)
	}
	if err == nil {
		err = g.rescale(l.weights, float32(r.Floor))
	}
	if err != nil {
		return err
	}
	return g.arrange(l)
}

// eachLink visits every link, with the row that made it.
func (g *fuzzyGraph) eachLink(operations int, visit func(from, link int)) error {
	return g.each(g.n, operations*g.k, func(start, end int) {
		for i := start; i < end; i++ {
			for link := i * g.k; link < (i+1)*g.k; link++ {
				visit(i, link)
			}
		}
	})
}

func (g *fuzzyGraph) join(to []int32, memberships []float32, mixRatio float64) (links, error) {
	l := links{to, make([]float32, len(to)), make([]bool, len(to)), make([]int32, g.n)}
	return l, g.eachLink(g.k, func(from, link int) {
		first, back := int(to[link])*g.k, float32(0)
		if place := slices.Index(to[first:][:g.k], int32(from)); place >= 0 {
			back = memberships[first+place]
		} else {
			l.lone[link] = true
			atomic.AddInt32(&l.chosen[to[link]], 1)
		}
		l.weights[link] = ops.Join(memberships[link], back, mixRatio)
	})
}

// peakWeight is the greatest of some weights, which order as their bits do.
type peakWeight struct{ bits atomic.Uint32 }

func (p *peakWeight) raise(weight float32) {
	for bits := math.Float32bits(weight); ; {
		if old := p.bits.Load(); bits <= old || p.bits.CompareAndSwap(old, bits) {
			return
		}
	}
}

func (p *peakWeight) share(weight float32) float32 {
	if weight == 0 {
		return 0
	}
	return weight / math.Float32frombits(p.bits.Load())
}

func (g *fuzzyGraph) supervise(l links, r ops.GraphRequest) error {
	peaks := make([]peakWeight, g.n)
	err := g.eachLink(16, func(from, link int) {
		switch a, b := r.Labels[from], r.Labels[l.to[link]]; {
		case a < 0 || b < 0:
			l.weights[link] *= float32(r.Unknown)
		case a != b:
			l.weights[link] *= float32(r.Different)
		}
		peaks[from].raise(l.weights[link])
		peaks[l.to[link]].raise(l.weights[link])
	})
	if err != nil {
		return err
	}
	return g.eachLink(16, func(from, link int) {
		l.weights[link] = ops.Join(peaks[from].share(l.weights[link]), peaks[l.to[link]].share(l.weights[link]), 1)
	})
}

func (g *fuzzyGraph) rescale(weights []float32, floor float32) error {
	var peak peakWeight
	if err := g.each(len(weights), 4, func(start, end int) { peak.raise(slices.Max(weights[start:end])) }); err != nil {
		return err
	}
	return g.each(len(weights), 4, func(start, end int) {
		for i := start; i < end; i++ {
			if weights[i] = peak.share(weights[i]); weights[i] < floor {
				weights[i] = 0
			}
		}
	})
}

// arrange gives each vertex its own links, and the lone ones that lead to it.
func (g *fuzzyGraph) arrange(l links) error {
	offsets := make([]int64, g.n+1)
	for i, chosen := range l.chosen {
		offsets[i+1] = offsets[i] + int64(g.k) + int64(chosen)
	}
	list := make([]ops.Arc, offsets[g.n])
	g.edges = ops.Adjacency{Offsets: offsets, List: list}
	err := g.eachLink(16, func(from, link int) {
		to := l.to[link]
		list[int(offsets[from])+link-from*g.k] = ops.Arc{To: to, Weight: l.weights[link]}
		if l.lone[link] {
			list[int(offsets[to])+g.k+int(atomic.AddInt32(&l.chosen[to], -1))] = ops.Arc{To: int32(from), Weight: l.weights[link]}
		}
	})
	if err != nil {
		return err
	}
	return g.each(g.n, 32*g.k, func(start, end int) {
		for i := start; i < end; i++ {
			slices.SortFunc(list[offsets[i]+int64(g.k):offsets[i+1]], func(a, b ops.Arc) int { return int(a.To - b.To) })
		}
	})
}
