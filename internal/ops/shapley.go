package ops

// Shapley gives the path-dependent TreeSHAP values (Lundberg et al., 2020) of a matrix's rows under one [ShapleyPlan].
type Shapley interface {
	// Contributions returns rows x outputs x (columns + 1) numbers in host memory, with each output's bias last. They are the
	// same bits on every back end. Its errors about values are those of [CheckTreeRow].
	Contributions() ([]float64, error)
}

// ShapleyPlan is an ensemble, laid out for TreeSHAP. It is immutable.
//
// Let each column of a row be known with probability t. A split follows the row if its column is known, and otherwise goes
// left at random, with the share of the training weight that did. A column's Shapley value is the integral, over t from 0
// to 1, of the derivative of the expected score by that column's own probability (Owen's multilinear extension, 1972).
//
// One depth-first walk of a tree gives every derivative at one t. At a split, with the names of [ShapleySplit]:
//
//	gap   = 1 - Share if the row goes left, or else -Share; but 0 if the path has left the row at a split on this column
//	known = t / (t + Prior (1 - t)), the chance that the column is known, given that the path has followed the row
//	left  = Share + known gap, the chance of going left
//	mean  = the right child's mean + left (the left child's mean - the right child's)
//
// By the chain rule, the column's derivative gains reach gap (d known / dt) (the left child's mean - the right child's), where
// reach is the chance of getting to the split. The whole derivative is a polynomial whose degree is below the number of columns
// on a path, so Gauss-Legendre quadrature with half as many points is exact. Every step is a product of probabilities or a
// weighted mean, so depth costs no accuracy.
type ShapleyPlan struct {
	Cols   int
	Inputs []TreeInput // only those that a split reads
	Bias   []float64   // each output's expected score
	Splits []ShapleySplit
	Sets   []uint32 // as in a Tree
	Depth  int      // the most splits on a path

	Quadratures []Quadrature
	Walks       []ShapleyWalk
	Groups      []ShapleyGroup
}

// Width returns how many numbers each row gets.
func (p *ShapleyPlan) Width() int { return len(p.Bias) * (p.Cols + 1) }

// ShapleySplit is a split of a tree that has one output. Splits are in preorder, so a child that is not a leaf comes next once
// its turn has come. kernels/shapley/shapley.cu has the same layout.
type ShapleySplit struct {
	Threshold float64    // as in a Node
	Share     float64    // of the split's training weight that went left
	Prior     float64    // the product of the shares along the path at earlier splits on this column
	Leaves    [2]float64 // the value of each child that is a leaf, and otherwise NaN
	Test      Test
	Col       int32
	// Earlier is the depth of the path's latest split on this column, where the root's is 1, and Side is the way that the
	// path took there. Without such a split they are 0 and WentLeft.
	Earlier int32
	Side    Turn
}

// Turn is what a row does at a split.
type Turn int32

// The turns.
const (
	Departed Turn = iota // the path has left the row at an earlier split on this column
	WentLeft
	WentRight
)

// QuadraturePoints is how many values of t a walk carries at once.
const QuadraturePoints = 4

// Quadrature is some points of a Gauss-Legendre rule on [0, 1], and their weights.
type Quadrature struct{ T, Weights [QuadraturePoints]float64 }

// ShapleyWalk is one walk of a tree. A tree whose rule has more points gets several.
type ShapleyWalk struct{ Root, Quadrature int }

// ShapleyGroup is the walks from First up to End, which have one output. Each group is summed from zero, and the groups are
// added in order, so a back end may give them to different threads.
type ShapleyGroup struct {
	Output, First, End int
	Steps              int // the splits that its walks visit
}
