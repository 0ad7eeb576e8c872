package ops

import "math"

// Ensemble is a sum of decision trees, whether they were boosted, bagged or imported. Output k of a row is Base[k]
// plus the value of the row's leaf in each tree, added in float64 in the order of the trees. It is immutable.
type Ensemble struct {
	Inputs []TreeInput // what the nodes test
	Base   []float64   // one for each output
	Trees  []Tree
}

// TreeInput is a number that trees read from a row. NaN is a missing value.
type TreeInput struct {
	Col int
	// With a Lookup, the column holds codes of categories and the number is Lookup[code]. Any other value is missing.
	Lookup []float64
	// ZeroIsMissing takes values within [NearZero] of zero for missing, as LightGBM can.
	ZeroIsMissing bool
	// Float32Code reads a category's code as XGBoost does: rounded to float32, and in no set if it is negative.
	Float32Code bool
}

// NearZero is LightGBM's bound on the values that count as zero.
const NearZero = float64(float32(1e-35))

// Of returns the number for a value in the input's column.
func (in *TreeInput) Of(v float64) float64 {
	switch {
	case in.Lookup != nil:
		return lookUp(in.Lookup, v)
	case in.ZeroIsMissing && math.Abs(v) <= NearZero:
		return math.NaN()
	case in.Float32Code && float32(v) < 0:
		return -1
	case in.Float32Code:
		return float64(float32(v))
	default:
		return v
	}
}

func lookUp(table []float64, code float64) float64 {
	if code >= 0 && code < float64(len(table)) && code == math.Trunc(code) {
		return table[int(code)]
	}
	return math.NaN()
}

// Tree is a binary decision tree. Node 0 is the root, and children come after their parent.
type Tree struct {
	Output, Width int // each leaf adds to Width outputs, from Output on
	Nodes         []Node
	Covers        []float32 // the weight of the training rows that reached each node, for TreeSHAP; or nil
	Values        []float64 // Width for each leaf; leaves may share them
	// Sets holds the categories of the nodes that test them. Each set is its length in words, and then those words,
	// with category c at bit c%32 of word c/32.
	Sets []uint32
}

// Node is a split or a leaf. It is 16 bytes, since a forest has millions.
type Node struct {
	// A number goes left if it is at most Threshold. If the test is Categorical, Threshold is instead where a set
	// starts in Tree.Sets, and a number goes left if it is above -1 and its integer part is in the set.
	Threshold float64
	// Child is a split's left child, which the right one follows. For a leaf it is ^i, where i counts leaves in Tree.Values.
	Child int32
	Test  Test
}

// Leaf returns the node of a tree's i-th leaf.
func Leaf(i int) Node { return Node{Child: ^int32(i)} }

// IsLeaf reports whether the node has no children.
func (n Node) IsLeaf() bool { return n.Child < 0 }

// Test is which of an ensemble's inputs a split reads, and two flags.
type Test uint32

// The flags of a Test.
const (
	MissingLeft Test = 1 << iota // a missing value goes left, and otherwise right
	Categorical
	flagBits = iota
)

// TestOf returns the test of an input, with no flags.
func TestOf(input int) Test { return Test(input) << flagBits }

// Input returns the index in Ensemble.Inputs.
func (t Test) Input() int { return int(t >> flagBits) }

// GoesLeft reports where a split sends the number that it reads.
func (t *Tree) GoesLeft(n Node, v float64) bool {
	switch {
	case math.IsNaN(v):
		return n.Test&MissingLeft != 0
	case n.Test&Categorical == 0:
		return v <= n.Threshold
	default:
		set := t.Sets[int(n.Threshold):]
		return v > -1 && max(v, 0) < 32*float64(set[0]) && set[1+int(v)/32]>>(int(v)%32)&1 != 0
	}
}

// LeafOf returns the values of the leaf that a row reaches. It is the definition that the faster walks must match.
func (t *Tree) LeafOf(inputs []TreeInput, row []float64) []float64 {
	n := t.Nodes[0]
	for !n.IsLeaf() {
		in, next := &inputs[n.Test.Input()], n.Child
		if !t.GoesLeft(n, in.Of(row[in.Col])) {
			next++
		}
		n = t.Nodes[next]
	}
	return t.Values[int(^n.Child)*t.Width:][:t.Width]
}
