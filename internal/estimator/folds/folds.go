package folds

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/classes"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Split is estimators.Split.
type Split struct{ Train, Test []int }

// Plan is a cross-validation: rows, and the ways to split them.
type Plan struct {
	X       *data.Matrix
	Splits  []Split
	Labels  []int // the targets, if they are classes
	Options data.FitOptions
}

// Part is some of a plan's rows.
type Part struct {
	X       *data.Matrix
	Rows    []int // their numbers in the whole, or nil if they are all of it
	Labels  []int
	Options data.FitOptions
}

// Run checks the plan, and calls use with X uploaded once if that suits this many fits to each split. The context that
// use gets tells a fit which classes there are, since its own rows may lack some.
func (p Plan) Run(ctx context.Context, method string, fits int, use func(context.Context, Plan) error) error {
	if ctx == nil {
		return valid.ErrNilContext
	}
	if err := p.check(); err != nil {
		return err
	}
	ctx = classes.WithKnown(ctx, p.Labels)
	return backend.Stage(ctx, method, p.X, 2*fits*len(p.Splits), func(staged *data.Matrix) error {
		p.X = staged
		return use(ctx, p)
	})
}

func (p Plan) check() error {
	rows, _ := p.X.Dims()
	_, err := ops.NewWeights(p.Options.Weights, rows)
	if err = cmp.Or(ranks.Refuse(p.Options), err); err != nil {
		return err
	}
	labels, _ := p.Options.Target.([]int)
	values, _ := p.Options.Target.([]float64)
	if targets := len(labels) + len(values); targets != 0 && targets != rows {
		return &data.ShapeError{What: "length of the target", Got: targets, Want: rows}
	}
	for i, split := range p.Splits {
		if err := cmp.Or(CheckRows(split.Train, rows), CheckRows(split.Test, rows)); err != nil {
			return fmt.Errorf("split %d: %w", i, err)
		}
	}
	return nil
}

// Whole returns all the rows.
func (p Plan) Whole() Part { return Part{X: p.X, Labels: p.Labels, Options: p.Options} }

// Each copies out the rows of one split at a time. They last only for the call of use.
func (p Plan) Each(ctx context.Context, use func(split int, train, test Part) error) error {
	for i, split := range p.Splits {
		err := WithRows(ctx, p.X, split.Train, func(train *data.Matrix) error {
			return WithRows(ctx, p.X, split.Test, func(test *data.Matrix) error {
				return use(i, p.part(train, split.Train), p.part(test, split.Test))
			})
		})
		if err != nil {
			return fmt.Errorf("split %d: %w", i, err)
		}
	}
	return nil
}

func (p Plan) part(x *data.Matrix, rows []int) Part {
	options := p.Options
	options.Weights = Take(options.Weights, rows)
	switch target := options.Target.(type) {
	case []int:
		options.Target = Take(target, rows)
	case []float64:
		options.Target = Take(target, rows)
	}
	return Part{X: x, Rows: rows, Labels: Take(p.Labels, rows), Options: options}
}

// FitOptions returns the options for a fit to the part. Progress is left out, since the plan's caller counts the fits.
func (p Part) FitOptions() []data.FitOption {
	opts := []data.FitOption{data.WithWeights(p.Options.Weights), data.WithClassNames(p.Options.ClassNames)}
	switch target := p.Options.Target.(type) {
	case []int:
		opts = append(opts, data.WithTarget(target))
	case []float64:
		opts = append(opts, data.WithTarget(target))
	}
	return opts
}

// ErrWeightless is why a part whose weights are all zero has no score.
var ErrWeightless = fmt.Errorf("%w: the test rows have no weight", data.ErrInvalidInput)

// IsWeightless reports whether the part has weights, and all are zero.
func (p Part) IsWeightless() bool {
	return p.Options.Weights != nil && slices.Max(p.Options.Weights) == 0
}
