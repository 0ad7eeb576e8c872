package shapley

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// points has a number for each point of a quadrature.
type points = [ops.QuadraturePoints]float64

// walker is the recursion of [ops.ShapleyPlan] for a block of rows. kernels/shapley/shapley.cu is its twin, and rounds
// every operation alike; the conversions to float64 keep the compiler from fusing any.
type walker struct {
	plan *ops.ShapleyPlan
	rows int
	t    points

	numbers []float64 // inputs x rows
	sums    []float64 // columns x rows
	turns   []uint8   // (depth + 1) x rows, of ops.Turn
	stack   []points  // (2 depth + 1) x rows: the root's, and then each depth's two children's
}

func resize[T any](s *[]T, n int) { *s = slices.Grow((*s)[:0], n)[:n] }

func fill[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

func (w *walker) start(plan *ops.ShapleyPlan, rows int) {
	w.plan, w.rows = plan, rows
	resize(&w.numbers, len(plan.Inputs)*rows)
	resize(&w.sums, plan.Cols*rows)
	resize(&w.turns, (plan.Depth+1)*rows)
	resize(&w.stack, (2*plan.Depth+1)*rows)
	fill(w.turns[:rows], uint8(ops.WentLeft))
}

func (w *walker) sumGroup(group ops.ShapleyGroup) {
	clear(w.sums)
	for _, walk := range w.plan.Walks[group.First:group.End] {
		q, root := &w.plan.Quadratures[walk.Quadrature], w.stack[:w.rows]
		w.t = q.T
		fill(root, q.Weights) // so that a sum over the points is the integral
		w.visit(walk.Root, 1, root)
	}
}

// branching is what depends only on a row's turn at a split. Its length lets two bits index it unchecked.
type branching [4]struct {
	left  points // the chance of going left
	slope points // its derivative by t
}

func (b *branching) set(s *ops.ShapleySplit, at *points) {
	for q, t := range at {
		known, slope := t, 1.0
		if s.Prior != 1 {
			inverse := 1 / (t + float64(s.Prior*(1-t)))
			known, slope = t*inverse, s.Prior*inverse*inverse
		}
		b[ops.Departed].left[q] = s.Share
		b[ops.WentLeft].left[q], b[ops.WentLeft].slope[q] = s.Share+float64(known*(1-s.Share)), slope*(1-s.Share)
		b[ops.WentRight].left[q], b[ops.WentRight].slope[q] = s.Share+float64(known*-s.Share), slope*-s.Share
	}
}

// visit walks the subtree of a split, and returns the split that follows it. own has each row's reach, and gets its mean.
func (w *walker) visit(at, depth int, own []points) (next int) {
	s, n := &w.plan.Splits[at], len(own)
	turns, sums := w.turn(s, depth)[:n], w.sums[int(s.Col)*n:][:n]
	var b branching
	b.set(s, &w.t)
	if !math.IsNaN(s.Leaves[0]) && !math.IsNaN(s.Leaves[1]) {
		b.joinLeaves(turns, own, s.Leaves, sums)
		return at + 1
	}
	left, right := w.stack[(2*depth-1)*n:][:n], w.stack[2*depth*n:][:n]
	b.divide(turns, own, left, right)
	next = at + 1
	for side, child := range [2][]points{left, right} {
		if v := s.Leaves[side]; math.IsNaN(v) {
			next = w.visit(next, depth+1, child)
		} else {
			fill(child, points{v, v, v, v})
		}
	}
	b.join(turns, own, left, right, sums)
	return next
}

// turn finds what each row does at a split.
func (w *walker) turn(s *ops.ShapleySplit, depth int) []uint8 {
	n := w.rows
	turns, earlier, numbers := w.turns[depth*n:][:n], w.turns[int(s.Earlier)*n:][:n], w.numbers[s.Test.Input()*n:][:n]
	side, threshold := uint8(s.Side), s.Threshold
	switch {
	case s.Test&ops.Categorical != 0:
		tree, node := ops.Tree{Sets: w.plan.Sets}, ops.Node{Threshold: threshold, Test: s.Test}
		for i, v := range numbers {
			turns[i] = turnOf(earlier[i] == side, tree.GoesLeft(node, v))
		}
	case s.Test&ops.MissingLeft != 0:
		for i, v := range numbers {
			turns[i] = turnOf(earlier[i] == side, !(v > threshold))
		}
	default:
		for i, v := range numbers {
			turns[i] = turnOf(earlier[i] == side, v <= threshold)
		}
	}
	return turns
}

// turnOf has no branch, which would be mispredicted for half the rows.
func turnOf(followed, goesLeft bool) uint8 {
	return -bit(followed) & (uint8(ops.WentRight) - bit(goesLeft))
}

func bit(set bool) (b uint8) {
	if set {
		b = 1
	}
	return b
}

// divide shares each row's reach between the children. The loops over points are written out, since Go does not unroll.
func (b *branching) divide(turns []uint8, reach, left, right []points) {
	reach, left, right = reach[:len(turns)], left[:len(turns)], right[:len(turns)]
	for i, turn := range turns {
		p, c, l, r := &b[turn&3].left, &reach[i], &left[i], &right[i]
		l[0], r[0] = parts(c[0], p[0])
		l[1], r[1] = parts(c[1], p[1])
		l[2], r[2] = parts(c[2], p[2])
		l[3], r[3] = parts(c[3], p[3])
	}
}

func parts(reach, chance float64) (left, right float64) {
	left = float64(reach * chance)
	return left, reach - left
}

// join adds the split's term to each row's sum, and replaces its reach by the mean of the children's means.
func (b *branching) join(turns []uint8, own, left, right []points, sums []float64) {
	own, left, right, sums = own[:len(turns)], left[:len(turns)], right[:len(turns)], sums[:len(turns)]
	for i, turn := range turns {
		by, c, l, r := &b[turn&3], &own[i], &left[i], &right[i]
		t0 := joinPoint(&c[0], by.left[0], by.slope[0], l[0], r[0])
		t1 := joinPoint(&c[1], by.left[1], by.slope[1], l[1], r[1])
		t2 := joinPoint(&c[2], by.left[2], by.slope[2], l[2], r[2])
		t3 := joinPoint(&c[3], by.left[3], by.slope[3], l[3], r[3])
		sums[i] += (t0 + t1) + (t2 + t3)
	}
}

// joinLeaves is join where both children are leaves, as they are at a third to a half of the splits.
func (b *branching) joinLeaves(turns []uint8, own []points, leaves [2]float64, sums []float64) {
	own, sums = own[:len(turns)], sums[:len(turns)]
	l, r := leaves[0], leaves[1]
	for i, turn := range turns {
		by, c := &b[turn&3], &own[i]
		t0 := joinPoint(&c[0], by.left[0], by.slope[0], l, r)
		t1 := joinPoint(&c[1], by.left[1], by.slope[1], l, r)
		t2 := joinPoint(&c[2], by.left[2], by.slope[2], l, r)
		t3 := joinPoint(&c[3], by.left[3], by.slope[3], l, r)
		sums[i] += (t0 + t1) + (t2 + t3)
	}
}

func joinPoint(own *float64, chance, slope, left, right float64) (term float64) {
	difference := left - right
	term = float64(*own * slope * difference)
	*own = right + float64(chance*difference)
	return term
}
