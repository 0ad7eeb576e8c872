package neighbors

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/setting"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// settings is what the estimators share, under its permanent names in a file.
type settings struct {
	NNeighbors int         `json:"n_neighbors"`
	Weights    Weights     `json:"weights,omitempty"`
	Metric     data.Metric `json:"metric"`
}

func (s settings) resolve() (settings, ops.Metric, error) {
	metric, err := ops.MetricOf(s.Metric)
	err = cmp.Or(setting.Count("NNeighbors", s.NNeighbors), setting.OneOf("Weights", s.Weights, Uniform, Distance), err)
	if err == nil && s.Weights == Distance && metric == ops.InnerProduct {
		err = &data.SettingError{Field: "Weights", Value: `"distance"`, Want: `"uniform" for the inner product, which can be negative`}
	}
	return settings{cmp.Or(s.NNeighbors, 5), s.Weights, metric.Name()}, metric, err
}

// training is what every model and index has.
type training struct {
	name      string // that errors and logs put before a method
	settings  settings
	corpus    *backend.Corpus // nil if it is not fitted
	placement accel.Placement
}

func (t *training) shape() matrix.Shape {
	if t == nil || t.corpus == nil {
		return matrix.Shape{}
	}
	return t.corpus.Rows.Shape()
}

// fit copies the rows of x. For a model that predicts, takeTargets checks and copies y.
func fit(ctx context.Context, name, method string, s settings, x mat.Matrix, opts []data.FitOption, takeTargets func(rows int) error) (t training, err error) {
	method = name + "." + method
	defer prefix(method, &err)
	given := data.Options(opts...)
	if err := ranks.Refuse(given); err != nil {
		return t, err
	}
	input, err := data.FromMatrix(x)
	if err != nil {
		return t, err
	}
	s, metric, err := s.resolve()
	rows := matrix.Of(input)
	switch {
	case err != nil:
	case given.Weights != nil:
		err = fmt.Errorf("%w: it does not weigh its training rows; leave out WithWeights", data.ErrInvalidInput)
	case takeTargets != nil:
		err = cmp.Or(takeTargets(rows.Shape().Rows), checkCount("NNeighbors", s.NNeighbors, rows.Shape().Rows))
	}
	if err != nil {
		return t, err
	}
	t = training{name: name, settings: s}
	t.placement, err = backend.Run(ctx, backend.Call{Method: method, Input: ranks.Alone(input)}, backend.HostCopy(metric), func(corpus *backend.Corpus) error {
		t.corpus = corpus
		return nil
	})
	if err == nil {
		given.Report("copying", 1, 1)
		err = ctx.Err()
	}
	return t, err
}

func prefix(method string, err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", method, *err)
	}
}

func checkCount(field string, k, available int) error {
	if k > available {
		return &data.SettingError{Field: field, Value: k, Want: fmt.Sprintf("at most %d, the number of rows to choose from", available)}
	}
	return setting.Count(field, k)
}

func checkTargets(targets, rows int) error {
	if targets != rows {
		return &data.ShapeError{What: "number of rows in y", Got: targets, Want: rows}
	}
	return nil
}
