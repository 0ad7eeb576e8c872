package neighbors

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// training is what every model and index has: the training rows, and how to search them.
type training struct {
	fitted
	k       int             // NNeighbors
	weights Weights         // empty where nothing is predicted
	corpus  *backend.Corpus // nil if it is not fitted
}

func (t *training) shape() matrix.Shape {
	if t.corpus == nil {
		return matrix.Shape{}
	}
	return t.corpus.Rows.Shape()
}

// NSamplesFit returns the number of training rows.
func (t *training) NSamplesFit() int { return t.shape().Rows }

// describe returns the part of the descriptor that every estimator has. weights is nil for NearestNeighbors.
func (t *training) describe(k *int, weights *Weights, metric *data.Metric) estimator.Spec {
	weighting := param.Param{Name: "weights", Field: new(Weights), Role: param.Placeholder, OmitDefault: true}
	if weights != nil {
		weighting = param.Param{Name: "weights", Field: weights, Default: Uniform, Choices: param.Words(Uniform, Distance), Also: param.OrNull()}
	}
	rows := t.savedRows()
	return estimator.Spec{
		Task: estimator.Search, Supports: estimator.Devices | estimator.Streaming, Accepts: query.Sparse,
		Params: append(param.List{
			{Name: "n_neighbors", Field: k, Default: 5, Range: param.Positive}, weighting, estimator.MetricParam(metric, data.InnerProduct),
		}, estimator.SearchParams(metric)...),
		State: []estimator.Attribute{estimator.Stored(rows.Arrays("x32", "x64")...), estimator.Derived("n_samples_fit", t.NSamplesFit)},
		Resolve: func(context.Context, int) error {
			if t.k = *k; weights == nil {
				return nil
			}
			if t.weights = *weights; t.weights == Distance && *metric == data.InnerProduct {
				return &data.SettingError{Field: "Weights", Value: `"distance"`, Want: `"uniform" for the inner product, which can be negative`}
			}
			return nil
		},
		Restore: func() error { return t.restore(rows, *metric) },
	}
}

func (t *training) savedRows() *modelfile.Rows {
	if t.corpus == nil {
		return modelfile.NewRows(nil)
	}
	return modelfile.NewRows(t.corpus.Rows)
}

func (t *training) restore(saved *modelfile.Rows, metric data.Metric) error {
	rows, err := saved.Restore()
	if err != nil {
		return err
	}
	t.cols, t.corpus = rows.Shape().Cols, backend.NewCorpus(rows, estimator.Metric(metric))
	return t.checkEnoughRows(rows.Shape().Rows)
}

// checkEnoughRows refuses fewer than NNeighbors training rows for a model that predicts. One that only searches
// may be given a smaller k in each query.
func (t *training) checkEnoughRows(rows int) error {
	if t.weights == "" {
		return nil
	}
	return checkCount("NNeighbors", t.k, rows)
}

// copyRows is the whole of a fit, but for the targets.
func (t *training) copyRows(ctx context.Context, p estimator.Problem, metric data.Metric) error {
	if err := t.checkEnoughRows(p.Rows); err != nil {
		return err
	}
	err := estimator.Solve(ctx, p, backend.HostCopy(estimator.Metric(metric)), dispatch.Work{}, func(corpus *backend.Corpus) error {
		t.corpus = corpus
		return nil
	})
	if err != nil {
		return err
	}
	p.Report("copying", 1, 1)
	return ctx.Err()
}

func checkCount(field string, k, available int) error {
	if k > available {
		return &data.SettingError{Field: field, Value: k, Want: fmt.Sprintf("at most %d, the number of rows to choose from", available)}
	}
	return valid.Count(field, k)
}

func checkTargets(targets, rows int) error {
	if targets != rows {
		return &data.ShapeError{What: "number of rows in y", Got: targets, Want: rows}
	}
	return nil
}
