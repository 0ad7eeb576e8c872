package umap

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/rng"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// optimizer takes one vertex's SGD steps at a time, with negative sampling, by the scheme of ops.Forces.
type optimizer struct {
	ops.Forces
	others, window        []float32 // the positions that attract, and those that repel
	count                 int       // of the window's positions
	epoch, part, parts    int
	key                   uint64
	attractionScale, step float32 // a multiple of the attraction, and the learning rate
	maxAttraction         float32 // the attraction that would move a vertex all the way to its neighbour
	from                  []float32
	sampled               []int32 // the far ends of the edges that are sampled in this epoch
}

func newOptimizer(f ops.Forces, others []float32, parts int, attractionScale float32) *optimizer {
	const cacheLine = 16 // float32s of padding, against false sharing
	return &optimizer{
		Forces: f, others: others, window: others, count: len(others) / f.Dims, parts: parts, attractionScale: attractionScale,
		from: make([]float32, f.Dims, f.Dims+cacheLine), sampled: make([]int32, f.MaxEdges),
	}
}

// drawFrom sets the positions that negative samples come from.
func (o *optimizer) drawFrom(window []float32) { o.window, o.count = window, len(window)/o.Dims }

func (o *optimizer) setEpoch(epoch, part int) {
	o.epoch, o.part, o.key, o.step = epoch, part, rng.SplitMix64(o.Seed, uint64(epoch)), float32(o.LearningRate*(1-float64(epoch)/float64(o.Epochs)))
	o.maxAttraction = -1 / (o.attractionScale * o.step)
}

// update moves one vertex along its sampled edges. stream selects its random numbers.
func (o *optimizer) update(own []float32, edges []ops.Arc, stream uint64) {
	random, first := rng.Draw(rng.SplitMix64(o.key, stream), len(edges))
	random += uint64(o.part) * rng.Golden
	// Listing the sampled edges first spares a branch that cannot be predicted.
	list, count, epoch := o.sampled, 0, o.epoch
	for i, end, stride := first+o.part, first+min(len(edges), o.MaxEdges), o.parts; i < end; i += stride {
		e := i - len(edges)
		edge := edges[e+len(edges)&(e>>63)]
		list[count] = edge.To
		count += isSampled(edge.Weight, epoch)
	}
	if len(own) == 2 {
		own[0], own[1] = o.update2D(own[0], own[1], list[:count], random)
		return
	}
	for _, to := range list[:count] {
		o.move(own, own, o.others[int(to)*len(own):], o.Curves.Attraction[:], o.attractionScale*o.step)
		copy(o.from, own)
		for range o.Negatives {
			var drawn int
			random, drawn = rng.Draw(random, o.count)
			o.move(own, o.from, o.window[drawn*len(own):], o.Curves.Repulsion[:], o.step)
		}
	}
}

// isSampled returns one if an edge of this weight is sampled in this epoch, and otherwise zero.
func isSampled(weight float32, epoch int) int {
	rate := int32(weight * (1 << 16))
	return int(uint32(int32(epoch+1)*rate&0xffff-rate) >> 31)
}

func curveIndex(squared float32) uint32 {
	return math.Float32bits(squared) >> ops.CurveShift % ops.CurveSteps
}

// move adds to own the force that another vertex exerts on the position from.
func (o *optimizer) move(own, from, other, curve []float32, step float32) {
	other, squared := other[:len(own)], float32(0)
	from = from[:len(own)]
	for c, v := range other {
		d := from[c] - v
		squared += float32(d * d)
	}
	force := o.capAttraction(curve[curveIndex(squared)])
	for c, v := range other {
		own[c] += float32(step * clipForce(force*(from[c]-v)))
	}
}

// capAttraction limits an attraction, which is negative, to maxAttraction, and leaves a repulsion as it is. It compares
// bits, which order negative numbers by magnitude, because a branch here could not be predicted.
func (o *optimizer) capAttraction(force float32) float32 {
	return math.Float32frombits(min(math.Float32bits(force), math.Float32bits(o.maxAttraction)))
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
func (o *optimizer) update2D(x, y float32, sampled []int32, random uint64) (float32, float32) {
	others, window, count, curves, step, attractionStep := o.others, o.window, o.count, o.Curves, o.step, o.attractionScale*o.step
	for _, to := range sampled {
		dy, dx := y-others[2*int(to)+1], x-others[2*int(to)]
		force := o.capAttraction(curves.Attraction[curveIndex(float32(dx*dx)+float32(dy*dy))])
		x, y = x+float32(attractionStep*clipForce(force*dx)), y+float32(attractionStep*clipForce(force*dy))
		fromX, fromY := x, y
		for range o.Negatives {
			var drawn int
			random, drawn = rng.Draw(random, count)
			dy, dx = fromY-window[2*drawn+1], fromX-window[2*drawn]
			force = curves.Repulsion[curveIndex(float32(dx*dx)+float32(dy*dy))]
			x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		}
	}
	return x, y
}
