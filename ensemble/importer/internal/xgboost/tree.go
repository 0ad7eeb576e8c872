package xgboost

import (
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/ensemble/importer/internal/draft"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// treeDocument is one tree. Unless a comment says otherwise, an array has an entry for each node.
type treeDocument struct {
	ID     int `json:"id"`
	Params struct {
		Nodes int `json:"num_nodes,string"`
		Width int `json:"size_leaf_vector,string"` // 0 or 1 for plain leaves
	} `json:"tree_param"`
	Left        array `json:"left_children"` // -1 for a leaf
	Right       array `json:"right_children"`
	Cols        array `json:"split_indices"`
	Conditions  array `json:"split_conditions"` // a threshold, or a plain leaf's value
	DefaultLeft array `json:"default_left"`
	Gains       array `json:"loss_changes"` // like Covers, absent for vector leaves before XGBoost 3.2
	Covers      array `json:"sum_hessian"`

	// Vector leaves are in NodeValues, or since XGBoost 3.2 in LeafValues, at the place that Right gives.
	NodeValues array `json:"base_weights"`
	LeafValues array `json:"leaf_weights"`

	// A split of type 1 is one of SetNodes, and sends right a range of Categories.
	Types      array `json:"split_type"`
	SetNodes   array `json:"categories_nodes"`
	SetStarts  array `json:"categories_segments"`
	SetSizes   array `json:"categories_sizes"`
	Categories array `json:"categories"`
}

// readTree converts the tree at a position. weight is DART's.
func (r *reader) readTree(t *draft.Tree, text []byte, position int, weight float64) error {
	var doc treeDocument
	if err := unmarshal(text, &doc); err != nil {
		return err
	}
	count, d := max(doc.Params.Nodes, 0), arrays{typed: r.typed}
	if t.Width = max(doc.Params.Width, 1); doc.ID != position || t.Width > r.outputs {
		return fmt.Errorf("its id is %d, and its leaves have %d values for %d outputs", doc.ID, t.Width, r.outputs)
	}
	left, right := d.ints("left_children", doc.Left, count), d.ints("right_children", doc.Right, count)
	cols, defaultLeft := d.ints("split_indices", doc.Cols, count), d.ints("default_left", doc.DefaultLeft, count)
	conditions := d.floats("split_conditions", doc.Conditions, count)
	if d.err != nil {
		return d.err
	}
	gains, covers := optional(d.floats, "loss_changes", doc.Gains, count), optional(d.floats, "sum_hessian", doc.Covers, count)
	types, leafOf := optional(d.ints, "split_type", doc.Types, count), doc.leaves(&d, conditions, right, weight)
	if d.err != nil {
		return d.err
	}
	sets, err := r.readSets(t, &doc, types)
	if err != nil {
		return err
	}
	err = t.Walk(count, r.Params.Features, func(id int) (n draft.Node, err error) {
		if n.Cover = covers[id]; left[id] == -1 {
			n.Leaf, err = leafOf(id)
			return n, err
		}
		n.Left, n.Right, n.Col, n.Gain = left[id], right[id], cols[id], gains[id]
		missingLeft := defaultLeft[id] != 0
		if types[id] == numericSplit {
			n.Threshold = greatestBelow(conditions[id])
		} else if start, ok := sets[id]; ok {
			// Here the members of a set go left, so the children change places.
			n.Left, n.Right, missingLeft = n.Right, n.Left, !missingLeft
			n.Threshold, n.Flags, n.Reading = float64(start), ops.Categorical, draft.Float32Code
		} else {
			return n, errors.New("it splits on categories, and lists none")
		}
		if missingLeft {
			n.Flags |= ops.MissingLeft
		}
		return n, nil
	})
	if doc.Covers == nil {
		t.Covers = nil
	}
	return err
}

// optional decodes an array, or gives zeros for one that is absent.
func optional[T any](decode func(string, array, int) []T, name string, a array, count int) []T {
	if a == nil {
		return make([]T, count)
	}
	return decode(name, a, count)
}

// leaves returns a function that gives a leaf's values, which last until its next call.
func (doc *treeDocument) leaves(d *arrays, conditions []float32, right []int64, weight float64) func(id int) ([]float64, error) {
	width, values, isByLeaf := max(doc.Params.Width, 1), conditions, false
	if isByLeaf = width > 1 && doc.LeafValues != nil; isByLeaf {
		values = d.floats("leaf_weights", doc.LeafValues, anyLength)
	} else if width > 1 {
		values = d.floats("base_weights", doc.NodeValues, len(conditions)*width)
	}
	leaf, unread := make([]float64, min(width, len(values))), len(values)/width
	return func(id int) ([]float64, error) {
		at := int64(id)
		if isByLeaf {
			at = right[id]
		}
		if unread--; unread < 0 || at < 0 || at >= int64(len(values)/width) {
			return nil, errors.New("it is a leaf with no values")
		}
		for k, v := range values[int(at)*width:][:width] {
			leaf[k] = weight * float64(v)
		}
		return leaf, nil
	}
}

// greatestBelow returns the greatest float64 x for which float32(x) < t, which is XGBoost's test.
func greatestBelow(t float32) float64 {
	if !(t > float32(math.Inf(-1))) {
		return math.Inf(-1)
	}
	// For rounding, infinity is the next number after the greatest float32.
	widen := func(v float32) float64 { return max(-0x1p128, min(float64(v), 0x1p128)) }
	midpoint := (widen(math.Nextafter32(t, float32(math.Inf(-1)))) + widen(t)) / 2
	if math.Float32bits(t)%2 == 0 { // ties go to even, so the midpoint itself rounds to t
		return math.Nextafter(midpoint, math.Inf(-1))
	}
	return midpoint
}
