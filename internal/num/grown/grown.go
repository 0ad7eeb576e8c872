// Package grown turns a forest's tree, as a back end grew it in any order, into the one [ops.Tree] that it stands for.
package grown

import "github.com/gpuaccel/gpuaccel/internal/ops"

// Tree is the nodes that can be reached from Root. Several trees may share the arrays.
type Tree struct {
	Root    int
	Nodes   []Node
	Sets    []ops.BinSet // the bins that go left, apart from the missing values
	Classes []ClassWeight
}

// Node is a split or a leaf.
type Node struct {
	Child   int32 // the left one, which the right one follows; 0 for a leaf
	Weight  int32
	Feature int32
	Gain    float32 // the decrease in impurity times weight
	// Detail is [Cut] or [Subset] for a split, with flags. For a leaf it is the sum of the weighted targets, or the weight of the second
	// of two classes, or [Span] for more.
	Detail int64
}

// ClassWeight is the positive weight of a class in a leaf.
type ClassWeight struct{ Class, Weight int32 }

// The flags of a split.
const (
	HasMissing  = 1 << (16 + iota) // some of the node's rows lack the feature
	MissingLeft                    // and they go left
	isSubset
)

// Cut is a split between two bins that have rows. next is ops.MissingBin if every number goes left.
func Cut(last, next int) int64 { return int64(last | next<<8) }

// Subset is a split by an entry of Tree.Sets.
func Subset(index int) int64 { return int64(index)<<32 | isSubset }

// Span is a leaf whose classes are this part of Tree.Classes, each once, in any order.
func Span(start, count int) int64 { return int64(start)<<32 | int64(count) }

// Middle returns the last place of a subset, for a split between two places that have rows.
func Middle(last, next int) int { return (last + next - 1) / 2 }
