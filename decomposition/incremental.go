package decomposition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
)

// IncrementalPCA is the settings of principal component analysis that learns from a batch of rows at a time. The zero value is
// scikit-learn's default.
//
// With up to 2,048 columns the model keeps their scatter matrix, so batches of any sizes give the answer of [PCA] of all the rows.
// With more, it keeps only the components between batches, as scikit-learn does, and the answer is approximate.
//
// A weight is the number of times that its row counts.
type IncrementalPCA struct {
	_ [0]func()
	// NComponents is how many components to keep. Zero means the lesser of the columns and the rows so far, or with over 2,048
	// columns the rows of the first batch.
	NComponents int
	// Whiten scales each output of Transform to unit variance over the training rows.
	Whiten bool
	// BatchSize is how many rows Fit takes at a time, if X has over 2,048 columns. Zero means all, which is exact.
	BatchSize int
}

// maxExactColumns is the most columns whose scatter matrix a model keeps. It then takes 32 MiB, and a second or two to decompose. Tests
// lower it.
var maxExactColumns = 2048

// IncrementalPCAModel is the result of [IncrementalPCA.Fit] or PartialFit. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type IncrementalPCAModel struct {
	projection
	history
	settings IncrementalPCA
}

// history is what a model remembers of the rows so far, besides its components.
type history struct {
	seen    centred.Running
	samples float64 // their weight
	rows    int     // how many had any
	float32 bool    // whether every batch was
	scatter scatter // empty if there are too many columns
}

// PartialFit returns the model of the rows that previous was fitted to and of batch together. With a nil previous it starts a model:
//
//	var model *decomposition.IncrementalPCAModel
//	for batch := range batches {
//		if model, err = settings.PartialFit(ctx, model, batch); err != nil { ... }
//	}
//
// A batch may be a single row. After an error it returns previous, so that a bad batch loses nothing. It takes the options of Fit.
//
// With up to 2,048 columns it only adds to sums, and the first call that needs the components finds them.
func (s IncrementalPCA) PartialFit(ctx context.Context, previous *IncrementalPCAModel, batch mat.Matrix, opts ...data.FitOption) (*IncrementalPCAModel, error) {
	m := &IncrementalPCAModel{settings: s}
	return transformer.PartialFit(ctx, m, previous, query.OrZero(previous).takes(), batch, opts, m.planAfter)
}

func (m *IncrementalPCAModel) planAfter(ctx context.Context, previous *IncrementalPCAModel, p estimator.Problem) (transformer.Plan, error) {
	return update{IncrementalPCAModel: m, ctx: ctx, p: p, before: query.OrZero(previous), batchRows: p.Rows}.plan()
}

func (m *IncrementalPCAModel) plan(ctx context.Context, p estimator.Problem) (transformer.Plan, error) {
	_, err := samplesOf(p)
	if err = cmp.Or(checkCount(m.settings.NComponents, p), err); err != nil {
		return transformer.Plan{}, err
	}
	u := update{IncrementalPCAModel: m, ctx: ctx, p: p, before: new(IncrementalPCAModel), batchRows: cmp.Or(m.settings.BatchSize, p.Rows), isWholeFit: true}
	return u.plan()
}

func (m *IncrementalPCAModel) describe() estimator.Spec {
	s, solved := &m.settings, m.solvedIfPossible()
	return estimator.Spec{
		Task: estimator.Projection, Supports: estimator.OfRowSums, Accepts: query.Sparse,
		Params: param.List{
			{Name: "n_components", Field: &s.NComponents, Range: param.Positive, Also: param.OrNull()},
			{Name: "whiten", Field: &s.Whiten},
			{Name: "batch_size", Field: &s.BatchSize, Range: param.Positive, Also: param.OrNull()},
			param.IgnoredFlag("copy"),
		},
		State: append(solved.state(), estimator.Vector("mean", &m.seen.Mean), estimator.Vector("var", &m.seen.Variance),
			estimator.Derived("n_components", m.NComponents), estimator.Scalar("n_samples_seen", &m.samples),
			estimator.Scalar("noise_variance", &solved.noiseVariance), estimator.Scalar("n_rows", &m.rows).Hidden(), estimator.Scalar("float32", &m.float32).Hidden(),
			estimator.Stored(modelfile.Bind("mean_residual", &m.seen.Residual)), estimator.Stored(m.scatter.arrays(m.cols)...)),
		Restore: m.restore,
	}
}

func (m *IncrementalPCAModel) restore() error {
	if m.components == nil {
		m.cols = len(m.seen.Mean)
	}
	m.mean, m.seen.Weights = m.seen.Mean, slices.Repeat([]float64{m.samples}, m.cols)
	err := cmp.Or(
		estimator.CheckVector("mean", m.mean, m.cols, estimator.Unbounded), estimator.CheckVector("var", m.seen.Variance, m.cols, 0),
		estimator.CheckVector("mean_residual", m.seen.Residual, m.cols, estimator.Unbounded), m.scatter.check(m.cols),
	)
	switch {
	case err != nil:
		return err
	case !(m.samples > 0) || m.rows < 1 || m.noiseVariance < 0 || m.settings.NComponents > m.cols:
		return errors.New("n_samples_seen, n_rows, noise_variance or n_components is out of range")
	case m.components == nil && m.scatter.isKept(): // there was no memory to find them when it was saved
		m.deferAxes()
		return nil
	case m.variance == nil || m.singularValues == nil || m.count > m.cols || m.count != cmp.Or(m.settings.NComponents, m.count):
		return fmt.Errorf("its %d components do not fit its settings, or lack their variances", m.count)
	}
	if err := m.check(); err != nil {
		return err
	}
	m.prepare(m.settings.Whiten)
	return nil
}

// add returns the history with a batch of this many rows of positive weight. It leaves the scatter as it is.
func (h history) add(batch centred.Running, rows int, isFloat32 bool) (history, error) {
	all, differs := batch, false
	if h.rows > 0 {
		all, isFloat32 = h.seen.Plus(batch), isFloat32 && h.float32
		differs = !slices.Equal(h.seen.Mean, batch.Mean)
	}
	h.seen, h.samples, h.rows, h.float32 = all, all.Weights[0], h.rows+rows, isFloat32
	switch total := h.samples * sum(all.Variance); {
	case !valid.Finite(total):
		return h, valid.ErrOverflow
	case total < centred.MinSumOfSquares && (total > 0 || differs):
		return h, errUnderflow
	default:
		return h, nil
	}
}

// solver returns one that knows the moments of the rows so far, but cannot read them.
func (h history) solver(count int) *solver {
	s := &solver{centre: true, count: count, weight: h.samples, mean: centred.Mean{Origin: h.seen.Mean, Offset: make([]float64, len(h.seen.Mean))}}
	s.Shape = matrix.Shape{Rows: h.rows, Cols: len(h.seen.Mean), Float32: h.float32}
	s.columnScatters = floats.ScaleTo(make([]float64, s.Cols), h.samples, h.seen.Variance)
	s.columnSquares = s.columnScatters
	return s
}

// Mean returns the mean of the rows so far.
func (m *IncrementalPCAModel) Mean() []float64 { return slices.Clone(query.OrZero(m).mean) }

// Var returns the variance of each column of the rows so far, whose divisor is NSamplesSeen.
func (m *IncrementalPCAModel) Var() []float64 { return slices.Clone(query.OrZero(m).seen.Variance) }

// NSamplesSeen returns the number of rows so far, or the sum of their weights, over all ranks.
func (m *IncrementalPCAModel) NSamplesSeen() float64 { return query.OrZero(m).samples }

// NoiseVariance returns the mean variance along the components that were not kept, or zero if all were.
func (m *IncrementalPCAModel) NoiseVariance() float64 {
	return query.OrZero(m).solvedIfPossible().noiseVariance
}
