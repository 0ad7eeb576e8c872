package preprocessing

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/estimator/tabular"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// PartialFit returns the model of the rows that previous was fitted to and of batch together, which is that of one Fit to them
// all. With a nil previous it starts a model:
//
//	var model *preprocessing.StandardScalerModel
//	for batch := range batches {
//		if model, err = settings.PartialFit(ctx, model, batch); err != nil { ... }
//	}
//
// After an error it returns previous, so that a bad batch loses nothing. It takes the options of Fit.
func (s StandardScaler) PartialFit(ctx context.Context, previous *StandardScalerModel, batch mat.Matrix, opts ...data.FitOption) (*StandardScalerModel, error) {
	m := &StandardScalerModel{settings: s}
	return transformer.PartialFit(ctx, m, previous, query.OrZero(previous).takes(), batch, opts, m.planAfter)
}

// PartialFit is as [StandardScaler.PartialFit].
func (s MinMaxScaler) PartialFit(ctx context.Context, previous *MinMaxScalerModel, batch mat.Matrix, opts ...data.FitOption) (*MinMaxScalerModel, error) {
	m := &MinMaxScalerModel{settings: s}
	return transformer.PartialFit(ctx, m, previous, query.OrZero(previous).takes(), batch, opts, m.planAfter)
}

// PartialFit is as [StandardScaler.PartialFit].
func (s MaxAbsScaler) PartialFit(ctx context.Context, previous *MaxAbsScalerModel, batch mat.Matrix, opts ...data.FitOption) (*MaxAbsScalerModel, error) {
	m := &MaxAbsScalerModel{settings: s}
	return transformer.PartialFit(ctx, m, previous, query.OrZero(previous).takes(), batch, opts, m.planAfter)
}

// errCannotContinue refuses a previous model whose statistics are not enough to give the answer of one fit.
func errCannotContinue(lacks string) error {
	return fmt.Errorf("%w: the previous model does not record %s, since it was fitted elsewhere or by a release that had no PartialFit; fit it again",
		data.ErrInvalidInput, lacks)
}

// ranges is each column's extremes, and the weight of the values that it has. A column with no weight counts as zeros.
type ranges struct{ least, greatest, weights []float64 }

func newRanges(cols int) ranges {
	return ranges{hostmemory.Make[float64](cols), hostmemory.Make[float64](cols), hostmemory.Make[float64](cols)}
}

// plus returns the ranges of the rows of both.
func (r ranges) plus(batch ranges) ranges {
	all := newRanges(len(r.weights))
	for col := range all.weights {
		a, b := &r, &batch
		if r.weights[col] == 0 {
			a = b
		} else if batch.weights[col] == 0 {
			b = a
		}
		all.least[col], all.greatest[col] = min(a.least[col], b.least[col]), max(a.greatest[col], b.greatest[col])
		all.weights[col] = r.weights[col] + batch.weights[col]
	}
	return all
}

// isConstant is tabular.IsConstant for a column. Extremes that float32 cannot hold came from an earlier batch in float64.
func (r ranges) isConstant(col int, batchIsFloat32 bool) bool {
	least, greatest := r.least[col], r.greatest[col]
	return tabular.IsConstant(least, greatest, batchIsFloat32 && float64(float32(least)) == least && float64(float32(greatest)) == greatest)
}

// rangesSoFar returns the ranges of a model that is to be continued. Without recorded weights, a range of 0 to 0 is ambiguous
// if the fit allowed missing values.
func (m *MinMaxScalerModel) rangesSoFar() (ranges, error) {
	r := m.ranges
	if r.weights != nil {
		return r, nil
	}
	for col, least := range r.least {
		if least == 0 && r.greatest[col] == 0 && m.takes().Schema() != nil {
			return r, errCannotContinue(fmt.Sprintf("whether column %d held zeros or only missing values", col))
		}
	}
	r.weights = slices.Repeat([]float64{max(m.samples, 1)}, m.cols)
	return r, nil
}
