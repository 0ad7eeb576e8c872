package ops

// Forest grows the trees of a random forest. A tree is the same bits on every back end.
type Forest interface {
	Table
	// Bin bins this back end's rows and keeps them. firstRow is the number of the first, over all devices and ranks. It returns a
	// [data.ValueError] for the first value that is neither missing nor [valid.Usable].
	Bin(features []Binned, firstRow int) error
	// Bins returns what Bin made, as rows x features on the host. The caller must not change it.
	Bins() ([]uint8, error)
	// Grow returns count trees, from number first on. It calls grown, on the calling goroutine, with how many more are done.
	Grow(p *ForestProblem, first, count int, grown func(trees int)) ([]ForestTree, error)
}

// ForestTree is a tree, and the decrease in impurity times weight that each feature's splits made.
type ForestTree struct {
	Tree
	Gains []float64
}

// ForestProblem decides every tree of a forest. Its slices with an entry for each row cover all devices and ranks.
//
// A tree's root has the rows of positive weight, the key [ForestProblem.RootKey] and depth 0. A node is a leaf if it is at MaxDepth,
// if its rows all have one class or one target, or if no feature has a candidate.
//
// A node searches the first MaxFeatures of its [FeatureDraw]. The greatest score wins, and of equals the first drawn. If none of
// those has a candidate, the best candidate of the next feature that has any wins.
//
// A feature's bins are in their own order, or as SubsetRows says. A candidate sends left a prefix of that order that ends in a bin
// with rows. The missing values go right, or else left if there are any, and each side needs MinRows and MinWeight. The
// [Criterion] scores it. Of equal scores, the missing values go right, and then the shortest prefix wins.
//
// Package internal/num/grown does the rest for every back end. It prunes the tree by MinDecrease, MaxLeaves and LeafCost, numbers the
// nodes, and puts each threshold in the middle of the run of empty bins that the split lies in. Feature f is input f.
type ForestProblem struct {
	Features []Binned
	Rows     int     // under 2^31
	Bins     []uint8 // rows x features, if they are not all this back end's own; otherwise nil
	Seed     uint64

	Criterion Criterion
	Classes   int     // at least 2, or 0 for SquaredError
	Labels    []int32 // each row's class
	// Targets are those of SquaredError, in fixed point. No tree's weighted sum of their magnitudes reaches 2^62.
	Targets      []int64
	Offset, Unit float64

	// A row's weight in a tree is how often it is among Draws calls of [ForestProblem.Draw]. With no draws it is in Weights,
	// or 1 if that is nil. A tree's weights add up to at least 1, and to less than 2^31.
	Draws   int
	Aliases []Alias // nil if every row is as likely to be drawn
	Weights []int32

	MaxDepth, MaxFeatures int // at least 1, and the second at most the number of features
	// A node of fewer than MinSplitRows rows is a leaf. A row counts once, whatever its weight.
	MinSplitRows, MinRows int
	MinWeight             int64   // at least 1
	MinDecrease           float64 // of a split's gain, as a float32
	MaxLeaves             int     // 0 for no limit
	LeafCost              float64 // the gain that a subtree must have for each leaf that it adds, or be pruned

	// SubsetRows has an entry for each feature, which is 0 or at least [MinSubsetRows]. A node with that many rows, unless it is 0,
	// orders all the bins from 0 to len(Edges) by [ForestProblem.SubsetKey] and then by number. Its split is then a set: the bins at
	// the places up to grown.Middle, or all of them if only missing values go right.
	SubsetRows []int
	Smoothing  float64 // positive
}

// MinSubsetRows is the fewest rows of a node that orders categories for itself.
const MinSubsetRows = 512

// Width returns how many values a leaf has.
func (p *ForestProblem) Width() int {
	if p.Classes <= 2 {
		return 1
	}
	return p.Classes
}

// Mean returns the value of a leaf that has one: its mean target, or the share of the second of two classes.
func (p *ForestProblem) Mean(sum, weight int64) float64 {
	if p.Classes > 0 {
		return float64(sum) / float64(weight)
	}
	return p.Offset + float64(float64(sum)/float64(weight)*p.Unit)
}

// SubsetKey returns how far a bin's mean is from its node's, shrunk towards zero. A sum is of weighted targets, or it is the weight of
// the node's heaviest class, the first of equals. The order of the means is optimal for one sum (Fisher, 1958).
func (p *ForestProblem) SubsetKey(sum, weight, nodeSum, nodeWeight int64) float64 {
	mean := float64(nodeSum) / float64(nodeWeight)
	return (float64(sum) - float64(float64(weight)*mean)) / (float64(weight) + p.Smoothing)
}

// Criterion is the impurity that splits decrease. internal/num/split has each one's score and decrease.
type Criterion int

// The criteria.
const (
	SquaredError Criterion = iota
	Gini
	Entropy
)
