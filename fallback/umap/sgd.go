package umap

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// optimizer takes one vertex's SGD steps at a time, with negative sampling, by the scheme of ops.Forces.
type optimizer struct {
	ops.Forces
	others             []float32 // count x Dims: the positions that pull and push
	count              int
	maxEdges           int
	epoch, part, parts int
	key                uint64
	pulls, step        float32 // a multiple of the attraction, and the learning rate
	maxPull            float32 // the attraction that would move a vertex all the way to its neighbour
	from               []float32
	due                []int32 // the far ends of the edges that act in this epoch
}

func newOptimizer(f ops.Forces, others []float32, k, parts int, pulls float32) *optimizer {
	const cacheLine = 16 // float32s of padding, against false sharing
	return &optimizer{
		Forces: f, others: others, count: len(others) / f.Dims, maxEdges: ops.MostWalked(k), parts: parts, pulls: pulls,
		from: make([]float32, f.Dims, f.Dims+cacheLine), due: make([]int32, ops.MostWalked(k)),
	}
}

func (o *optimizer) setEpoch(epoch, part int) {
	o.epoch, o.part, o.key, o.step = epoch, part, ops.Mix(o.Seed, uint64(epoch)), o.Step(epoch)
	o.maxPull = -1 / (o.pulls * o.step)
}

// update moves one vertex along its due edges. stream selects its random numbers.
func (o *optimizer) update(own []float32, edges []ops.Arc, stream uint64) {
	random, first := ops.Draw(ops.Mix(o.key, stream), len(edges))
	random += uint64(o.part) * ops.Golden
	// Listing the due edges first spares a branch that cannot be predicted.
	list, due, epoch := o.due, 0, o.epoch
	for i, end, stride := first+o.part, first+min(len(edges), o.maxEdges), o.parts; i < end; i += stride {
		e := i - len(edges)
		edge := edges[e+len(edges)&(e>>63)]
		list[due] = edge.To
		due += ops.Due(edge.Weight, epoch)
	}
	if len(own) == 2 {
		own[0], own[1] = o.update2D(own[0], own[1], list[:due], random)
		return
	}
	for _, to := range list[:due] {
		o.move(own, own, int(to), o.Curves.Pull[:], o.pulls*o.step)
		copy(o.from, own)
		for range o.Negatives {
			var drawn int
			random, drawn = ops.Draw(random, o.count)
			o.move(own, o.from, drawn, o.Curves.Push[:], o.step)
		}
	}
}

// move adds to own the force that another vertex exerts on the position from.
func (o *optimizer) move(own, from []float32, vertex int, curve []float32, step float32) {
	other, squared := o.others[vertex*len(own):][:len(own)], float32(0)
	from = from[:len(own)]
	for c, v := range other {
		d := from[c] - v
		squared += float32(d * d)
	}
	force := o.capPull(curve[ops.CurveStep(squared)])
	for c, v := range other {
		own[c] += float32(step * clipForce(force*(from[c]-v)))
	}
}

// capPull limits an attraction, which is negative, to maxPull, and leaves a repulsion as it is. It compares
// bits, which order negative numbers by magnitude, because a branch here could not be predicted.
func (o *optimizer) capPull(force float32) float32 {
	return math.Float32frombits(min(math.Float32bits(force), math.Float32bits(o.maxPull)))
}

func clipForce(v float32) float32 {
	const limit = 4
	if v > limit {
		return limit
	}
	if v < -limit {
		return -limit
	}
	return v
}

// update2D is the loop of update for two dimensions, with the position in registers.
func (o *optimizer) update2D(x, y float32, due []int32, random uint64) (float32, float32) {
	others, count, curves, step, pull := o.others, o.count, o.Curves, o.step, o.pulls*o.step
	for _, to := range due {
		dy, dx := y-others[2*int(to)+1], x-others[2*int(to)]
		force := o.capPull(curves.Pull[ops.CurveStep(float32(dx*dx)+float32(dy*dy))])
		x, y = x+float32(pull*clipForce(force*dx)), y+float32(pull*clipForce(force*dy))
		fromX, fromY := x, y
		for range o.Negatives {
			var drawn int
			random, drawn = ops.Draw(random, count)
			dy, dx = fromY-others[2*drawn+1], fromX-others[2*drawn]
			force = curves.Push[ops.CurveStep(float32(dx*dx)+float32(dy*dy))]
			x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		}
	}
	return x, y
}
