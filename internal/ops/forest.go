package ops

// Forest grows the trees of a random forest. A tree is the same bits on every back end.
type Forest interface {
	Gatherer
	// Bin bins this back end's rows and keeps them. firstRow is the number of the first, over all devices and ranks. It returns a
	// [data.ValueError] for the first value that is neither missing nor [valid.Usable].
	Bin(features []Binned, firstRow int) error
	// Bins returns what Bin made, as rows x features on the host. The caller must not change it.
	Bins() ([]uint8, error)
	// Grow returns count trees, from number first on. It calls grown, from one goroutine at a time, with how many more are done.
	Grow(p *ForestProblem, first, count int, grown func(trees int)) ([]Tree, error)
}

// ForestProblem decides every tree of a forest. Its slices with an entry for each row cover all devices and ranks.
//
// A tree's root has the rows of positive weight, the key [ForestProblem.RootKey] and depth 0. A node is a leaf if it is at MaxDepth,
// if its rows all have one class or one target, if no feature has a candidate, or if the best one's decrease is under MinDecrease.
//
// A node searches the first MaxFeatures of its [FeatureDraw]. The greatest score wins, and of equals the first drawn. If none of
// those has a candidate, the best candidate of the next feature that has any wins.
//
// A feature's bins are in their own order, or as SubsetRows says. A candidate sends left a prefix of that order that ends in a bin
// with rows. The missing values go right, or else left if there are any, and each side needs MinRows and MinWeight. The
// [Criterion] scores it. Of equal scores, the missing values go right, and then the shortest prefix wins.
//
// Let a be the prefix's last place in the order, and b the next place that has rows. The places up to (a+b-1)/2 go left, so the
// threshold is Edges[(a+b-1)/2]. If there is no b, every place goes left, and the threshold is +Inf. If the node has no missing values,
// those of new rows go left if that side has more weight. The split of feature f has the test TestOf(f).
//
// Nodes are numbered breadth first, and leaves and sets follow in that order. A cover is the float32 of a node's weight. A leaf has
// float64(sum)/float64(weight) for each class, but only for the second of two, or else [ForestProblem.Mean].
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
	MinWeight             int64 // at least 1
	MinDecrease           float64

	// SubsetRows has an entry for each feature, which is 0 or at least [MinSubsetRows]. A node with that many rows, unless it is 0,
	// orders all the bins from 0 to len(Edges) by [ForestProblem.SubsetKey] and then by number. Its split is then Categorical, with
	// a set of [SubsetWords] words that holds the bins that go left.
	SubsetRows []int
	Smoothing  float64 // positive
}

// Limits of a split into subsets of categories.
const (
	MinSubsetRows = 512
	SubsetWords   = HistogramBins / 32
)

// Width returns how many values a leaf has.
func (p *ForestProblem) Width() int {
	if p.Classes <= 2 {
		return 1
	}
	return p.Classes
}

// Mean returns the value of a leaf of a regression tree.
func (p *ForestProblem) Mean(sum, weight int64) float64 {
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
