package forest

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/grown"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// classSearch searches by the weights of classes. It groups them by place, and then moves them to the left side one by one. Each
// move updates one term of each side's impurity, so the time does not depend on how many classes there are.
type classSearch struct {
	p      *ops.ForestProblem
	xLogX  []int64 // split.XLogX of small weights, or nil for the Gini impurity
	totals []int64 // the node's weight of each class
	left   []int64

	present []int32 // the node's classes
	terms   int64   // the sum of their terms

	places    places
	rows      [ops.HistogramBins]int32 // in each place; zero between searches
	ends      [ops.HistogramBins]int32 // of each place's items
	items     []grown.ClassWeight
	histogram []int32 // places x classes; zero between searches
}

func newClassSearch(p *ops.ForestProblem) *classSearch {
	c := &classSearch{p: p, totals: make([]int64, p.Classes), left: make([]int64, p.Classes)}
	if p.Criterion == ops.Entropy {
		c.xLogX = split.XLogXTable()
	}
	return c
}

func (c *classSearch) entropyTerm(weight int64) int64 {
	if uint64(weight) < uint64(len(c.xLogX)) {
		return c.xLogX[weight]
	}
	return split.XLogX(weight)
}

// start sums a node's classes, and returns its weight.
func (c *classSearch) start(rows []entry) (weight int64) {
	for _, class := range c.present {
		c.totals[class] = 0
	}
	c.present, c.terms = c.present[:0], 0
	for _, e := range rows {
		if c.totals[e.value] == 0 {
			c.present = append(c.present, int32(e.value))
		}
		c.totals[e.value] += int64(e.weight)
	}
	for _, class := range c.present {
		w := c.totals[class]
		if weight += w; c.xLogX == nil {
			c.terms += w * w
		} else {
			c.terms += c.entropyTerm(w)
		}
	}
	return weight
}

func (c *classSearch) decrease(n *node, score float64) float64 {
	if c.xLogX != nil {
		return split.EntropyDecrease(score, c.terms, n.weight)
	}
	return split.GiniDecrease(score, c.terms, n.weight)
}

func (c *classSearch) best(n *node, keys []uint8, bins int) choice {
	var order []uint8
	if len(keys) >= bins*len(c.present) {
		order = c.groupByHistogram(n, keys, bins)
	} else {
		order = c.groupBySorting(n, keys, bins)
	}
	best := choice{score: split.None, hasMissing: c.rows[ops.MissingBin] != 0}
	switch {
	case len(order) == 0 || len(order) == 1 && !best.hasMissing:
		best.constant = true
	case best.hasMissing:
		c.scan(n, order, nil, &best)
		c.scan(n, order[:len(order)-1], c.items[c.ends[order[len(order)-1]]:], &best)
	default:
		c.scan(n, order[:len(order)-1], nil, &best)
	}
	c.rows[ops.MissingBin] = 0
	for _, place := range order {
		c.rows[place] = 0
	}
	return best
}

// groupBySorting makes an item of each row, by a counting sort.
func (c *classSearch) groupBySorting(n *node, keys []uint8, bins int) []uint8 {
	for _, key := range keys {
		c.rows[key]++
		c.places.mark(key)
	}
	order, start := c.places.list(bins), int32(0)
	for _, place := range order {
		c.ends[place], start = start, start+c.rows[place]
	}
	c.ends[ops.MissingBin] = start
	items := slices.Grow(c.items[:0], len(keys))[:len(keys)]
	for i, key := range keys {
		items[c.ends[key]] = grown.ClassWeight{Class: int32(n.rows[i].value), Weight: n.rows[i].weight}
		c.ends[key]++
	}
	c.items = items
	return order
}

// groupByHistogram makes an item of each class in each place, which are fewer than a large node's rows.
func (c *classSearch) groupByHistogram(n *node, keys []uint8, bins int) []uint8 {
	classes := c.p.Classes
	if c.histogram == nil {
		c.histogram = make([]int32, ops.HistogramBins*classes)
	}
	histogram, rows := c.histogram, n.rows[:len(keys)]
	for i, key := range keys {
		c.rows[key]++
		c.places.mark(key)
		histogram[int(key)*classes+int(rows[i].value)] += rows[i].weight
	}
	order, items := c.places.list(bins), c.items[:0]
	for _, place := range order[:len(order)+1] {
		for _, class := range c.present {
			w := &histogram[int(place)*classes+int(class)]
			items, *w = append(items, grown.ClassWeight{Class: class, Weight: *w}), 0
		}
		c.ends[place] = int32(len(items))
	}
	c.items = items
	return order
}

// sides is a candidate: its left side's weight, and each side's sum of terms.
type sides struct{ weight, left, right int64 }

func (c *classSearch) moveLeft(s sides, items []grown.ClassWeight) sides {
	for _, item := range items {
		w, left := int64(item.Weight), c.left[item.Class]
		right := c.totals[item.Class] - left
		c.left[item.Class] = left + w
		if s.weight += w; c.xLogX == nil {
			s.left, s.right = s.left+w*(2*left+w), s.right-w*(2*right-w)
		} else {
			s.left, s.right = s.left+c.entropyTerm(left+w)-c.entropyTerm(left), s.right+c.entropyTerm(right-w)-c.entropyTerm(right)
		}
	}
	return s
}

// scan tries each prefix of an order, on a left side that starts with the missing values, if they are given.
func (c *classSearch) scan(n *node, order []uint8, missing []grown.ClassWeight, best *choice) {
	for _, class := range c.present {
		c.left[class] = 0
	}
	s, rows, start := c.moveLeft(sides{right: c.terms}, missing), 0, int32(0)
	if missing != nil {
		rows = int(c.rows[ops.MissingBin])
	}
	for i, place := range order {
		s, rows, start = c.moveLeft(s, c.items[start:c.ends[place]]), rows+int(c.rows[place]), c.ends[place]
		other := n.weight - s.weight
		if min(rows, len(n.rows)-rows) < c.p.MinRows || min(s.weight, other) < c.p.MinWeight {
			continue
		}
		var score float64
		if c.xLogX == nil {
			score = split.GiniScore(s.left, s.right, s.weight, other)
		} else {
			score = split.EntropyScore(s.left-c.entropyTerm(s.weight), s.right-c.entropyTerm(other))
		}
		if score > best.score {
			best.score, best.last, best.next, best.missingLeft = score, place, c.places.after(i), missing != nil
		}
	}
}
