package manifold

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// TSNE is the settings of t-distributed Stochastic Neighbour Embedding. The zero value is scikit-learn's default.
//
// The same input and settings give the same bits, with any number of cores.
type TSNE struct {
	_ [0]func()
	// NComponents is the dimension of the embedding: 1, 2, or for up to 50,000 rows 3. Zero means the columns of
	// InitEmbedding, or else 2.
	NComponents int
	// Perplexity is about how many neighbours each row has. It must be less than the number of rows. Zero means 30.
	Perplexity float64
	// EarlyExaggeration multiplies the attraction in the first 250 steps, and is at least 1. Zero means 12.
	EarlyExaggeration float64
	// LearningRate is that of every step. Zero means a quarter of the rows divided by the exaggeration of the step,
	// but at least 50.
	LearningRate float64
	// MaxIter is the most steps, and at least 250. Zero means 1,000.
	MaxIter int
	// NIterWithoutProgress ends the fit when the divergence has not fallen for more than this many steps. It is
	// checked every 50. Nil means 300.
	NIterWithoutProgress *int
	// MinGradNorm ends the exaggeration, and then the fit, when the gradient is no longer than this. Nil means 1e-7.
	MinGradNorm *float64
	// Metric is how distance is measured: any but the inner product. Empty means [data.Euclidean].
	Metric data.Metric
	// Init is how to choose the initial positions: [PCA] or [Random]. Empty means PCA, or InitEmbedding if given.
	Init Init
	// InitEmbedding gives the initial positions, one a row. Init must then be empty.
	InitEmbedding mat.Matrix
	// Method says which pairs of rows attract each other. Empty means [BarnesHutMethod].
	Method TSNEMethod
	// Angle trades accuracy for speed, from 0 to 1. It is the widest spacing of the grid that sums the repulsion.
	// With zero the sum is exact, for up to 50,000 rows. Nil means 0.5.
	Angle *float64
	// ExactNeighbors forbids the approximate search that a fit otherwise uses where an exact one would be slow.
	ExactNeighbors bool
	// RandomState seeds every random choice. Zero is a seed like any other.
	RandomState uint64
}

// TSNEMethod is a way to compute t-SNE's gradient. Its values are scikit-learn's.
type TSNEMethod string

const (
	// BarnesHutMethod joins each row to its nearest 3 Perplexity + 1, and takes near-linear time. Despite the name,
	// the repulsion is summed on a grid.
	BarnesHutMethod TSNEMethod = "barnes_hut"
	// ExactMethod joins every pair of rows, and sums the repulsion exactly. It takes up to 5,000 rows.
	ExactMethod TSNEMethod = "exact"
)

// Fit embeds the rows of x. It takes [data.WithProgress].
func (t TSNE) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*TSNEModel, error) {
	model, _, err := t.fit(ctx, "Fit", x, opts, false)
	return model, err
}

// FitTransform is Fit, and the model's Embedding. If x is a device matrix and the fit runs on the GPU, so
// is the embedding, and the caller closes it.
func (t TSNE) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*TSNEModel, *data.Matrix, error) {
	return t.fit(ctx, "FitTransform", x, opts, true)
}

// TSNEModel is the result of [TSNE.Fit]. It never changes, holds no device memory, and is safe for concurrent
// use. Its methods return copies. As in scikit-learn, it cannot place new rows.
type TSNEModel struct {
	fitted
	settings     TSNE
	start        []float32 // InitEmbedding
	embedding    []float32
	divergence   float64
	lastStep     int
	learningRate float64
	approximate  bool
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *TSNEModel) Settings() TSNE {
	m = query.OrZero(m)
	t := m.settings
	param.Unshare(&t)
	if m.start != nil {
		t.InitEmbedding = matrixOf(slices.Clone(m.start), t.NComponents)
	}
	return t
}

// Embedding returns the position of each training row, in float32, or nil if the model is not fitted.
func (m *TSNEModel) Embedding() *data.Matrix {
	if m.NFeaturesIn() == 0 {
		return nil
	}
	return matrixOf(slices.Clone(m.embedding), m.settings.NComponents)
}

// KLDivergence returns the Kullback-Leibler divergence that the fit lowers, at the Embedding.
func (m *TSNEModel) KLDivergence() float64 { return query.OrZero(m).divergence }

// NIter returns the number of the last step. As in scikit-learn it counts from zero, so it is 999 after 1,000 steps.
func (m *TSNEModel) NIter() int { return query.OrZero(m).lastStep }

// LearningRate returns that of the exaggerated steps.
func (m *TSNEModel) LearningRate() float64 { return query.OrZero(m).learningRate }

// ApproximateNeighbors reports whether the fit found its neighbours by an approximate search.
func (m *TSNEModel) ApproximateNeighbors() bool { return query.OrZero(m).approximate }
