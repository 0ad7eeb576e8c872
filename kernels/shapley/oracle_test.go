package shapley_test

import (
	"math/bits"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// choice is one split on a path: its column, the share of the weight that took the path, and whether the row does.
type choice struct {
	col     int
	share   float64
	follows bool
}

// eachLeaf visits every leaf's value for one output, with its path.
func eachLeaf(e *ops.Ensemble, output int, row []float64, visit func(value float64, path []choice)) {
	var descend func(t *ops.Tree, n ops.Node, path []choice)
	descend = func(t *ops.Tree, n ops.Node, path []choice) {
		if n.IsLeaf() {
			visit(t.Values[int(^n.Child)*t.Width+output-t.Output], path)
			return
		}
		in, total := e.Inputs[n.Test.Input()], float64(t.Covers[n.Child])+float64(t.Covers[n.Child+1])
		for side := range int32(2) {
			share := 0.5
			if total > 0 {
				share = float64(t.Covers[n.Child+side]) / total
			}
			descend(t, t.Nodes[n.Child+side], append(path, choice{in.Col, share, t.GoesLeft(n, in.Of(row[in.Col])) == (side == 0)}))
		}
	}
	for i := range e.Trees {
		if t := &e.Trees[i]; output >= t.Output && output < t.Output+t.Width {
			descend(t, t.Nodes[0], nil)
		}
	}
}

// weight is Shapley's for a coalition of this size among players: size! (players - size - 1)! / players!.
func weight(size, players int) float64 {
	w := 1 / float64(players)
	for i := range size {
		w *= float64(i+1) / float64(players-1-i)
	}
	return w
}

// bruteForce follows the definition: it finds the expected output for every set of known columns.
func bruteForce(e *ops.Ensemble, output int, row []float64) []float64 {
	expected, values := make([]float64, 1<<len(row)), make([]float64, len(row)+1)
	eachLeaf(e, output, row, func(value float64, path []choice) {
		for known := range expected {
			reach := 1.0
			for _, c := range path {
				if known>>c.col&1 == 0 {
					reach *= c.share
				} else if !c.follows {
					reach = 0
				}
			}
			expected[known] += reach * value
		}
	})
	for known := range expected {
		for col := range row {
			if known>>col&1 == 0 {
				values[col] += weight(bits.OnesCount(uint(known)), len(row)) * (expected[known|1<<col] - expected[known])
			}
		}
	}
	values[len(row)] = e.Base[output] + expected[0]
	return values
}

// bySizes sums each leaf's coalitions by their size, with no subtraction and no quadrature, for paths too long for bruteForce.
func bySizes(e *ops.Ensemble, output int, row []float64) []float64 {
	values := make([]float64, len(row)+1)
	values[len(row)] = e.Base[output]
	eachLeaf(e, output, row, func(value float64, path []choice) {
		factors, reach := map[int][2]float64{}, 1.0 // with the column unknown, and known
		for _, c := range path {
			f, seen := factors[c.col]
			if !seen {
				f = [2]float64{1, 1}
			}
			if f[0] *= c.share; !c.follows {
				f[1] = 0
			}
			factors[c.col], reach = f, reach*c.share
		}
		values[len(row)] += reach * value
		for col, own := range factors {
			sums := []float64{1}
			for other, f := range factors {
				if other == col {
					continue
				}
				sums = append(sums, 0)
				for size := len(sums) - 1; size > 0; size-- {
					sums[size] = sums[size]*f[0] + sums[size-1]*f[1]
				}
				sums[0] *= f[0]
			}
			for size, sum := range sums {
				values[col] += weight(size, len(factors)) * sum * (own[1] - own[0]) * value
			}
		}
	})
	return values
}
