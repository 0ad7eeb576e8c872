package fallback

import (
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
)

// walker moves one vertex at a time, by the scheme of seam.Forces.
type walker struct {
	seam.Forces
	others []float32
	count  int // of the others
	mutual bool
	from   []float32
	due    [seam.MostWalked + 1]int32
}

func newWalker(f seam.Forces, others []float32, mutual bool) *walker {
	return &walker{Forces: f, others: others, count: len(others) / f.Dims, mutual: mutual, from: make([]float32, f.Dims)}
}

func (w *walker) walk(own []float32, edges []seam.Arc, epoch int, step float32, random uint64) {
	first, stride, due := 0, 1, 0
	if len(edges) > seam.MostWalked {
		stride = parallel.CeilDiv(len(edges), seam.MostWalked)
		random, first = seam.Draw(random, stride)
	}
	// Listing the due edges first spares a branch that cannot be predicted.
	for e := first; e < len(edges); e += stride {
		w.due[due] = edges[e].To
		due += seam.Due(edges[e].Weight, epoch)
	}
	if len(own) == 2 {
		own[0], own[1] = w.walkPlane(own[0], own[1], w.due[:due], step, random)
		return
	}
	for _, to := range w.due[:due] {
		w.move(own, own, int(to), w.Curves.Pull[:], step)
		copy(w.from, own)
		for range w.Negatives {
			var drawn int
			random, drawn = seam.Draw(random, w.count)
			w.move(own, w.from, drawn, w.Curves.Push[:], step)
		}
		if w.mutual {
			w.move(own, own, int(to), w.Curves.Pull[:], step)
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
	force := curve[seam.CurveStep(squared)]
	for c, v := range other {
		own[c] += float32(step * clipForce(force*(from[c]-v)))
	}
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
func (w *walker) walkPlane(x, y float32, due []int32, step float32, random uint64) (float32, float32) {
	others, count, curves := w.others, w.count, w.Curves
	for _, to := range due {
		toX, toY := others[2*int(to)], others[2*int(to)+1]
		dx, dy := x-toX, y-toY
		force := curves.Pull[seam.CurveStep(float32(dx*dx)+float32(dy*dy))]
		x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		fromX, fromY := x, y
		for range w.Negatives {
			var drawn int
			random, drawn = seam.Draw(random, count)
			dy, dx = fromY-others[2*drawn+1], fromX-others[2*drawn]
			force = curves.Push[seam.CurveStep(float32(dx*dx)+float32(dy*dy))]
			x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		}
		if w.mutual {
			dx, dy = x-toX, y-toY
			force = curves.Pull[seam.CurveStep(float32(dx*dx)+float32(dy*dy))]
			x, y = x+float32(step*clipForce(force*dx)), y+float32(step*clipForce(force*dy))
		}
	}
	return x, y
}
