// Package manifold maps rows to a few dimensions, with the names, defaults and meanings of scikit-learn and umap-learn.
//
//   - [UMAP] suits plots and the input of a clustering, and can place new rows.
//   - [TSNE] suits plots of the training rows.
//   - [SpectralEmbedding] gives the eigenvectors of a graph of similarities, which may be your own.
package manifold

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// UMAP is the settings of Uniform Manifold Approximation and Projection. The zero value is
// umap-learn's default.
//
// The same input and settings give the same bits, with any number of cores.
type UMAP struct {
	// NNeighbors is the size of a row's neighbourhood, counting the row itself: at least 2. Zero means
	// 15. It is cut down to the number of rows.
	NNeighbors int
	// NComponents is the dimension of the embedding. Zero means the columns of InitEmbedding, or else 2.
	NComponents int
	// Metric is how distance is measured: any but the inner product. Empty means [data.Euclidean].
	Metric data.Metric
	// NEpochs is the length of the layout. Nil means 500 for up to 10,000 rows and otherwise 200; with
	// zero, the result is the initial positions. Transform takes a third as many.
	NEpochs *int
	// LearningRate is the first epoch's step, which falls linearly to zero. Zero means 1.
	LearningRate float64
	// Init is how to choose the initial positions. Empty means [Spectral], or InitEmbedding if given.
	Init Init
	// InitEmbedding gives the initial positions, one a row. Init must then be empty.
	InitEmbedding mat.Matrix
	// MinDist is how closely points may pack, from zero to Spread. Nil means 0.1.
	MinDist *float64
	// Spread is the scale of the embedded points. Zero means 1.
	Spread float64
	// SetOpMixRatio blends the union of the rows' neighbourhoods (1) with their intersection (0). Nil means 1.
	SetOpMixRatio *float64
	// LocalConnectivity is how many neighbours a row is fully joined to. Nil means 1.
	LocalConnectivity *float64
	// RepulsionStrength weighs the negative samples. Nil means 1.
	RepulsionStrength *float64
	// NegativeSampleRate is the negative samples for each positive one. Nil means 5.
	NegativeSampleRate *int
	// A and B give points at distance d the membership 1 / (1 + A d^(2B)), and take the place of MinDist
	// and Spread. Set both or neither; zero means fitted to those two.
	A, B float64
	// TargetWeight is how far a supervised fit trusts the labels (1) over the data (0). Nil means 0.5.
	TargetWeight *float64
	// PrecomputedKNN gives each row's neighbours, nearest first, instead of a search. A row may list
	// itself, which is skipped. The first NNeighbors - 1 others are used, and there must be that many.
	PrecomputedKNN *neighbors.Neighbors
	// ExactNeighbors forbids the approximate search that a fit otherwise uses where an exact one would be slow.
	ExactNeighbors bool
	// RandomState seeds every random choice. Zero is a seed like any other.
	RandomState uint64
}

// Init is a way to choose the initial positions. Its values are umap-learn's.
type Init string

const (
	// Spectral is the leading eigenvectors of the neighbour graph.
	Spectral Init = "spectral"
	// PCA is the principal components of the rows.
	PCA Init = "pca"
	// Random is uniform for UMAP, and bell-shaped for t-SNE.
	Random Init = "random"
)

// Fit embeds the rows of x. The model keeps a copy of them, for [UMAPModel.Transform].
// It takes [data.WithProgress].
func (u UMAP) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*UMAPModel, error) {
	model, _, err := u.fit(ctx, "Fit", x, nil, opts, false)
	return model, err
}

// FitSupervised is Fit that also separates the classes of y. A label of -1 is missing.
func (u UMAP) FitSupervised(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (*UMAPModel, error) {
	model, _, err := u.fit(ctx, "FitSupervised", x, &y, opts, false)
	return model, err
}

// FitTransform is Fit, and the model's Embedding. If x is a device matrix and the fit runs on the GPU, so
// is the embedding, and the caller closes it.
func (u UMAP) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*UMAPModel, *data.Matrix, error) {
	return u.fit(ctx, "FitTransform", x, nil, opts, true)
}

// Embed returns the embedding that Fit would, in float32, with no model and so no copy of x. If x is a device
// matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (u UMAP) Embed(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*data.Matrix, error) {
	return u.embed(ctx, "Embed", x, nil, opts)
}

// EmbedSupervised is Embed with the labels of FitSupervised.
func (u UMAP) EmbedSupervised(ctx context.Context, x mat.Matrix, y []int, opts ...data.FitOption) (*data.Matrix, error) {
	return u.embed(ctx, "EmbedSupervised", x, &y, opts)
}

// fit also returns the embedding, which may be on the device if x is and followInput is set.
func (u UMAP) fit(ctx context.Context, method string, x mat.Matrix, y *[]int, opts []data.FitOption, followInput bool) (*UMAPModel, *data.Matrix, error) {
	var embedding *data.Matrix
	m, err := u.withProblem(ctx, method, x, y, opts, func(m *UMAPModel, p *problem) (err error) {
		embedding, err = p.fill(ctx, m, followInput && p.x.OnDevice())
		return err
	})
	return m, embedding, err
}

func (u UMAP) embed(ctx context.Context, method string, x mat.Matrix, y *[]int, opts []data.FitOption) (*data.Matrix, error) {
	var embedding *data.Matrix
	_, err := u.withProblem(ctx, method, x, y, opts, func(_ *UMAPModel, p *problem) (err error) {
		embedding, err = p.solve(ctx, p.x.OnDevice())
		return err
	})
	return embedding, err
}
