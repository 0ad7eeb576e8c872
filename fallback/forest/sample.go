package forest

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// sample is the rows of a node, in increasing order.
type sample struct {
	rows, weights []int32
	// values has each row's class if the node is searched by classes. Otherwise it has its weight times its target, which
	// for two classes is 0 or 1.
	values []int64
}

func (s sample) slice(start, end int) sample {
	return sample{s.rows[start:end], s.weights[start:end], s.values[start:end]}
}

// resize makes room for this many rows, and a few more, since bootstrap samples differ a little in size.
func (s *sample) resize(rows int) {
	if cap(s.rows) < rows {
		room := rows + rows/64
		*s = sample{make([]int32, room), make([]int32, room), make([]int64, room)}
	}
	*s = s.slice(0, rows)
}

// draw returns the sample of a tree's root.
func (g *grower) draw(tree int) sample {
	p, weights := g.p, g.weights
	if p.Draws > 0 {
		clear(weights)
		for i, key := 0, p.BagKey(tree); i < p.Draws && g.spend(1); i++ {
			weights[p.Draw(key, i)]++
		}
	}
	size := 0
	for _, w := range weights {
		size += int(min(w, 1))
	}
	// Every row is written, and overwritten if it has no weight, since a branch on that could not be predicted.
	g.root.resize(size + 1)
	s, next := g.root, 0
	for row, w := range weights {
		s.rows[next], s.weights[next] = int32(row), w
		next += int(min(w, 1))
	}
	s = s.slice(0, size)
	for i, row := range s.rows {
		switch {
		case g.classes != nil:
			s.values[i] = int64(p.Labels[row])
		case p.Classes > 0:
			s.values[i] = int64(s.weights[i] * p.Labels[row])
		default:
			s.values[i] = int64(s.weights[i]) * p.Targets[row]
		}
	}
	g.spare.resize(size)
	g.keys, g.bestKeys = slices.Grow(g.keys[:0], size), slices.Grow(g.bestKeys[:0], size)
	return s
}

// gather sets keys to the sample's bins of a feature, from the layout in which the node's features touch fewer cache lines.
func (g *grower) gather(s sample, feature int) {
	const line = 64
	p, features, keys := g.p, len(g.p.Features), g.keys[:len(s.rows)]
	g.keys = keys
	if p.MaxFeatures*min(len(keys), 1+p.Rows/line) < len(keys)*min(p.MaxFeatures, 1+features/line) {
		column := g.byFeature[feature*p.Rows:][:p.Rows]
		for i, row := range s.rows {
			keys[i] = column[row]
		}
		return
	}
	bins := g.byRow[feature:]
	for i, row := range s.rows {
		keys[i] = bins[int(row)*features]
	}
}

// partition divides a sample stably, and with no branches. Keys up to last go left.
func (g *grower) partition(s sample, keys []uint8, last uint8, missingLeft bool) (left, right sample) {
	var shift uint8
	if missingLeft { // adding 1 wraps the missing bin around to the first
		shift, last = ops.HistogramBins-ops.MissingBin, last+1
	}
	spare, lefts := g.spare, 0
	for i, key := range keys {
		row, weight, value := s.rows[i], s.weights[i], s.values[i]
		s.rows[lefts], s.weights[lefts], s.values[lefts] = row, weight, value
		spare.rows[i-lefts], spare.weights[i-lefts], spare.values[i-lefts] = row, weight, value
		lefts += 1 + (int(last)-int(key+shift))>>63
	}
	right = s.slice(lefts, len(keys))
	copy(right.rows, spare.rows)
	copy(right.weights, spare.weights)
	copy(right.values, spare.values)
	return s.slice(0, lefts), right
}
