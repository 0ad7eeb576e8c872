package ops

// Boosting is the passes over the rows that gradient boosting needs. It keeps each row's bins, scores, gradients and
// node; the algorithm keeps the trees. Every result is the same bits on every back end.
type Boosting interface {
	Table // for choosing the bins
	// Start bins the rows and puts them all in node 0. It returns how many slots for histograms it has, from
	// [MinSlots] to those asked for, or a [data.ValueError] for the first value that is neither missing nor [valid.Usable].
	Start(p *BoostingProblem) (slots int, err error)
	// Speculation returns how many rows a round may move for splits that the tree may not keep: about as many as cost what
	// another round would. It changes the time, never the tree.
	Speculation() int
	// Gradients computes every output's gradients from the scores. It sums the losses too if the problem has Scored.
	Gradients() (GradientStats, error)
	// Splits carries out a round, and returns the best split for each of its searches.
	Splits(r *Round) ([]Split, error)
	// Histograms carries out a round's moves, and returns the histograms of its builds, one after another, for a caller
	// that adds up those of several back ends and searches them itself. A fit calls this or Splits, never both.
	Histograms(r *Round) ([]int64, error)
	// Residuals is a pass of radix select: see [ResidualQuery].
	Residuals(q *ResidualQuery) ([]int64, error)
	// Update adds values[node] to each row's score for an output, and puts the rows back in node 0.
	Update(output int, values []float32) error
}

// BoostingProblem is the input of a fit, in float32. The slices with an entry for each row have this back end's rows.
type BoostingProblem struct {
	Features []Binned
	FirstRow int // the number of this back end's first row, over all devices and ranks
	Loss     TreeLoss
	Quantile float32   // of QuantileLoss
	Base     []float32 // every row's first score, for each output
	Targets  []float32 // for a classifier, the index of each row's class
	// Weights is nil, or has each row's weight, which is under 2. A row of zero weight is in no sum or count.
	// A negative weight holds the row out for validation, where its magnitude counts.
	Weights []float32
	Scored  bool
	Slots   int
}

// Limits of a call.
const (
	MinSlots    = 2
	MaxBuilds   = 512 // and as many moves
	MaxPrefixes = 1024
)

// BoostingPlanes is the planes of a feature's histogram in boosting. A node's histogram has those of each feature in turn.
const BoostingPlanes = SumPlane + 1

// Round is one step in growing a tree, which splits any number of its leaves. Its parts happen in this order.
type Round struct {
	Output int
	// A training row adds [Quantize] of its gradient and Hessian, with these scales, to a histogram.
	GradientScale, HessianScale float32
	Rule                        SplitRule

	Moves    []Move
	Builds   []Build // the root, or children that Moves has just made
	Searches []Search
}

// Move sends every row of a leaf, whatever its weight, to the leaf's children.
type Move struct {
	Node, Feature int
	Left          BinSet // the bins that go left
	Child         int    // the left one, which the right one follows; both are new, and greater than Node
}

// Build sums the histogram of a node's training rows into a slot.
type Build struct {
	Node, Slot int
	// Parent, unless it is NoSlot, is the slot that has the parent's histogram. The new one is subtracted from that, which
	// leaves the sibling's there.
	Parent int
}

// NoSlot is the slot of a histogram that is not kept.
const NoSlot = -1

// Search asks for the best split of the histogram in a slot.
type Search struct {
	Slot     int
	Bounds   Bounds
	Features []uint64 // feature f may be split on if bit f%64 of word f/64 is set; nil allows all
}

// Split is the answer to a Search. Of equal scores, the first feature's wins.
type Split struct {
	Score       float64 // the sum of the children's scores
	Feature     int     // NoFeature if no split is allowed, and then only Total is set
	Left        BinSet
	Total, Part Totals // of the node, and of its left child
}

// NoFeature is the feature of a node that cannot be split.
const NoFeature = -1

// Totals is a histogram's planes, each summed over some of its bins.
type Totals struct{ Rows, Weight, Sum int64 }

// Minus returns the totals of the other bins.
func (t Totals) Minus(part Totals) Totals {
	return Totals{t.Rows - part.Rows, t.Weight - part.Weight, t.Sum - part.Sum}
}

// ResidualQuery asks for histograms of one byte of the training rows' residuals, target minus score, as [OrderedBits32] gives
// them. Each row adds its weight, quantised as a Hessian is. The result has HistogramBins sums for each of Prefixes.
type ResidualQuery struct {
	Groups      []int32  // for each node, an index into Prefixes, or -1 to leave out its rows
	Prefixes    []uint32 // only keys whose bits above the byte, shifted down, equal this are counted
	Shift       int      // of the byte: 24, 16, 8 or 0
	WeightScale float32
}
