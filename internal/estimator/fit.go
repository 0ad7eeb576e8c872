package estimator

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/schema"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Problem is the checked input of a fit.
type Problem struct {
	matrix.Shape        // over all ranks
	Method       string // such as "KMeans.Fit"
	Input        ranks.Input
	Schema       *schema.Schema // of X, or nil
	Target       any            // from data.WithTarget, unchecked
	ClassNames   []string       // from data.WithClassNames, unchecked
	Weights      *ops.Weights   // nil for equal weights
	Report       func(stage string, done, total int)

	dense     *data.Matrix // the copy of sparse rows that the estimator does not take, or nil
	earlier   *query.Input // what the model that a PartialFit continues takes, or nil
	placement *accel.Placement
	names     **schema.Names
}

// Fit is what every estimator's Fit calls. It refuses the options that the descriptor does not support, keeps the ranks
// in step, and checks x, the settings and the weights. Then fit fills in m, a new model that holds only its
// settings. Any error is prefixed with the estimator's name and the method's.
func Fit[M Model](ctx context.Context, m M, method string, x mat.Matrix, opts []data.FitOption, fit func(context.Context, Problem) error) (M, error) {
	return fitAfter(ctx, m, nil, method, x, opts, fit)
}

// PartialFit is Fit for a model that goes on from previous, or starts afresh if that is nil. The batch is matched by name to what
// previous takes, as a query is. After an error it returns previous, so that a bad batch loses nothing. A batch of no weight
// adds nothing, and so returns previous too, with no error.
func PartialFit[T any, M interface {
	*T
	Model
}](ctx context.Context, m, previous M, takes query.Input, batch mat.Matrix, opts []data.FitOption, fit func(context.Context, Problem) error) (M, error) {
	earlier := &takes
	if previous == nil {
		earlier = nil
	}
	switch _, err := fitAfter(ctx, m, earlier, "PartialFit", batch, opts, fit); {
	case err == nil:
		return m, nil
	case previous != nil && errors.Is(err, ops.ErrZeroWeights):
		return previous, nil
	default:
		return previous, err
	}
}

// fitAfter is Fit of rows that must be like those of an earlier model, unless that is nil.
func fitAfter[M Model](ctx context.Context, m M, earlier *query.Input, method string, x mat.Matrix, opts []data.FitOption, fit func(context.Context, Problem) error) (none M, err error) {
	spec, options := Describe(m), data.Options(opts...)
	p := Problem{Method: spec.Name + "." + method, Target: options.Target, ClassNames: options.ClassNames, Report: options.Report, placement: spec.Placement, names: spec.Names, earlier: earlier}
	if !spec.Supports.Has(Ranks) {
		err = ranks.Refuse(options)
	}
	if err == nil {
		m, err = ranks.Fit(ctx, p.Method, reflect.ValueOf(spec.Settings).Elem().Interface(), options, func(g *ranks.Group) (_ M, err error) {
			defer func() {
				if closing := p.dense.Close(); closing != nil {
					err = errors.Join(err, closing)
				}
			}()
			defer p.blameColumns(&err)
			defer hostmemory.Guard().Recover(&err)
			if err := p.open(ctx, spec, g, x, options); err != nil {
				return none, err
			}
			return m, query.Explain(fit(ctx, p), p.Input.Own)
		})
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", p.Method, err)
	}
	return m, nil
}

// blameColumns gives the remedy for sparse rows that are too wide for the host: most models have numbers for empty columns too.
func (p *Problem) blameColumns(err *error) {
	if _, ok := errors.AsType[*data.MemoryError](*err); ok && p.Sparse && p.Cols > p.Stored {
		*err = fmt.Errorf("%w. X has %d columns for %d stored values: renumber those in use, or hash them into fewer", *err, p.Cols, p.Stored)
	}
}

func (p *Problem) open(ctx context.Context, spec Spec, g *ranks.Group, x mat.Matrix, options data.FitOptions) (err error) {
	open := g.OpenMatrix
	if spec.Task == Clustering { // only the wide-data solvers need every rank's weights, and clustering has none
		open = g.Open
	}
	switch {
	case ctx == nil:
		return valid.ErrNilContext
	case options.Weights != nil && !spec.Supports.Has(Weights):
		return fmt.Errorf("%w: it does not weigh rows; leave out WithWeights", data.ErrInvalidInput)
	}
	own, err := g.Read(x)
	if err == nil && p.earlier != nil && !ranks.HasNoRows(own) {
		own, err = p.earlier.Align(ctx, own)
	}
	if spec.noteLayout(); err == nil && own.IsSparse() && !spec.Accepts.Has(query.Sparse) {
		p.dense, err = backend.Dense(ctx, own)
		own = p.dense
	}
	if err != nil {
		return err
	}
	if p.Input, err = open(own); err != nil {
		return err
	}
	p.Shape, *spec.Cols = p.Input.Shape, p.Input.Shape.Cols
	if err = p.rememberNames(spec, options.ClassNames); err != nil {
		return err
	}
	if err = spec.ResolveSettings(ctx, p.Rows); err == nil {
		p.Weights, err = p.Input.Weights(options.Weights)
	}
	return err
}

// Solve runs an algorithm over the problem's rows, on the back end that the dispatcher chooses, and records in
// the model where that was. The algorithm may be started again, with less memory or on another back end.
func Solve[B any](ctx context.Context, p Problem, op backend.Op[B], work dispatch.Work, algorithm func(B) error) (err error) {
	*p.placement, err = backend.Run(ctx, backend.Call{Method: p.Method, Input: p.Input, Work: work}, op, algorithm)
	return err
}

// ResolveSettings checks the model's settings for this many training rows, and fills in their defaults.
func (s Spec) ResolveSettings(ctx context.Context, rows int) error {
	if err := s.Params.Resolve(s.Settings); err != nil || s.Resolve == nil {
		return err
	}
	return s.Resolve(ctx, rows)
}

// New completes a model whose settings and State were fitted elsewhere, for a function New...Model. If copyErr, the
// caller's error from copying its arguments, is not nil, New returns that.
func New[M Model](m M, copyErr error) (none M, err error) {
	defer hostmemory.Guard().Recover(&err)
	spec := Describe(m)
	spec.noteLayout()
	if err = copyErr; err == nil {
		err = spec.ResolveSettings(context.Background(), 0)
	}
	if err == nil {
		err = spec.Restore()
	}
	if err != nil {
		return none, fmt.Errorf("New%sModel: %w", spec.Name, err)
	}
	return m, nil
}

// OnHost returns a matrix argument in host memory, with no copy if it is there already. Errors call it name.
func OnHost(ctx context.Context, name string, m mat.Matrix) (host matrix.Host, err error) {
	input, err := data.FromMatrix(m)
	if err == nil {
		host, err = matrix.Of(input).Host(ctx)
	}
	if err != nil {
		return host, fmt.Errorf("%s: %w", name, err)
	}
	return host, nil
}

// HostCopy is OnHost as row-major float64 that shares nothing with the argument.
func HostCopy(ctx context.Context, name string, m mat.Matrix) (values []float64, rows, cols int, err error) {
	defer hostmemory.Guard().Recover(&err)
	host, err := OnHost(ctx, name, m)
	if err == nil {
		values, err = data.ToSlice[float64](ctx, matrix.Wrap[data.Matrix](matrix.OnHost(host)))
	}
	if x, ok := m.(*data.Matrix); !ok || !x.IsSparse() { // whose dense form is a copy already
		values = hostmemory.Clone(values)
	}
	return values, host.Rows, host.Cols, err
}

// DenseCopy returns a copy of a row-major attribute, which is empty for a model that is not fitted.
func DenseCopy(values []float64, rows int) *mat.Dense {
	if len(values) == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(rows, len(values)/rows, slices.Clone(values))
}
