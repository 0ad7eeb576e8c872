package ops

import (
	"math"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// TSNE adds to the k-NN graph of the training rows the stages of t-SNE (van der Maaten and Hinton, 2008). From the same
// neighbours and start, each gives the same bits on every back end. What it returns is valid as long as it is.
type TSNE interface {
	KNNGraph
	// Affinities turns the rows' neighbours into conditional probabilities, and gives each edge the mean of its two.
	// A row that lists itself gets nothing for it.
	Affinities(NeighborLists, AffinityRequest) (Affinities, error)
}

// AffinityRequest describes t-SNE's probabilities of the input.
type AffinityRequest struct {
	Perplexity float64
	Squared    bool // keys are squares of distances
	// Numbers is the rows' vertices. The lists, and the Positions of a descent, go by row. All else goes by vertex.
	Numbers Numbering
}

// Affinities is a graph whose weights, divided by their total, are t-SNE's joint probabilities.
type Affinities interface {
	// Edges returns the graph in host memory.
	Edges() (Adjacency, error)
	// Descent starts from positions in 1 to 3 dimensions, which are vertices x PointWidth(dims), and may overwrite them.
	Descent(start []float32, dims int) (Descent, error)
}

// PointWidth is how many values a point of a descent has. A line lies in the plane, at a height of zero.
func PointWidth(dims int) int { return max(dims, 2) }

// Descent is the state of t-SNE's gradient descent.
//
// Two points that differ by d have the closeness t = 1 / (1 + |d|²) and the similarity w = t. In three dimensions Student's
// distribution has two degrees of freedom, as in scikit-learn, so t = 1 / (1 + |d|² / 2) and w = t^1.5. A vertex's attraction is
// the sum of weight t d over its arcs. Its repulsion is the sum of w t d over all the other vertices: term by term if the
// mesh is nil, and otherwise as [Mesh] describes.
//
// The descent magnifies a difference in the last bit, so both back ends work in float32 with no fused operations, and in one order.
// Term j of a vertex's sum is added to running sum j mod SumLanes, and those are then added pairwise. Sums over the vertices are
// in fixed point.
type Descent interface {
	// Step moves every point, and returns their new bounds.
	Step(DescentStep, *Mesh) (Box, error)
	// Gradient returns that of the last step, times the gains, as vertices x PointWidth. The next call may overwrite it.
	Gradient() ([]float32, error)
	// Totals measures the present positions.
	Totals(*Mesh) (KLTotals, error)
	// Positions ends the descent, and returns rows x dims in float32: on the device if onDevice is set and the
	// descent is there, and otherwise on the host.
	Positions(onDevice bool) (*matrix.Storage, error)
}

// SumLanes is the number of running sums of a [Descent].
const SumLanes = 16

// DescentStep is a step of gradient descent with momentum, and a gain for each coordinate (Jacobs' delta-bar-delta rule). The gain grows by
// 0.2 while the coordinate moves downhill, and otherwise shrinks to 0.8 of itself, but not under 0.01.
type DescentStep struct {
	// The gradient is Attraction times the attraction, less Repulsion times the repulsion over KLTotals.Similarity.
	Attraction, Repulsion  float64
	LearningRate, Momentum float64
	MaxLength              float64    // of a point's move
	Centre                 [3]float32 // is subtracted from every point, so that a map that shrinks keeps its digits
	Restart                bool       // begins with velocities of zero and gains of one
}

// Box is the least and greatest coordinates of some points.
type Box struct{ Low, High [3]float32 }

// EmptyBox returns the bounds of no points.
func EmptyBox() Box {
	const most = math.MaxFloat32
	return Box{[3]float32{most, most, most}, [3]float32{-most, -most, -most}}
}

// Include widens the box to hold a point.
func (b *Box) Include(point []float32) {
	for d, v := range point {
		if v < b.Low[d] {
			b.Low[d] = v
		}
		if v > b.High[d] {
			b.High[d] = v
		}
	}
}

// KLTotals is the sums that make up the Kullback-Leibler divergence, in fixed point.
type KLTotals struct {
	Similarity   int64 // of w over the ordered pairs of vertices, times SimilarityScale
	Weight, Cost int64 // of weight, and of weight log(weight / w), over the arcs, times WeightScale
}

// WeightScale leaves room in [KLTotals] for 2^31 vertices.
const WeightScale = 1 << 24

// SimilarityScale returns the greatest power of two that leaves room in [KLTotals] for similarities of one.
func SimilarityScale(vertices int) float32 {
	_, exponent := math.Frexp(float64(vertices) * float64(vertices))
	return float32(math.Ldexp(1, 62-exponent))
}

// Divergence returns KL(P || Q).
func (t KLTotals) Divergence(vertices int) float64 {
	if t.Weight == 0 {
		return 0
	}
	similarity, weight := float64(max(t.Similarity, 1))/float64(SimilarityScale(vertices)), float64(t.Weight)/WeightScale
	return max(float64(t.Cost)/float64(t.Weight)+math.Log(similarity/weight), 0)
}
