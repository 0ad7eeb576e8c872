// Package ensemble has the models that are sums of decision trees: gradient boosting, random forests, isolation forests,
// and those imported from XGBoost and LightGBM. They take missing values and categories as they are.
//
//   - [HistGradientBoostingClassifier] and [HistGradientBoostingRegressor] are usually the most accurate on tables.
//   - [RandomForestClassifier] and [RandomForestRegressor] need less tuning.
//   - [IsolationForest] finds outliers.
//   - Package ensemble/importer reads an [ImportedClassifierModel] or an [ImportedRegressorModel].
//
// Each model's Contributions explains its answers, by TreeSHAP.
package ensemble

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// trees is what every model of the package has.
type trees struct {
	fitted
	ensemble    ops.Ensemble
	link        ops.Link
	importances []float64 // of each column, or nil

	engine    *backend.Trees
	explained *lazyPlan
	loaded    *flatTrees // only between decoding a file and restore
}

// setTrees ends a fit. gains is nil, or has the total gain of the splits on each column.
func (t *trees) setTrees(e ops.Ensemble, link ops.Link, gains []float64) {
	t.ensemble, t.link, t.importances = e, link.Resolved(), slices.Clone(gains)
	if total := floats.SumCompensated(gains); total > 0 {
		for col := range gains {
			t.importances[col] /= total
		}
	}
	t.engine, t.explained = backend.NewTrees(e, link), new(lazyPlan)
}

// NTrees returns the number of trees.
func (t *trees) NTrees() int { return len(t.ensemble.Trees) }

func (t *trees) outputs() int { return len(t.ensemble.Base) }

// infer runs a query on rows that have passed the gate. Its result has resultBytes for each.
func infer[R any](ctx context.Context, t *trees, method string, x *data.Matrix, resultBytes int, ask func(ops.Inference) (R, error)) (result R, err error) {
	rows, cols := x.Dims()
	_, err = backend.Run(ctx, backend.Local(method, x, t.engine.Work(rows, cols, resultBytes)), t.engine.Inference(), func(b ops.Inference) (err error) {
		result, err = ask(b)
		return err
	})
	return result, err
}

// answers returns an answer for each row of x, which has passed the gate.
func (t *trees) answers(ctx context.Context, method string, x *data.Matrix, a ops.Answer) ([]float64, error) {
	return infer(ctx, t, method, x, 8*a.Width(t.outputs()), func(b ops.Inference) ([]float64, error) { return b.Answer(a) })
}

// answerMatrix is a whole query whose result has a row for each of x.
func (t *trees) answerMatrix(ctx context.Context, method string, takes query.Input, x mat.Matrix, a ops.Answer) (*mat.Dense, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		values, err := t.answers(ctx, method, input, a)
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, a.Width(t.outputs()), values), nil
	})
}

// answerRow checks one row, and fills dst with its answer. It allocates only to fail.
func answerRow[T matrix.Float](t *trees, method string, a ops.Answer, dst []float64, x []T) error {
	err := cmp.Or(query.Accepts(t.cols, len(x)), query.Length(len(dst), a.Width(t.outputs())))
	if err == nil {
		err = backend.AnswerRow(t.engine, a, dst, x)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// supervised is what classifiers and regressors share.
type supervised struct{ trees }

// FeatureImportances returns each column's share of the gain of all the splits. The shares sum to 1, unless no tree has
// a split.
func (s *supervised) FeatureImportances() []float64 { return slices.Clone(s.importances) }
