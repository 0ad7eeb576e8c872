package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble/internal/isolation"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// IsolationForest is the settings of a forest of random trees that finds outliers: the rows that few splits set apart. The zero
// value is scikit-learn's default. docs/outliers.md says how it treats missing values, categories and weights.
type IsolationForest struct {
	_ [0]func()
	// NEstimators is the number of trees. Zero means 100.
	NEstimators int
	// MaxSamples is how many rows each tree draws, or all if there are fewer. Zero means 256, unless SampleFraction is set.
	MaxSamples int
	// SampleFraction, up to 1, draws that share of the rows: scikit-learn's fractional max_samples. MaxSamples must then be zero.
	SampleFraction float64
	// Contamination, up to 0.5, is the share of the training rows that Predict is to call outliers. Zero is scikit-learn's
	// "auto": those that score below -0.5.
	Contamination float64
	// MaxFeatures is how many columns each tree draws. Zero means all, unless FeatureFraction is set.
	MaxFeatures int
	// FeatureFraction, up to 1, draws that share of the columns: scikit-learn's fractional max_features. MaxFeatures must then
	// be zero.
	FeatureFraction float64
	// Bootstrap draws each tree's rows with replacement.
	Bootstrap bool
	// RandomState is the seed, which fixes the trees on every back end.
	RandomState uint64
}

// IsolationForestModel is the result of [IsolationForest.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use.
type IsolationForestModel struct {
	detector
	settings IsolationForest
}

func (m *IsolationForestModel) describe() estimator.Spec {
	s, fraction, auto := &m.settings, param.Range{Max: 1, OpenMin: true}, []param.Spelling{{JSON: "auto", Value: 0}}
	return estimator.Spec{
		Task: estimator.OutlierDetection, Supports: estimator.OfRowSums, Accepts: query.AnyTable,
		Params: param.List{
			{Name: "n_estimators", Field: &s.NEstimators, Default: 100, Range: param.Between(1, maxForestTrees)},
			{Name: "max_samples", Field: &s.MaxSamples, Default: 256, Unless: func() bool { return s.SampleFraction != 0 }, Range: param.Positive, Also: []param.Spelling{{JSON: "auto"}}},
			{Name: "sample_fraction", Command: "max_samples", Field: &s.SampleFraction, Range: fraction, Also: param.OrWhole()},
			{Name: "contamination", Field: &s.Contamination, Range: param.Range{Max: 0.5, OpenMin: true}, Also: auto},
			{Name: "max_features", Field: &s.MaxFeatures, Range: param.Positive},
			{Name: "feature_fraction", Command: "max_features", Field: &s.FeatureFraction, Default: 1.0, Unless: func() bool { return s.MaxFeatures != 0 }, Range: fraction, Also: param.OrWhole()},
			{Name: "bootstrap", Field: &s.Bootstrap},
			param.RandomState(&s.RandomState), param.IgnoredJobs(), param.IgnoredWarmStart(),
		},
		State: append(m.state(), estimator.Scalar("max_samples", &m.samples), estimator.Scalar("offset", &m.offset)),
		Resolve: func(context.Context, int) error {
			switch {
			case s.MaxSamples != 0 && s.SampleFraction != 0:
				return &data.SettingError{Field: "MaxSamples", Value: s.MaxSamples, Want: "zero when SampleFraction is set"}
			case s.MaxFeatures != 0 && s.FeatureFraction != 0:
				return &data.SettingError{Field: "MaxFeatures", Value: s.MaxFeatures, Want: "zero when FeatureFraction is set"}
			}
			return nil
		},
		Restore: m.restore,
	}
}

// fit grows the trees on samples of x. It takes [data.WithWeights], [data.WithProgress] and [data.WithCommunicator].
//
//gen:export Fit
func (m *IsolationForestModel) fit(ctx context.Context, p estimator.Problem) error {
	forest, err := m.settings.problem(p)
	if err != nil {
		return err
	}
	var grown ops.Ensemble
	work := dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols), Syncs: 6, TransferBytes: 8 * float64(min(p.Rows, forest.Trees*forest.Samples)) * float64(p.Cols)}
	err = estimator.Solve(ctx, p, backend.Table(), work, func(x ops.Table) (err error) {
		grown, err = isolation.Grow(ctx, x, forest)
		return err
	})
	if err != nil {
		return err
	}
	m.setTrees(grown, ops.Link{Divisor: float64(forest.Trees)}, nil)
	if m.samples, m.offset = forest.Samples, -0.5; m.settings.Contamination == 0 {
		return nil
	}
	return estimator.Solve(ctx, p, m.engine.Inference(), m.engine.Work(p.Rows, p.Cols, 8), func(b ops.Inference) error {
		scores, err := b.Answer(ops.Scores)
		if err == nil {
			err = m.toScores(ctx, scores, 0)
		}
		if err == nil {
			m.offset, err = forest.Rows.Quantile(ctx, scores, m.settings.Contamination)
		}
		return err
	})
}

func (s IsolationForest) problem(p estimator.Problem) (*isolation.Problem, error) {
	if s.MaxFeatures > p.Cols {
		return nil, &data.SettingError{Field: "MaxFeatures", Value: s.MaxFeatures, Want: fmt.Sprintf("at most the %d columns of X", p.Cols)}
	}
	rows, err := isolation.NewPopulation(p.Input, p.Weights)
	if err != nil {
		return nil, err
	}
	samples := min(cmp.Or(s.MaxSamples, int(s.SampleFraction*float64(rows.Present))), rows.Present)
	if samples == 0 {
		return nil, &data.SettingError{Field: "SampleFraction", Value: s.SampleFraction, Want: fmt.Sprintf("enough to draw one of the %d rows", rows.Present)}
	}
	return &isolation.Problem{
		Rows: rows, Columns: p.Schema.Columns(p.Cols), Trees: s.NEstimators, Samples: samples, Bootstrap: s.Bootstrap, Seed: s.RandomState,
		Features: cmp.Or(s.MaxFeatures, max(1, int(s.FeatureFraction*float64(p.Cols)))),
		Report:   func(done int) { p.Report("growing", done, s.NEstimators) },
	}, nil
}

func (m *IsolationForestModel) restore() error {
	if err := m.trees.restore(); err != nil {
		return err
	}
	isNegative := m.ensemble.Base[0] < 0
	for _, t := range m.ensemble.Trees {
		for _, pathLength := range t.Values {
			isNegative = isNegative || pathLength < 0
		}
	}
	switch {
	case m.outputs() != 1 || isNegative:
		return errors.New("the trees must have one output, a path length")
	case m.samples < 1 || !(m.offset >= -1 && m.offset <= 0):
		return errors.New("max_samples must be at least 1, and offset from -1 to 0")
	}
	return nil
}
