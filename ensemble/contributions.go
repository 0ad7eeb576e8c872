package ensemble

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// lazyPlan is the layout for TreeSHAP, which a model makes when it is first asked for contributions.
type lazyPlan struct {
	once hostmemory.Once
	plan *ops.ShapleyPlan
	err  error
}

func (t *trees) shapleyPlan() (*ops.ShapleyPlan, error) {
	l := t.explained
	l.once.Do(func() { l.plan, l.err = ops.NewShapleyPlan(&t.ensemble, t.cols, t.link.Divisor) })
	return l.plan, l.err
}

// NContributions returns the length of a row of Contributions.
func (t *trees) NContributions() int { return t.outputs() * (t.cols + 1) }

// Contributions returns the TreeSHAP values of each row of x. For each of the model's outputs in turn, a row has a value for
// each column of the fit and then the bias, and these add up to that output's raw score. docs/trees.md has the outputs
// and scores of each model.
func (t *trees) Contributions(ctx context.Context, method string, takes query.Input, x mat.Matrix) (*mat.Dense, error) {
	return query.Matrix(ctx, method, takes, x, func(input *data.Matrix, rows int) (*mat.Dense, error) {
		plan, err := t.shapleyPlan()
		if err != nil {
			return nil, err
		}
		var values []float64
		_, err = backend.Run(ctx, backend.Local(method, input, backend.ShapleyWork(plan, rows)), backend.Shapley(plan), func(b ops.Shapley) (err error) {
			values, err = b.Contributions()
			return err
		})
		if err != nil {
			return nil, err
		}
		return mat.NewDense(rows, plan.Width(), values), nil
	})
}

// contributionsOfRow is Contributions for one row, on the calling goroutine, with no log and, after the first call, no
// allocation. It fills dst, whose length is NContributions.
//
//gen:export ContributionsRow
func contributionsOfRow[T matrix.Float](t *trees, method string, dst []float64, x []T) error {
	var plan *ops.ShapleyPlan
	err := cmp.Or(query.Accepts(t.cols, len(x)), query.Length(len(dst), t.NContributions()))
	if err == nil {
		plan, err = t.shapleyPlan()
	}
	if err == nil {
		err = backend.ShapleyRow(plan, dst, x)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}
