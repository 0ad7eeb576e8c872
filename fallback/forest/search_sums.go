package forest

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// places is those that have rows, in order, so that a small node's search takes time in proportion to its rows and not to the bins.
type places [ops.HistogramBins]uint8

// list returns a set's places without the missing bin. That follows the slice's end, as the next place of the last cut.
func (p *places) list(set *ops.BinSet) []uint8 {
	n := 0
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			p[uint8(n)] = uint8(64*i + bits.TrailingZeros64(word))
			n++
		}
	}
	if set.Has(ops.MissingBin) {
		n--
	}
	p[uint8(n)] = ops.MissingBin
	return p[:n]
}

// cell is a bin of a histogram, or one side of a candidate.
type cell struct {
	size int64 // the rows in its upper half, and their weight in its lower
	sum  int64
}

const oneRow = 1 << 32

// sumSearch searches a histogram that has one sum of targets. Its cells are zero between searches.
type sumSearch struct {
	cells  [ops.HistogramBins]cell
	places places
}

func (h *sumSearch) best(p *ops.ForestProblem, n *node, keys []uint8) choice {
	occupied := h.fill(n, keys)
	order, missing := h.places.list(&occupied), h.cells[ops.MissingBin]
	best := choice{score: split.None, hasMissing: missing.size != 0}
	switch {
	case len(order) == 0 || len(order) == 1 && !best.hasMissing:
		best.constant = true
	case best.hasMissing:
		h.scan(p, n, order, cell{}, &best)
		h.scan(p, n, order[:len(order)-1], missing, &best)
	default:
		h.scan(p, n, order[:len(order)-1], cell{}, &best)
	}
	h.cells[ops.MissingBin] = cell{}
	for _, place := range order {
		h.cells[place] = cell{}
	}
	return best
}

func (h *sumSearch) fill(n *node, keys []uint8) (occupied ops.BinSet) {
	weights, values := n.weights[:len(keys)], n.values[:len(keys)]
	if len(keys) < ops.HistogramBins {
		for i, key := range keys {
			c := &h.cells[key]
			c.size, c.sum = c.size+oneRow+int64(weights[i]), c.sum+values[i]
			occupied.Add(key)
		}
		return occupied
	}
	for i, key := range keys {
		c := &h.cells[key]
		c.size, c.sum = c.size+oneRow+int64(weights[i]), c.sum+values[i]
	}
	for place := range h.cells {
		occupied[place/64] |= uint64(-h.cells[place].size) >> 63 << (place % 64)
	}
	return occupied
}

// scan tries each prefix of an order, on a left side that starts with the missing values or with nothing.
func (h *sumSearch) scan(p *ops.ForestProblem, n *node, order []uint8, left cell, best *choice) {
	missingLeft, top, at := left.size != 0, best.score, -1
	minRows, maxRows, minWeight, maxWeight := int64(p.MinRows), int64(len(n.rows)-p.MinRows), p.MinWeight, n.weight-p.MinWeight
	for i, place := range order {
		left.size, left.sum = left.size+h.cells[place].size, left.sum+h.cells[place].sum
		rows, weight := left.size>>32, int64(uint32(left.size))
		if (rows-minRows)|(maxRows-rows)|(weight-minWeight)|(maxWeight-weight) < 0 {
			continue
		}
		if score := split.SquaredErrorScore(left.sum, n.sum-left.sum, weight, n.weight-weight); score > top {
			top, at = score, i
		}
	}
	if at >= 0 {
		best.score, best.last, best.next, best.missingLeft = top, h.places[at], h.places[at+1], missingLeft
	}
}
