// Package neighbors finds the nearest rows, exactly or at a stated recall, and predicts from them, with the names, defaults
// and meanings of scikit-learn's sklearn.neighbors.
//
// Distances are evaluated directly in float64, and ties go to the lowest row, so every back end gives
// the same bits.
//
//   - [NearestNeighbors] searches rows that do not change. An [Index] keeps them ready between searches, on the GPU if it is in use.
//   - [Collection] searches vectors under your own ids, with updates, deletions and filters.
//   - [KNeighborsClassifier] and [KNeighborsRegressor] predict from the nearest training rows.
//   - [LocalOutlierFactor] finds outliers, and [KernelDensity] estimates a density.
package neighbors

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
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
	// Recall, if it is not zero, makes k-nearest searches approximate: it is the share of the true neighbours that they
	// should find, such as 0.95. The fit builds an index, and calibrates its effort on some of the rows. Distances stay exact.
	// Sparse rows are always searched exactly.
	Recall float64
	// Compress halves the index of an approximate search, to an eighth of the size of float32 rows. The recall holds, at
	// the cost of measuring more candidates.
	Compress bool
}

// NearestNeighborsModel is the result of [NearestNeighbors.Fit]. It never changes, holds no device
// memory, and is safe for concurrent use.
type NearestNeighborsModel struct {
	training
	settings NearestNeighbors
}

func (m *NearestNeighborsModel) describe() estimator.Spec {
	return m.describeApproximation(m.training.describe(&m.settings.NNeighbors, nil, &m.settings.Metric))
}

// fit checks and copies the rows of x, and builds their index if Recall is set. It takes [data.WithProgress].
//
// The copy is in host memory, whichever back end the model's Placement names. Each query is dispatched separately.
//
//gen:export Fit
func (m *NearestNeighborsModel) fit(ctx context.Context, p estimator.Problem) error {
	if settings := m.settings.approximation(); ivf.Suits(p.Shape, settings) {
		return m.fitApproximately(ctx, p, settings)
	}
	return m.copyRows(ctx, p, m.settings.Metric)
}

// Index prepares x for many queries without the copy that Fit makes. The caller closes the index, and
// until then neither changes nor closes x.
func (n NearestNeighbors) Index(ctx context.Context, x mat.Matrix) (*Index, error) {
	const method = "NearestNeighbors.Index"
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
	index := &Index{state: training{fitted: fitted{sparse: true}, k: m.k}}
	if err == nil {
		index.state.corpus, index.state.placement, err = ivf.Keep(ctx, method, input, m.settings.approximation())
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	index.state.corpus.MergeQueries()
	index.state.cols, index.state.names = matrix.Of(input).Shape().Cols, &schema.Names{Columns: given.Names(), Schema: given}
	return index, nil
}
