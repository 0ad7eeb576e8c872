package forest

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// cell is a bin of a histogram, or one side of a candidate.
type cell struct {
	size int64 // the rows in its upper half, and their weight in its lower
	sum  int64
}

const (
	oneRow = 1 << 32
	signs  = -1<<63 | 1<<31 // of a size's halves
)

// sumSearch searches a histogram that has one sum of targets. Its cells are zero between searches.
type sumSearch struct {
	cells  [ops.HistogramBins]cell
	places places
}

func (h *sumSearch) best(p *ops.ForestProblem, n *node, keys []uint8, bins int) choice {
	for i, key := range keys[:len(n.rows)] {
		c, e := &h.cells[key], &n.rows[i]
		c.size, c.sum = c.size+oneRow+int64(e.weight), c.sum+e.value
		h.places.mark(key)
	}
	order, missing := h.places.list(bins), h.cells[ops.MissingBin]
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

// scan tries each prefix of an order, on a left side that starts with the missing values or with nothing.
func (h *sumSearch) scan(p *ops.ForestProblem, n *node, order []uint8, left cell, best *choice) {
	// The bits of scores, which are never negative, order as they do, and comparing integers needs no branch.
	missingLeft, top, at := left.size != 0, int64(math.Float64bits(best.score)), -1
	least := int64(p.MinRows)*oneRow + p.MinWeight
	total := cell{int64(len(n.rows))*oneRow + n.weight, n.sum}
	for i, place := range order {
		left.size, left.sum = left.size+h.cells[place].size, left.sum+h.cells[place].sum
		right := total.size - left.size
		if ((left.size-least)|(right-least))&signs != 0 {
			continue
		}
		score := int64(math.Float64bits(split.SquaredErrorScore(left.sum, total.sum-left.sum, int64(int32(left.size)), int64(int32(right)))))
		if score > top {
			top, at = score, i
		}
	}
	if at >= 0 {
		best.score, best.last, best.next, best.missingLeft = math.Float64frombits(uint64(top)), order[at], h.places.after(at), missingLeft
	}
}
