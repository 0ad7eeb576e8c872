// Package neighbors finds the nearest rows exactly, and predicts from them, with the names, defaults
// and meanings of scikit-learn's sklearn.neighbors.
//
// Distances are evaluated directly in float64, and ties go to the lowest row, so every back end gives
// the same bits.
package neighbors

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// NearestNeighbors is the settings of a search. The zero value is scikit-learn's default.
type NearestNeighbors struct {
	// NNeighbors is how many neighbours a query gets if it does not say. Zero means 5.
	NNeighbors int
	// Metric is how distance is measured. Empty means [data.Euclidean].
	Metric data.Metric
}

// NearestNeighborsModel is the result of [NearestNeighbors.Fit]. It never changes, holds no device
// memory, and is safe for concurrent use.
type NearestNeighborsModel struct{ training }

// Fit checks and copies the rows of x. It takes [data.WithProgress].
func (n NearestNeighbors) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (*NearestNeighborsModel, error) {
	t, err := fit(ctx, "NearestNeighbors", "Fit", settings{n.NNeighbors, "", n.Metric}, x, opts, nil)
	if err != nil {
		return nil, err
	}
	return &NearestNeighborsModel{t}, nil
}

// Index prepares x for many queries without the copy that Fit makes. The caller closes the index, and
// until then neither changes nor closes x.
func (n NearestNeighbors) Index(ctx context.Context, x mat.Matrix) (*Index, error) {
	t := training{name: "NearestNeighbors"}
	s, metric, err := settings{n.NNeighbors, "", n.Metric}.resolve()
	var input *data.Matrix
	if err == nil {
		input, err = data.FromMatrix(x)
	}
	if err == nil {
		err = backend.CheckScale(ctx, matrix.Of(input), metric)
	}
	if err != nil {
		return nil, fmt.Errorf("NearestNeighbors.Index: %w", err)
	}
	t.settings, t.corpus = s, backend.NewCorpus(matrix.Of(input), metric)
	return t.index(ctx)
}

func (m *NearestNeighborsModel) shared() *training {
	if m == nil || m.corpus == nil {
		return &training{name: "NearestNeighbors"}
	}
	return &m.training
}

// Settings returns the settings of the fit, with their defaults filled in.
func (m *NearestNeighborsModel) Settings() NearestNeighbors {
	s := m.shared().settings
	return NearestNeighbors{s.NNeighbors, s.Metric}
}

// NFeaturesIn returns the number of columns that a query must have.
func (m *NearestNeighborsModel) NFeaturesIn() int { return m.shared().shape().Cols }

// NSamplesFit returns the number of training rows.
func (m *NearestNeighborsModel) NSamplesFit() int { return m.shared().shape().Rows }

// Placement returns the back end that Fit was given, and why. Fit only copies the rows to the host, and
// each query is placed by itself.
func (m *NearestNeighborsModel) Placement() accel.Placement { return m.shared().placement }

// KNeighbors returns the k nearest training rows to each row of x. Zero means NNeighbors.
func (m *NearestNeighborsModel) KNeighbors(ctx context.Context, x mat.Matrix, k int) (Neighbors, error) {
	return m.shared().kNeighbors(ctx, x, k)
}

// TrainingKNeighbors is KNeighbors of the training rows. None is its own neighbour, but its copies are.
func (m *NearestNeighborsModel) TrainingKNeighbors(ctx context.Context, k int) (Neighbors, error) {
	return m.shared().trainingKNeighbors(ctx, k)
}

// RadiusNeighbors returns the training rows at a distance of at most radius from each row of x.
func (m *NearestNeighborsModel) RadiusNeighbors(ctx context.Context, x mat.Matrix, radius float64) (Neighbors, error) {
	return m.shared().radiusNeighbors(ctx, x, radius)
}

// TrainingRadiusNeighbors is RadiusNeighbors of the training rows. None is its own neighbour.
func (m *NearestNeighborsModel) TrainingRadiusNeighbors(ctx context.Context, radius float64) (Neighbors, error) {
	return m.shared().trainingRadiusNeighbors(ctx, radius)
}

// Index prepares the training rows for many queries. The caller closes it.
func (m *NearestNeighborsModel) Index(ctx context.Context) (*Index, error) {
	return m.shared().index(ctx)
}
