package manifold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func (m *UMAPModel) describe() estimator.Spec {
	rows := modelfile.NewRows(m.rows)
	s, embedded, dims := &m.settings, rows.Count(), m.settings.NComponents
	initGiven := func() bool { return s.InitEmbedding != nil }
	components := param.Between(1, maxComponents)
	if initGiven() && dims < 0 {
		components = param.Between(float64(dims), maxComponents) // InitEmbedding's columns replace any count below 1
	}
	return estimator.Spec{
		Task: estimator.Embedding, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_neighbors", Field: &s.NNeighbors, Default: 15, Range: param.Between(2, math.MaxInt32)},
			{Name: "n_components", Field: &s.NComponents, Default: 2, Unless: initGiven, Range: components},
			estimator.MetricParam(&s.Metric),
			{Name: "n_epochs", Field: &s.NEpochs, Range: param.Between(0, math.MaxInt32), Also: param.OrNull()},
			{Name: "learning_rate", Field: &s.LearningRate, Default: 1, Range: param.Range{Max: maxLearningRate, OpenMin: true}},
			{Name: "init", Field: &s.Init, Default: Spectral, Unless: initGiven, Choices: param.Words(Spectral, PCA, Random)},
			{Name: "init", Field: &s.InitEmbedding, Role: param.Bulk},
			{Name: "min_dist", Field: &s.MinDist, Default: 0.1, Range: param.NotNegative},
			{Name: "spread", Field: &s.Spread, Default: 1, Range: param.Between(1e-12, 1e12)},
			{Name: "set_op_mix_ratio", Field: &s.SetOpMixRatio, Default: 1, Range: param.Fraction},
			{Name: "local_connectivity", Field: &s.LocalConnectivity, Default: 1, Range: param.NotNegative},
			{Name: "repulsion_strength", Field: &s.RepulsionStrength, Default: 1, Range: param.NotNegative},
			{Name: "negative_sample_rate", Field: &s.NegativeSampleRate, Default: 5, Range: param.Between(0, maxNegatives)},
			{Name: "a", Field: &s.A, Range: param.Positive, Also: param.OrNull()},
			{Name: "b", Field: &s.B, Range: param.Positive, Also: param.OrNull()},
			{Name: "target_weight", Field: &s.TargetWeight, Default: 0.5, Range: param.Fraction},
			{Name: "precomputed_knn", Field: &s.PrecomputedKNN, Role: param.Bulk},
			{Name: "exact_neighbors", Field: &s.ExactNeighbors},
			param.RandomState(&s.RandomState),
			param.IgnoredFlag("low_memory"), param.IgnoredJobs(),
		},
		State: []estimator.Attribute{
			estimator.Stored(modelfile.Bind("embedding", &m.embedding, &embedded, &dims)),
			estimator.Stored(rows.Arrays("rows_float32", "rows_float64")...),
			estimator.Stored(m.bindPerRow(rows.Count())...),
			estimator.Derived("embedding", m.Embedding),
			estimator.Derived("a", func() float64 { return s.A }), estimator.Derived("b", func() float64 { return s.B }),
			estimator.Scalar("approximate_neighbors", &m.approximate),
		},
		Resolve: func(ctx context.Context, given int) error { return m.resolve(ctx, cmp.Or(given, rows.Count())) },
		Restore: func() (err error) {
			switch m.rows, err = rows.Restore(); {
			case err != nil:
				return err
			case embedded != rows.Count() || dims != s.NComponents:
				return fmt.Errorf("its embedding is %d x %d, for %d rows and %d components", embedded, dims, rows.Count(), s.NComponents)
			case slices.ContainsFunc(m.embedding, isOutOfRange):
				return errors.New("its embedding has a value out of range")
			}
			m.ready()
			return nil
		},
	}
}

// bindPerRow binds InitEmbedding and PrecomputedKNN. They are saved from the model's perRow, but loaded into the
// settings, so that resolve checks a file's as it does a caller's.
func (m *UMAPModel) bindPerRow(rows int) []modelfile.Array {
	s, given := &m.settings, cmp.Or(m.given, new(ops.Neighbors))
	graph := func() *neighbors.Neighbors {
		s.PrecomputedKNN = cmp.Or(s.PrecomputedKNN, new(neighbors.Neighbors))
		return s.PrecomputedKNN
	}
	return []modelfile.Array{
		bindStart(&m.start, &s.InitEmbedding, rows, s.NComponents),
		modelfile.Convert("knn_indices", 2, func() ([]int32, []int) { return given.Rows, []int{rows, given.K} },
			func(indices []int32, shape []int) error {
				s.PrecomputedKNN = fixedLists(indices, graph().Distances, shape[0], shape[1])
				return nil
			}),
		modelfile.Convert("knn_distances", 2, func() ([]float64, []int) { return given.Keys, []int{rows, given.K} },
			func(distances []float64, _ []int) error {
				graph().Distances = distances
				return nil
			}),
	}
}

// resolve fills in the defaults that depend on the rows or on other settings, and moves InitEmbedding and
// PrecomputedKNN to perRow.
func (m *UMAPModel) resolve(ctx context.Context, rows int) (err error) {
	u := &m.settings
	u.NNeighbors, u.NEpochs = min(u.NNeighbors, rows), cmp.Or(u.NEpochs, new(defaultEpochs(rows)))
	switch {
	case u.InitEmbedding != nil && u.Init != "":
		return initTwice(u.Init)
	case *u.MinDist > u.Spread:
		return valid.Within("MinDist", *u.MinDist, 0, u.Spread)
	case rows < 2:
		return fmt.Errorf("%w: X has %d row, and a neighbour graph needs at least 2", data.ErrInvalidInput, rows)
	case u.NNeighbors > math.MaxInt32/rows:
		return valid.Within("NNeighbors", u.NNeighbors, 2, math.MaxInt32/rows)
	case u.A == 0 && u.B == 0:
		u.A, u.B = fitCurve(*u.MinDist, u.Spread)
	case u.A == 0:
		return &data.SettingError{Field: "A", Value: u.A, Want: "positive when B is given"}
	case u.B == 0:
		return &data.SettingError{Field: "B", Value: u.B, Want: "positive when A is given"}
	}
	if u.InitEmbedding != nil {
		if m.start, err = copyStart(ctx, u.InitEmbedding, rows, u.NComponents); err != nil {
			return err
		}
		u.NComponents = len(m.start) / rows
		err = valid.Within("NComponents", u.NComponents, 1, maxComponents)
	}
	if err == nil && u.PrecomputedKNN != nil {
		m.given, err = copyKNN(ctx, u.PrecomputedKNN, rows, u.NNeighbors-1)
	}
	u.InitEmbedding, u.PrecomputedKNN = nil, nil
	return err
}
