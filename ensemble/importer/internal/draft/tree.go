package draft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Reading is how a split reads its column.
type Reading int

// The readings. The last two are the flags of an ops.TreeInput.
const (
	Plain Reading = iota
	ZeroIsMissing
	Float32Code
	readings
)

// Tree is a tree whose tests hold a column and a Reading, until Model.Finish has numbered the inputs.
type Tree struct {
	ops.Tree
	gains []float32 // of each node
}

// Node is a node in a file's own numbering.
type Node struct {
	Cover float32
	Leaf  []float64 // nil for a split

	Left, Right int64
	Col         int64
	Reading     Reading
	Flags       ops.Test
	Threshold   float64 // as in ops.Node
	Gain        float32
}

// Walk fills the tree breadth first from node 0 of a file's count nodes, so that nodes which pruning cut off are left out.
func (t *Tree) Walk(count, cols int, node func(id int) (Node, error)) error {
	if count == 0 {
		return errors.New("it has no nodes")
	}
	t.Nodes, t.Covers, t.gains = make([]ops.Node, 0, count), make([]float32, 0, count), make([]float32, 0, count)
	queue, reached := append(make([]int, 0, count), 0), make([]bool, count)
	reached[0] = true
	for next := 0; next < len(queue); next++ {
		n, err := node(queue[next])
		if err != nil {
			return fmt.Errorf("node %d: %w", queue[next], err)
		}
		t.Covers, t.gains = append(t.Covers, n.Cover), append(t.gains, n.Gain)
		if n.Leaf != nil {
			t.Nodes, t.Values = append(t.Nodes, ops.Leaf(len(t.Values)/t.Width)), append(t.Values, n.Leaf...)
			continue
		}
		if n.Col < 0 || n.Col >= int64(cols) {
			return fmt.Errorf("node %d splits on column %d of %d", queue[next], n.Col, cols)
		}
		test := ops.TestOf(int(n.Col)*int(readings)+int(n.Reading)) | n.Flags
		t.Nodes = append(t.Nodes, ops.Node{Threshold: n.Threshold, Child: int32(len(queue)), Test: test})
		for _, child := range [...]int64{n.Left, n.Right} {
			if child < 0 || child >= int64(count) || reached[child] {
				return fmt.Errorf("node %d has a child that is out of range, or has another parent", queue[next])
			}
			queue, reached[child] = append(queue, int(child)), true
		}
	}
	// Only contributions need covers, so the negative Hessians of a custom objective must not stop the import.
	if slices.ContainsFunc(t.Covers, func(v float32) bool { return !(v >= 0 && v <= math.MaxFloat32) }) {
		t.Covers = nil
	}
	return nil
}

// ReadTrees calls read for each of count trees, on every core, and returns the error of the first that fails.
func ReadTrees(ctx context.Context, count int, read func(i int, t *Tree) error) (trees []Tree, err error) {
	// A batch at a time, so that a list of empty entries fails before it has cost a Tree for each.
	const batch = 1024
	for start := 0; start < count; start += batch {
		failures := make([]error, min(batch, count-start))
		trees = append(trees, make([]Tree, len(failures))...)
		var failed atomic.Int64
		failed.Store(batch)
		err := parallel.Blocks(ctx, parallel.Workers(), len(failures), 1, func(_, i, _ int) {
			if int64(i) < failed.Load() {
				if failures[i] = read(start+i, &trees[start+i]); failures[i] != nil {
					failed.Store(int64(i))
				}
			}
		})
		i := slices.IndexFunc(failures, func(err error) bool { return err != nil })
		switch {
		case err != nil:
			return nil, err
		case i >= 0 && errors.Is(failures[i], errors.ErrUnsupported):
			return nil, failures[i]
		case i >= 0:
			return nil, Damagedf("tree %d: %w", start+i, failures[i])
		}
	}
	return trees, nil
}
