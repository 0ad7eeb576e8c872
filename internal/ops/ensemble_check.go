package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits of an ensemble.
const (
	// MaxLeafValue is so small that no sum of leaves overflows.
	MaxLeafValue = 1e290
	// MaxEnsembleSize bounds the nodes, the leaves' values and the words of the sets, each over all the trees, so that 32 bits
	// can index them.
	MaxEnsembleSize = math.MaxInt32
	// MaxTreeInputs bounds the inputs, and the columns that they come from.
	MaxTreeInputs = 1 << 24
	// MaxSetWords bounds the length of a set of categories.
	MaxSetWords = 1 << 25
)

// Check returns the first fault of an ensemble over rows of cols columns. If there is none, every walk ends at a leaf, reads
// nothing out of range, and gives finite sums. It takes time and memory in proportion to the ensemble's size.
func (e *Ensemble) Check(cols int) error {
	switch {
	case len(e.Base) == 0:
		return errors.New("the trees have no outputs")
	case len(e.Inputs) > MaxTreeInputs || cols > MaxTreeInputs:
		return fmt.Errorf("the trees read %d numbers from %d columns, and the limit is %d", len(e.Inputs), cols, MaxTreeInputs)
	case slices.ContainsFunc(e.Base, isHuge):
		return errors.New("a base score is not finite, or is too large")
	}
	for i, in := range e.Inputs {
		if in.Col < 0 || in.Col >= cols {
			return fmt.Errorf("input %d of the trees reads column %d of %d", i, in.Col, cols)
		}
		if slices.ContainsFunc(in.Lookup, func(v float64) bool { return math.IsInf(v, 0) }) {
			return fmt.Errorf("input %d of the trees gives a category an infinite value", i)
		}
	}
	nodes, values, words := 0, 0, 0
	for i := range e.Trees {
		t := &e.Trees[i]
		if nodes, values, words = nodes+len(t.Nodes), values+len(t.Values), words+len(t.Sets); max(nodes, values, words) > MaxEnsembleSize {
			return fmt.Errorf("the trees have more than %d nodes, values or words of categories", MaxEnsembleSize)
		}
		if err := t.check(len(e.Inputs), len(e.Base)); err != nil {
			return fmt.Errorf("tree %d: %w", i, err)
		}
	}
	return nil
}

func isHuge(v float64) bool { return !(math.Abs(v) <= MaxLeafValue) }

func (t *Tree) check(inputs, outputs int) error {
	switch {
	case t.Output < 0 || t.Width < 1 || t.Width > outputs-t.Output:
		return fmt.Errorf("it adds to %d outputs from output %d, and there are %d", t.Width, t.Output, outputs)
	case len(t.Nodes) == 0:
		return errors.New("it has no nodes")
	case len(t.Values)%t.Width != 0:
		return fmt.Errorf("it has %d values for leaves of %d", len(t.Values), t.Width)
	case slices.ContainsFunc(t.Values, isHuge):
		return errors.New("a leaf's value is not finite, or is too large")
	case t.Covers != nil && len(t.Covers) != len(t.Nodes):
		return fmt.Errorf("it has %d covers for %d nodes", len(t.Covers), len(t.Nodes))
	case slices.ContainsFunc(t.Covers, func(v float32) bool { return !(v >= 0 && v <= math.MaxFloat32) }):
		return errors.New("a node's cover is negative or not finite")
	}
	hasParent, leaves := make([]bool, len(t.Nodes)), len(t.Values)/t.Width
	for i, n := range t.Nodes {
		switch child := int(n.Child); {
		case i > 0 && !hasParent[i]:
			return fmt.Errorf("node %d has no parent", i)
		case n.IsLeaf() && ^child >= leaves:
			return fmt.Errorf("node %d is leaf %d of %d", i, ^child, leaves)
		case n.IsLeaf():
		case child <= i || child >= len(t.Nodes)-1:
			return fmt.Errorf("node %d has its children at %d, which must be after it and among the %d nodes", i, child, len(t.Nodes))
		case hasParent[child] || hasParent[child+1]:
			return fmt.Errorf("a child of node %d has another parent", i)
		case n.Test.Input() >= inputs:
			return fmt.Errorf("node %d tests input %d of %d", i, n.Test.Input(), inputs)
		case math.IsNaN(n.Threshold):
			return fmt.Errorf("node %d has no threshold", i)
		case n.Test&Categorical != 0 && !t.hasSetAt(n.Threshold):
			return fmt.Errorf("node %d tests a set of categories that is out of range", i)
		default:
			hasParent[child], hasParent[child+1] = true, true
		}
	}
	return nil
}

func (t *Tree) hasSetAt(start float64) bool {
	return start >= 0 && start == math.Trunc(start) && start < float64(len(t.Sets)) &&
		t.Sets[int(start)] <= MaxSetWords && int(t.Sets[int(start)]) < len(t.Sets)-int(start)
}
