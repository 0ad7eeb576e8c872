package plot

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
)

// tree is the rows of a dendrogram, and then its merges.
type tree []node

type node struct {
	children [2]int
	height   float64
	size     int
	class    int32 // that all its rows have, or mixed
}

const mixed = -1

func (t tree) rows() int { return (len(t) + 1) / 2 }

// readTree checks a linkage matrix. It counts the sizes itself.
func readTree(ctx context.Context, linkage mat.Matrix) (tree, error) {
	m, err := data.FromMatrix(linkage)
	if err != nil {
		return nil, err
	}
	merges, cols := m.Dims()
	if cols != 4 {
		return nil, &data.ShapeError{What: "number of columns in the linkage matrix", Got: cols, Want: 4}
	}
	values, err := data.ToSlice[float64](ctx, m)
	if err != nil {
		return nil, err
	}
	t, merged := make(tree, 2*merges+1), make([]bool, 2*merges)
	for row := range t.rows() {
		t[row].size = 1
	}
	for i := range merges {
		n := &t[t.rows()+i]
		if n.height = values[4*i+2]; !(n.height >= 0 && n.height < 1e300) {
			return nil, fmt.Errorf("%w: row %d of the linkage matrix has the distance %v", data.ErrInvalidInput, i, n.height)
		}
		for side, child := range values[4*i:][:2] {
			if !(child >= 0 && child < float64(t.rows()+i)) || child != math.Trunc(child) || merged[int(child)] {
				return nil, fmt.Errorf("%w: row %d of the linkage matrix merges %v, which is not a cluster by then", data.ErrInvalidInput, i, child)
			}
			n.children[side], n.size, merged[int(child)] = int(child), n.size+t[int(child)].size, true
		}
	}
	return t, nil
}

func (t tree) classify(c classes) {
	for i := range t {
		switch a, b := t[t[i].children[0]].class, t[t[i].children[1]].class; {
		case i < t.rows():
			t[i].class = c.of(i)
		case a == b:
			t[i].class = a
		default:
			t[i].class = mixed
		}
	}
}

// leaves returns the nodes that are left if the last merges are undone, until there are this many. First children come first.
func (t tree) leaves(count int) (leaves []int) {
	for stack := []int{len(t) - 1}; len(stack) > 0; {
		top := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; top > len(t)-count {
			stack = append(stack, t[top].children[1], t[top].children[0])
		} else {
			leaves = append(leaves, top)
		}
	}
	return leaves
}
