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
)

// Limits of t-SNE.
const (
	maxTSNEComponents = 3
	maxExaggeration   = 1e6    // with maxLearningRate, keeps a step finite
	maxPairedRows     = 50_000 // whose repulsion may be summed pair by pair, in quadratic time
	maxExactRows      = 5000   // whose every pair may be an edge, in quadratic memory
)

func (m *TSNEModel) describe() estimator.Spec {
	s, dims := &m.settings, m.settings.NComponents
	rows := len(m.embedding) / max(dims, 1)
	initGiven := func() bool { return s.InitEmbedding != nil }
	return estimator.Spec{
		Task: estimator.Embedding, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_components", Field: &s.NComponents, Default: 2, Unless: initGiven, Range: param.Between(1, maxTSNEComponents)},
			{Name: "perplexity", Field: &s.Perplexity, Default: 30, Range: param.Positive},
			{Name: "early_exaggeration", Field: &s.EarlyExaggeration, Default: 12, Range: param.Between(1, maxExaggeration)},
			{Name: "learning_rate", Field: &s.LearningRate, Range: param.Range{Max: maxLearningRate, OpenMin: true}, Also: []param.Spelling{{JSON: "auto"}}},
			{Name: "max_iter", Field: &s.MaxIter, Default: 1000, Range: param.Between(float64(exaggeratedSteps), math.MaxInt32)},
			{Name: "n_iter_without_progress", Field: &s.NIterWithoutProgress, Default: 300, Range: param.Between(-1, math.MaxInt32)},
			{Name: "min_grad_norm", Field: &s.MinGradNorm, Default: 1e-7, Range: param.NotNegative},
			estimator.MetricParam(&s.Metric),
			{Name: "init", Field: &s.Init, Default: PCA, Unless: initGiven, Choices: param.Words(PCA, Random)},
			{Name: "init", Field: &s.InitEmbedding, Role: param.Bulk},
			{Name: "method", Field: &s.Method, Default: BarnesHutMethod, Choices: param.Words(BarnesHutMethod, ExactMethod)},
			{Name: "angle", Field: &s.Angle, Default: 0.5, Range: param.Fraction},
			{Name: "exact_neighbors", Field: &s.ExactNeighbors},
			param.RandomState(&s.RandomState),
			param.OnlyDefault("metric_params", nil),
			param.IgnoredJobs(),
		},
		State: []estimator.Attribute{
			estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Stored(modelfile.Bind("embedding", &m.embedding, &rows, &dims)),
			estimator.Stored(bindStart(&m.start, &s.InitEmbedding, rows, dims)),
			estimator.Derived("embedding", m.Embedding),
			estimator.Scalar("kl_divergence", &m.divergence), estimator.Scalar("n_iter", &m.lastStep), estimator.Scalar("learning_rate", &m.learningRate),
			estimator.Scalar("approximate_neighbors", &m.approximate),
		},
		Resolve: func(ctx context.Context, given int) error { return m.resolve(ctx, cmp.Or(given, rows)) },
		Restore: func() error {
			switch {
			case dims != s.NComponents:
				return fmt.Errorf("its embedding has %d columns, for %d components", dims, s.NComponents)
			case slices.ContainsFunc(m.embedding, isOutOfRange):
				return errors.New("its embedding has a value out of range")
			case m.divergence < 0 || m.lastStep < 0 || m.learningRate <= 0:
				return errors.New("its divergence, last step or learning rate is out of range")
			}
			return nil
		},
	}
}

// resolve checks the settings against the rows, and moves InitEmbedding to start.
func (m *TSNEModel) resolve(ctx context.Context, rows int) (err error) {
	t := &m.settings
	if t.InitEmbedding != nil {
		if t.Init != "" {
			return initTwice(t.Init)
		}
		if m.start, err = copyStart(ctx, t.InitEmbedding, rows, t.NComponents); err != nil {
			return err
		}
		t.InitEmbedding, t.NComponents = nil, len(m.start)/rows
	}
	tooMany := func(field string, value any, want string, most int, why string) error {
		return &data.SettingError{Field: field, Value: value, Want: fmt.Sprintf("%s for more than %d rows, since %s; X has %d", want, most, why, rows)}
	}
	switch {
	case rows < 2:
		return fmt.Errorf("%w: X has %d row, and a neighbour graph needs at least 2", data.ErrInvalidInput, rows)
	case t.Perplexity >= float64(rows):
		return &data.SettingError{Field: "Perplexity", Value: t.Perplexity, Want: fmt.Sprintf("less than the %d rows", rows)}
	case t.Method == ExactMethod && rows > maxExactRows:
		return tooMany("Method", fmt.Sprintf("%q", ExactMethod), fmt.Sprintf("%q", BarnesHutMethod), maxExactRows, "the exact method takes quadratic memory")
	case t.NComponents == 3 && rows > maxPairedRows:
		return tooMany("NComponents", 3, "1 or 2", maxPairedRows, "3 take quadratic time")
	case *t.Angle == 0 && rows > maxPairedRows:
		return tooMany("Angle", 0, "positive", maxPairedRows, "zero takes quadratic time")
	case t.neighbors(rows) > math.MaxInt32/rows:
		return &data.SettingError{Field: "Perplexity", Value: t.Perplexity, Want: fmt.Sprintf("at most %d for %d rows", (math.MaxInt32/rows-1)/3, rows)}
	}
	return valid.Within("NComponents", t.NComponents, 1, maxTSNEComponents)
}

// neighbors returns how many others each row chooses.
func (t TSNE) neighbors(rows int) int {
	if t.Method == ExactMethod {
		return rows - 1
	}
	return min(rows-1, int(3*t.Perplexity+1))
}
