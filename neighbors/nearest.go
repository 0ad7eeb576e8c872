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

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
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
type NearestNeighborsModel struct {
	training
	settings NearestNeighbors
}

func (m *NearestNeighborsModel) describe() estimator.Spec {
	return m.training.describe(&m.settings.NNeighbors, nil, &m.settings.Metric)
}

// fit checks and copies the rows of x. It takes [data.WithProgress].
//
// The copy is in host memory, whichever back end the model's Placement names. Each query is dispatched separately.
//
//gen:export Fit
func (m *NearestNeighborsModel) fit(ctx context.Context, p estimator.Problem) error {
	return m.copyRows(ctx, p, m.settings.Metric)
}

// Index prepares x for many queries without the copy that Fit makes. The caller closes the index, and
// until then neither changes nor closes x.
func (n NearestNeighbors) Index(ctx context.Context, x mat.Matrix) (*Index, error) {
	m := &NearestNeighborsModel{settings: n}
	err := estimator.Describe(m).ResolveSettings(ctx, 0)
	metric := estimator.Metric(m.settings.Metric)
	var input *data.Matrix
	if err == nil {
		input, err = data.FromMatrix(x)
	}
	given := matrix.SchemaOf(input)
	if err == nil {
		err = query.Forms(0).Admit(given)
	}
	if err == nil {
		err = query.Explain(backend.CheckScale(ctx, matrix.Of(input), metric), input)
	}
	if err != nil {
		return nil, fmt.Errorf("NearestNeighbors.Index: %w", err)
	}
	m.cols, m.corpus = matrix.Of(input).Shape().Cols, backend.NewCorpus(matrix.Of(input), metric)
	m.names = &schema.Names{Columns: given.Names(), Schema: given}
	return m.index(ctx, "NearestNeighbors.Index")
}
