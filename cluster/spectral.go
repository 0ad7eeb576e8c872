package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/eigenmap"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// SpectralClustering is the settings of clustering by normalised cuts (Shi and Malik, 2000), which groups rows by the smoothest
// eigenvectors of a graph of their affinities. The zero value is scikit-learn's default.
//
// The same input and settings give the same labels on every back end, with any number of cores.
type SpectralClustering struct {
	_ [0]func()
	// NClusters is the number of clusters. Zero means 8.
	NClusters int
	// NComponents is the number of eigenvectors. Zero means NClusters, which it must be unless AssignLabels is [AssignKMeans].
	NComponents int
	// Affinity is how the edges are weighed. Empty means [data.RBFAffinity], whose time grows with the square of the rows.
	Affinity data.Affinity
	// Gamma is that of [data.RBFAffinity]. Zero means 1.
	Gamma float64
	// NNeighbors is the size of a row's neighbourhood for [data.NearestNeighborsAffinity], counting the row itself: at least 2. Zero means 10.
	NNeighbors int
	// ExactNeighbors forbids the approximate search that a fit otherwise uses where an exact one would be slow.
	ExactNeighbors bool
	// EigenTol is about the greatest angle, in radians, between a vector and the true one. Nil means 1e-6, and zero as little as rounding allows.
	EigenTol *float64
	// AssignLabels is how the eigenvectors become clusters. Empty means [AssignKMeans].
	AssignLabels Assignment
	// NInit is how many times k-means starts afresh. Zero means 10.
	NInit int
	// RandomState seeds every random choice. Zero is a seed like any other.
	RandomState uint64
}

// Assignment is a way to turn eigenvectors into clusters. Its values are scikit-learn's.
type Assignment string

const (
	// AssignKMeans is [KMeans] on the rows of the eigenvectors.
	AssignKMeans Assignment = "kmeans"
	// AssignDiscretize alternates between labels and a rotation of the eigenvectors towards them (Yu and Shi, 2003).
	AssignDiscretize Assignment = "discretize"
	// AssignClusterQR takes that rotation from a pivoted QR factorisation, with no random choice (Damle, Minden and Ying, 2019).
	AssignClusterQR Assignment = "cluster_qr"
)

// SpectralClusteringModel is the result of [SpectralClustering.Fit]. It never changes, and is safe for concurrent use. Its
// methods return copies. It cannot label new rows.
type SpectralClusteringModel struct {
	fitted
	settings SpectralClustering
	labels   []int32
	outcome  eigenmap.Outcome
}

// Labels returns the cluster of each row.
func (m *SpectralClusteringModel) Labels() []int { return parallel.Widen(query.OrZero(m).labels) }

// Eigenvalues returns the normalised Laplacian's least eigenvalues, NComponents of them. There is a zero for each connected
// component of the graph, and a wide gap after k of them suggests k clusters.
func (m *SpectralClusteringModel) Eigenvalues() []float64 {
	return slices.Clone(query.OrZero(m).outcome.Eigenvalues)
}

// Converged reports whether the eigenvectors reached EigenTol.
func (m *SpectralClusteringModel) Converged() bool { return query.OrZero(m).outcome.Converged }

// NIter returns the eigensolver's iterations.
func (m *SpectralClusteringModel) NIter() int { return query.OrZero(m).outcome.Iterations }

// ApproximateNeighbors reports whether the fit found its neighbours by an approximate search.
func (m *SpectralClusteringModel) ApproximateNeighbors() bool {
	return query.OrZero(m).outcome.Approximate
}

func (s *SpectralClustering) graph() eigenmap.Settings {
	return eigenmap.Settings{
		Affinity: &s.Affinity, Gamma: &s.Gamma, NNeighbors: &s.NNeighbors, ExactNeighbors: &s.ExactNeighbors, EigenTol: &s.EigenTol, RandomState: &s.RandomState,
	}
}

func (m *SpectralClusteringModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Clustering, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: slices.Concat(param.List{
			{Name: "n_clusters", Field: &s.NClusters, Default: 8, Range: param.Positive},
			{Name: "n_components", Field: &s.NComponents, Range: param.Positive, Also: param.OrNull()},
			{Name: "assign_labels", Field: &s.AssignLabels, Default: AssignKMeans, Choices: param.Words(AssignKMeans, AssignDiscretize, AssignClusterQR)},
			{Name: "n_init", Field: &s.NInit, Default: 10, Range: param.Positive},
		}, s.graph().Params(data.RBFAffinity, 1, 10), param.List{
			// Only the kernels that are not offered read these.
			param.IgnoredNumber("degree"),
			{Name: "coef0", Field: new(float64), Range: param.Finite, Role: param.Ignored},
			param.OnlyDefault("kernel_params", nil),
		}),
		State: append([]estimator.Attribute{
			estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Stored(modelfile.Bind("labels", &m.labels)), estimator.Derived("labels", m.Labels),
		}, m.outcome.Attributes()...),
		Resolve: func(_ context.Context, rows int) error { return s.resolve(cmp.Or(rows, len(m.labels))) },
		Restore: func() error {
			if slices.Min(m.labels) < 0 || int(slices.Max(m.labels)) >= s.NClusters {
				return errors.New("it has a label out of range")
			}
			return m.outcome.Check(s.NComponents)
		},
	}
}

func (s *SpectralClustering) resolve(rows int) error {
	s.NComponents = cmp.Or(s.NComponents, s.NClusters)
	if err := s.graph().Check(rows); err != nil {
		return err
	}
	switch atMostRows := fmt.Sprintf("at most the number of rows in X, %d", rows); {
	case s.NClusters > rows:
		return &data.SettingError{Field: "NClusters", Value: s.NClusters, Want: atMostRows}
	case s.NComponents > rows:
		return &data.SettingError{Field: "NComponents", Value: s.NComponents, Want: atMostRows}
	case s.NComponents != s.NClusters && s.AssignLabels != AssignKMeans:
		return &data.SettingError{Field: "NComponents", Value: s.NComponents, Want: fmt.Sprintf("NClusters, since %q gives a cluster for each", s.AssignLabels)}
	default:
		return nil
	}
}

// fit clusters the rows of x, or with [data.PrecomputedAffinity] the vertices of the graph that x is. It takes [data.WithProgress].
//
//gen:export Fit
func (m *SpectralClusteringModel) fit(ctx context.Context, p estimator.Problem) error {
	s := &m.settings
	embedding, outcome, err := s.graph().Fit(ctx, p, 0, s.NComponents)
	if err != nil {
		return err
	}
	p.Report("labels", 0, 1)
	switch vectors := simd.Packed(embedding, s.NComponents); s.AssignLabels {
	case AssignDiscretize:
		m.labels, err = discretize(ctx, vectors, s.RandomState)
	case AssignClusterQR:
		m.labels, err = clusterQR(ctx, vectors)
	default:
		m.labels, err = s.kMeansLabels(ctx, vectors)
	}
	if m.outcome = outcome; err == nil {
		p.Report("labels", 1, 1)
	}
	return err
}
