package manifold

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/eigenmap"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// SpectralEmbedding is the settings of Laplacian eigenmaps (Belkin and Niyogi, 2003), which place rows by the smoothest
// eigenvectors of a graph of their affinities. The zero value is scikit-learn's default.
//
// The same input and settings give the same bits on every back end, with any number of cores.
type SpectralEmbedding struct {
	_ [0]func()
	// NComponents is the dimension of the embedding, which is less than the number of rows. Zero means 2.
	NComponents int
	// Affinity is how the edges are weighed. Empty means [data.NearestNeighborsAffinity].
	Affinity data.Affinity
	// Gamma is that of [data.RBFAffinity]. Zero means one over the number of columns.
	Gamma float64
	// NNeighbors is the size of a row's neighbourhood, counting the row itself: at least 2. Zero means a tenth of the
	// rows, which takes memory that grows with their square. Set it for more than a few thousand rows.
	NNeighbors int
	// ExactNeighbors forbids the approximate search that a fit otherwise uses where an exact one would be slow.
	ExactNeighbors bool
	// EigenTol is about the greatest angle, in radians, between a vector and the true one. Nil means 1e-6, and zero as little as rounding allows.
	EigenTol *float64
	// RandomState seeds the eigensolver's start. Zero is a seed like any other.
	RandomState uint64
}

// SpectralEmbeddingModel is the result of [SpectralEmbedding.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies. It cannot place new rows.
type SpectralEmbeddingModel struct {
	fitted
	settings  SpectralEmbedding
	embedding []float64
	outcome   eigenmap.Outcome
}

// FitTransform is Fit, and the model's Embedding.
func (s SpectralEmbedding) FitTransform(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*SpectralEmbeddingModel, *data.Matrix, error) {
	m := &SpectralEmbeddingModel{settings: s}
	var embedding *data.Matrix
	m, err := estimator.Fit(ctx, m, "FitTransform", x, opts, func(ctx context.Context, p estimator.Problem) error {
		err := m.fit(ctx, p)
		embedding = m.Embedding()
		return err
	})
	return m, embedding, err
}

// Embedding returns the position of each training row, in float64, or nil if the model is not fitted.
func (m *SpectralEmbeddingModel) Embedding() *data.Matrix {
	if len(query.OrZero(m).embedding) == 0 {
		return nil
	}
	return matrixOf(hostmemory.Clone(m.embedding), m.settings.NComponents)
}

// Eigenvalues returns the normalised Laplacian's eigenvalue for each column of the embedding. A zero means that the graph is not
// connected, and that the column only tells its parts apart.
func (m *SpectralEmbeddingModel) Eigenvalues() []float64 {
	return slices.Clone(query.OrZero(m).outcome.Eigenvalues)
}

// Converged reports whether the eigenvectors reached EigenTol.
func (m *SpectralEmbeddingModel) Converged() bool { return query.OrZero(m).outcome.Converged }

// NIter returns the eigensolver's iterations.
func (m *SpectralEmbeddingModel) NIter() int { return query.OrZero(m).outcome.Iterations }

// ApproximateNeighbors reports whether the fit found its neighbours by an approximate search.
func (m *SpectralEmbeddingModel) ApproximateNeighbors() bool {
	return query.OrZero(m).outcome.Approximate
}

func (s *SpectralEmbedding) graph() eigenmap.Settings {
	return eigenmap.Settings{
		Affinity: &s.Affinity, Gamma: &s.Gamma, NNeighbors: &s.NNeighbors, ExactNeighbors: &s.ExactNeighbors, EigenTol: &s.EigenTol, RandomState: &s.RandomState,
	}
}

func (m *SpectralEmbeddingModel) describe() estimator.Spec {
	s := &m.settings
	rows, dims := len(m.embedding)/max(s.NComponents, 1), s.NComponents
	return estimator.Spec{
		Task: estimator.Embedding, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: append(param.List{{Name: "n_components", Field: &s.NComponents, Default: 2, Range: param.Positive}},
			s.graph().Params(data.NearestNeighborsAffinity, nil, nil)...),
		State: append([]estimator.Attribute{
			estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Stored(modelfile.Bind("embedding", &m.embedding, &rows, &dims)), estimator.Derived("embedding", m.Embedding),
		}, m.outcome.Attributes()...),
		Resolve: func(_ context.Context, given int) error { return s.resolve(cmp.Or(given, rows)) },
		Restore: func() error {
			if dims != s.NComponents {
				return fmt.Errorf("its embedding has %d columns, for %d components", dims, s.NComponents)
			}
			return cmp.Or(estimator.CheckVector("embedding", m.embedding, rows*dims, estimator.Unbounded), m.outcome.Check(dims))
		},
	}
}

func (s *SpectralEmbedding) resolve(rows int) error {
	if s.Affinity == data.NearestNeighborsAffinity {
		s.NNeighbors = cmp.Or(s.NNeighbors, max(rows/10, 2))
	}
	err := s.graph().Check(rows)
	if err == nil && s.NComponents >= rows {
		return &data.SettingError{Field: "NComponents", Value: s.NComponents, Want: fmt.Sprintf("less than the number of rows in X, %d", rows)}
	}
	return err
}

// fit embeds the rows of x, or with [data.PrecomputedAffinity] the vertices of the graph that x is. It takes [data.WithProgress].
//
//gen:export Fit
func (m *SpectralEmbeddingModel) fit(ctx context.Context, p estimator.Problem) (err error) {
	s := &m.settings
	if s.Affinity == data.RBFAffinity {
		s.Gamma = cmp.Or(s.Gamma, 1/float64(p.Cols))
	}
	m.embedding, m.outcome, err = s.graph().Fit(ctx, p, 1, 1+s.NComponents) // the constant vector says nothing
	return err
}
