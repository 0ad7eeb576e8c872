package fallback

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// walker moves one vertex at a time, by the scheme of ops.Forces.
type walker struct {
	ops.Forces
	others             []float32
	count              int // of the others
	mostWalked         int
	epoch, part, parts int
	key                uint64
	pulls, step        float32
	hardest            float32 // the pull that reaches the other end
	from               []float32
	due                []int32
}

func newWalker(f ops.Forces, others []float32, k, parts int, pulls float32) *walker {
	const cacheLine = 16 // more, so that two cores' scratch shares none
	return &walker{
		Forces: f, others: others, count: len(others) / f.Dims, mostWalked: ops.MostWalked(k), parts: parts, pulls: pulls,
		from: make([]float32, f.Dims, f.Dims+cacheLine), due: make([]int32, ops.MostWalked(k)),
	}
}

func (w *walker) enter(epoch, part int) {
	w.epoch, w.part, w.key, w.step = epoch, part, ops.Mix(w.Seed, uint64(epoch)), w.Step(epoch)
	w.hardest = -1 / (w.pulls * w.step)
}

// walk takes the vertex's random numbers from its name.
func (w *walker) walk(own []float32, edges []ops.Arc, name uint64) {
	random, first := ops.Draw(ops.Mix(w.key, name), len(edges))
	random += uint64(w.part) * ops.Golden
	// Listing the due edges first spares a branch that cannot be predicted.
	list, due, epoch := w.due, 0, w.epoch
	for i, end, stride := first+w.part, first+min(len(edges), w.mostWalked), w.parts; i < end; i += stride {
		e := i - len(edges)
		edge := edges[e+len(edges)&(e>>63)]
		list[due] = edge.To
		due += ops.Due(edge.Weight, epoch)
	}
	if len(own) == 2 {
		own[0], own[1] = w.walkPlane(own[0], own[1], list[:due], random)
		return
	}
	for _, to := range list[:due] {
		w.move(own, own, int(to), w.Curves.Pull[:], w.pulls*w.step)
		copy(w.from, own)
		for range w.Negatives {
			var drawn int
			random, drawn = ops.Draw(random, w.count)
			w.move(own, w.from, drawn, w.Curves.Push[:], w.step)
		}
	}
}

// move adds to own the force that another vertex has at from.
func (w *walker) move(own, from []float32, vertex int, curve []float32, step float32) {
	other, squared := w.others[vertex*len(own):][:len(own)], float32(0)
	from = from[:len(own)]
	for c, v := range other {
		d := from[c] - v
		squared += float32(d * d)
	}
	force := w.held(curve[ops.CurveStep(squared)])
	for c, v := range other {
		own[c] += float32(step * clipForce(force*(from[c]-v)))
	}
}

// held compares bits, which order negative numbers by magnitude, since the branch cannot be predicted.
func (w *walker) held(force float32) float32 {
	return math.Float32frombits(min(math.Float32bits(force), math.Float32bits(w.hardest)))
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

// walkPlane is the same in two dimensions, in registers.
func (w *walker) walkPlane(x, y float32, due []int32, random uint64) (float32, float32) {
	others, count, curves, step, pull := w.others, w.count, w.Curves, w.step, w.pulls*w.step
	for _, to := range due {
		dy, dx := y-others[2*int(to)+1], x-others[2*int(to)]
		force := w.held(curves.Pull[ops.CurveStep(float32(dx*dx)+float32(dy*dy))])
		x, y = x+float32(pull*clipForce(force*dx)), y+float32(pull*clipForce(force*dy))
		fromX, fromY := x, y
		for range w.Negatives {
			var drawn int
			random, drawn = ops.Draw(random, count)
			dy, dx = fromY-others[2*drawn+1], fromX-others[2*drawn]
			force = curves.Push[ops.CurveStep(float32(dx*dx)+float32(dy*dy))]
			x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		}
	}
	return x, y
}
