package shapley

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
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

// branch fills in what depends only on a row's turn at a split.
func (w *walker) branch(b *simd.Branching, s *ops.ShapleySplit) {
	departed, left, right := &b[ops.Departed], &b[ops.WentLeft], &b[ops.WentRight]
	share, prior := s.Share, s.Prior
	for q := range w.t {
		known, slope := w.t[q], 1.0
		if prior != 1 {
			inverse := 1 / (known + float64(prior*(1-known)))
			known, slope = known*inverse, prior*inverse*inverse
		}
		departed.Left[q] = share
		left.Left[q], left.Slope[q] = share+float64(known*(1-share)), slope*(1-share)
		right.Left[q], right.Slope[q] = share+float64(known*-share), slope*-share
	}
}

// visit walks the subtree of a split, and returns the split that follows it. own has each row's reach, and gets its mean.
func (w *walker) visit(at, depth int, own []points) (next int) {
	var b simd.Branching
	s, n := &w.plan.Splits[at], len(own)
	w.branch(&b, s)
	turns, left, right := w.turn(s, depth), w.stack[(2*depth-1)*n:][:n], w.stack[2*depth*n:][:n]
	if math.IsNaN(s.Leaves[0]) || math.IsNaN(s.Leaves[1]) {
		b.Divide(turns, own, left, right)
	}
	next = at + 1
	if v := s.Leaves[0]; math.IsNaN(v) {
		next = w.visit(next, depth+1, left)
	} else {
		left, left[0] = left[:1], points{v, v, v, v}
	}
	if v := s.Leaves[1]; math.IsNaN(v) {
		next = w.visit(next, depth+1, right)
	} else {
		right, right[0] = right[:1], points{v, v, v, v}
	}
	b.Join(turns, own, left, right, w.sums[int(s.Col)*n:][:n])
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
