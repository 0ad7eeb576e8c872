package forest

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/grown"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// naive follows the comment on ops.ForestProblem word by word, and sums each candidate's sides from their rows.
type naive struct {
	*ops.ForestProblem
	weights []int64
	tree    grown.Tree
}

// sums returns the rows' weight, and the weight of each class or else the sum of their targets.
func (n *naive) sums(rows []int) (weight int64, sums []int64) {
	sums = make([]int64, max(n.Classes, 1))
	for _, row := range rows {
		if weight += n.weights[row]; n.Classes > 0 {
			sums[n.Labels[row]] += n.weights[row]
		} else {
			sums[0] += n.weights[row] * n.Targets[row]
		}
	}
	return weight, sums
}

func (n *naive) terms(sums []int64) (terms int64) {
	for _, w := range sums {
		if n.Criterion == ops.Entropy {
			terms += split.XLogX(w)
		} else {
			terms += w * w
		}
	}
	return terms
}

func (n *naive) score(left, right []int) (score, decrease float64) {
	l, ls := n.sums(left)
	r, rs := n.sums(right)
	_, all := n.sums(slices.Concat(left, right))
	switch last := len(ls) - 1; {
	case min(len(left), len(right)) < n.MinRows || min(l, r) < n.MinWeight:
		return split.None, 0
	case n.Criterion == ops.Entropy:
		score = split.EntropyScore(n.terms(ls)-split.XLogX(l), n.terms(rs)-split.XLogX(r))
		return score, split.EntropyDecrease(score, n.terms(all), l+r)
	case n.Classes > 2:
		score = split.GiniScore(n.terms(ls), n.terms(rs), l, r)
		return score, split.GiniDecrease(score, n.terms(all), l+r)
	default:
		score = split.SquaredErrorScore(ls[last], rs[last], l, r)
		return score, float64(len(ls)) * split.SquaredErrorDecrease(score, l+r)
	}
}

// arrange returns the rows of each bin, and the order of the bins.
func (n *naive) arrange(rows []int, feature int) (members [ops.HistogramBins][]int, order []int, isSubset bool) {
	for _, row := range rows {
		bin := n.Bins[row*len(n.Features)+feature]
		members[bin] = append(members[bin], row)
	}
	weight, sums := n.sums(rows)
	plane, keys := slices.Index(sums, slices.Max(sums)), []float64{}
	for bin := range len(n.Features[feature].Edges) + 1 {
		w, s := n.sums(members[bin])
		order, keys = append(order, bin), append(keys, n.SubsetKey(s[plane], w, sums[plane], weight))
	}
	if isSubset = n.SubsetRows[feature] > 0 && len(rows) >= n.SubsetRows[feature]; isSubset {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	}
	return members, order, isSubset
}

type candidate struct {
	grown.Node
	score float64
	sides [2][]int
}

func (n *naive) search(rows []int, feature int, best *candidate) {
	members, order, isSubset := n.arrange(rows, feature)
	missing := members[ops.MissingBin]
	for side := range min(len(missing), 1) + 1 {
		for last, bin := range order {
			if members[bin] == nil {
				continue
			}
			var sides [2][]int
			sides[1-side] = slices.Clone(missing)
			next := ops.MissingBin
			for place, bin := range order {
				to := min(max(place-last, 0), 1)
				if sides[to] = append(sides[to], members[bin]...); to == 1 && members[bin] != nil {
					next = min(next, place)
				}
			}
			score, decrease := n.score(sides[0], sides[1])
			if score <= best.score {
				continue
			}
			*best = candidate{grown.Node{Feature: int32(feature), Gain: float32(decrease), Detail: grown.Cut(last, next)}, score, sides}
			if isSubset {
				var set ops.BinSet
				for place, bin := range order {
					if next == ops.MissingBin || place <= grown.Middle(last, next) {
						set.Add(uint8(bin))
					}
				}
				best.Detail, n.tree.Sets = grown.Subset(len(n.tree.Sets)), append(n.tree.Sets, set)
			}
			best.Detail |= int64(min(len(missing), 1)*grown.HasMissing | side*grown.MissingLeft)
		}
	}
}

func (n *naive) grow(index int, rows []int, key uint64, depth int) {
	mixed := slices.ContainsFunc(rows, func(row int) bool {
		return n.Classes > 0 && n.Labels[row] != n.Labels[rows[0]] || n.Classes == 0 && n.Targets[row] != n.Targets[rows[0]]
	})
	best, draw := candidate{score: split.None}, ops.DrawFeatures(key, len(n.Features))
	for i := range n.Features {
		if mixed && depth < n.MaxDepth && len(rows) >= n.MinSplitRows && (i < n.MaxFeatures || best.score == split.None) {
			n.search(rows, draw.At(i), &best)
		}
	}
	weight, sums := n.sums(rows)
	switch best.Weight = int32(weight); {
	case best.score != split.None:
		best.Child, n.tree.Nodes = int32(len(n.tree.Nodes)), append(n.tree.Nodes, grown.Node{}, grown.Node{})
		for side, rows := range best.sides {
			n.grow(int(best.Child)+side, rows, ops.ChildKey(key, side), depth+1)
		}
	case n.Classes <= 2:
		best.Detail = sums[len(sums)-1]
	default:
		start := len(n.tree.Classes)
		for class, w := range sums {
			if w > 0 {
				n.tree.Classes = append(n.tree.Classes, grown.ClassWeight{Class: int32(class), Weight: int32(w)})
			}
		}
		best.Detail = grown.Span(start, len(n.tree.Classes)-start)
	}
	n.tree.Nodes[index] = best.Node
}

func growNaively(p *ops.ForestProblem, tree int) ops.ForestTree {
	n := naive{p, make([]int64, p.Rows), grown.Tree{Nodes: make([]grown.Node, 1)}}
	for i := range p.Draws {
		n.weights[p.Draw(p.BagKey(tree), i)]++
	}
	var rows []int
	for row := range p.Rows {
		if p.Weights != nil {
			n.weights[row] = int64(p.Weights[row])
		}
		if n.weights[row] > 0 {
			rows = append(rows, row)
		}
	}
	n.grow(0, rows, p.RootKey(tree), 0)
	return new(grown.Finisher).Finish(p, &n.tree)
}
