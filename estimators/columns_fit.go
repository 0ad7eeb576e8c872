package estimators

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Fit fits each step to its columns of x, and gives each of them the options. x is uploaded at most once.
func (s ColumnTransformer) Fit(ctx context.Context, x mat.Matrix, opts ...FitOption) (*ColumnTransformerModel, error) {
	return s.fit(ctx, "Fit", x, opts, nil)
}

// FitTransform is Fit and then [ColumnTransformerModel.Transform] of x, with one upload. But a step that learns from
// [data.WithTarget] gives cross-fitted rows, and UMAP its embedding.
func (s ColumnTransformer) FitTransform(ctx context.Context, x mat.Matrix, opts ...FitOption) (*ColumnTransformerModel, *Matrix, error) {
	var result *Matrix
	m, err := s.fit(ctx, "FitTransform", x, opts, &result)
	if err != nil {
		return nil, nil, errors.Join(err, result.Close())
	}
	return m, result, nil
}

// fit also maps the rows into result, unless that is nil.
func (s ColumnTransformer) fit(ctx context.Context, method string, x mat.Matrix, opts []FitOption, result **Matrix) (_ *ColumnTransformerModel, err error) {
	defer hostmemory.Guard().Recover(&err)
	// The model keeps only words, since a step's settings may hold pointers that differ among ranks, or that the caller changes.
	steps, described := s.steps(), s.steps()
	for i, step := range steps {
		if step.word() == "" {
			described[i].Transformer = fmt.Sprintf("%T", step.Transformer)
		}
	}
	m := &ColumnTransformerModel{settings: s.withSteps(described)}
	return estimator.Fit(ctx, m, method, x, opts, func(ctx context.Context, p estimator.Problem) error {
		for _, step := range steps {
			if err := step.checkTransformer(); err != nil {
				return err
			}
		}
		chosen, err := chooseColumns(steps, p.Schema, p.Cols)
		if err != nil {
			return err
		}
		given := p.Input.Own
		return stage(ctx, p.Method, given, 2*len(steps), p.Input.Group == nil, func(staged *Matrix) (err error) {
			p.Input.Own, m.parts = staged, nil
			f := columnFit{p: p, opts: opts, wantsRows: result != nil, fitOutputs: make([]*Matrix, len(steps))}
			defer func() { err = errors.Join(err, closeAll(f.fitOutputs, nil)) }()
			if err = f.fitParts(ctx, m, steps, chosen); err != nil || result == nil {
				return err
			}
			if *result = new(Matrix); !ranks.HasNoRows(staged) {
				*result, err = m.assemble(ctx, p.Method, staged, given, f.fitOutputs)
			}
			return err
		})
	})
}

// columnFit is a fit under way.
type columnFit struct {
	p          estimator.Problem
	opts       []FitOption
	wantsRows  bool
	fitOutputs []*Matrix // each step's output for the training rows, where its Transform would give other rows
}

func (f *columnFit) fitParts(ctx context.Context, m *ColumnTransformerModel, steps []ColumnStep, chosen [][]int) error {
	described := m.settings.steps()
	for i, step := range steps {
		part := newPart(step.Name, chosen[i])
		var err error
		switch {
		case step.word() == dropWord || len(part.cols) == 0:
			part.dropped, described[i].Transformer = true, dropWord
		case step.word() == passthroughWord:
			err = f.check(ctx, part)
		default:
			if err = f.fitPart(ctx, &part, step.Transformer, &f.fitOutputs[i]); err == nil {
				described[i].Transformer = modelName(part.model)
			}
			if placed, ok := part.model.(Model); ok && err == nil {
				m.placement = placed.Placement()
			}
		}
		if err != nil {
			return part.wrapError(err)
		}
		m.parts = append(m.parts, part)
	}
	m.settings = m.settings.withSteps(described)
	if f.p.Schema != nil {
		f.p.SetSchema(m.asTaken(f.p.Schema))
	}
	return m.finish()
}

// check is the fit of columns that pass through: it only refuses values that no step could use.
func (f *columnFit) check(ctx context.Context, part columnPart) error {
	operands := make([]ops.Operand, len(part.cols))
	for i, col := range part.cols {
		operands[i].Col = col
	}
	work := dispatch.Work{Scan: dispatch.Scan(f.p.Rows, len(operands)), Syncs: 2}
	return estimator.Solve(ctx, f.p, backend.Table(), work, func(x ops.Table) error {
		f.p.Report("fitting", 0, 1)
		_, err := x.Summarize(operands, nil, nil)
		return err
	})
}

func (f *columnFit) fitPart(ctx context.Context, part *columnPart, settings any, fitOutput **Matrix) error {
	return part.withSelected(ctx, f.p.Method, f.p.Input.Own, func(x *Matrix) (err error) {
		var model any
		opts := stepOptions{given: f.opts, differsFromTransform: new(bool), isLast: true, fitOnly: !f.wantsRows}
		err = fitThrough(ctx, estimator.Erased[any]{Settings: settings}, x, opts, &model, func(output *Matrix) (err error) {
			if !ranks.HasNoRows(output) {
				*fitOutput, err = copyOf(ctx, output)
			}
			return err
		})
		if err == nil {
			_, err = withMethod[Transformer](finalStep(model), "Transform")
		}
		if err != nil {
			return err
		}
		if part.model = model.(Transformer); outputFields(model, nil) == nil {
			return part.measure(ctx, x)
		}
		return nil
	})
}

// modelName returns the name of a model's estimator, or those of a pipeline's steps with commas between them.
func modelName(model any) string {
	if j := jointOf(model); j != nil {
		return modelName(j.first) + "," + modelName(j.last)
	}
	if name := ownSpec(model).Name; name != "" {
		return name
	}
	return "(" + strings.TrimPrefix(fmt.Sprintf("%T", model), "*") + ")"
}
