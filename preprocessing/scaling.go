// Package preprocessing rescales columns and rows, with the names, defaults and meanings of
// scikit-learn's sklearn.preprocessing. It computes in float64 whatever the input.
package preprocessing

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// onePass is the plan of a fit that reads each value once.
func onePass(p estimator.Problem, fit func(ops.Matrix) error, transform transformer.Mapping) transformer.Plan {
	return transformer.Plan{
		Work: dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols) / 4, Syncs: 2}, TransformWork: transformer.MapWork(p.Shape, p.Cols, 0),
		Steps: transformer.On(backend.Matrix(), fit, transform, nil),
	}
}

// scaling is what every scaler's model is: an affine map of each column, and its inverse.
type scaling struct {
	fitted
	samples           float64
	forward, backward ops.Scaling
}

// planExtremes is the plan of a scaler that needs only each column's least and greatest value.
func (m *scaling) planExtremes(p estimator.Problem, fit func(least, greatest []float64) error) transformer.Plan {
	return onePass(p, func(x ops.Matrix) error {
		moments, err := x.Moments(nil, p.Weights)
		if err != nil {
			return err
		}
		m.samples = p.Weights.Unscale(centred.Weight(p.Weights, 0, p.Rows))
		return fit(moments.Min, moments.Max)
	}, m.rescale)
}

// prepare sets each column's map to offset + (x - origin) span / width.
func (m *scaling) prepare(origin, widths []float64, offset, span float64) error {
	scales, inverses, offsets := make([]float64, m.cols), make([]float64, m.cols), make([]float64, m.cols)
	for col, width := range widths {
		scales[col], inverses[col], offsets[col] = span/width, width/span, offset
	}
	m.forward = ops.Scaling{Origin: origin, Scale: scales, Offset: offsets, Low: math.Inf(-1), High: math.Inf(1)}
	m.backward = ops.Scaling{Origin: offsets, Scale: inverses, Offset: origin, Low: math.Inf(-1), High: math.Inf(1)}
	if !valid.Finite(scales...) || !valid.Finite(inverses...) || !valid.Finite(m.samples) {
		return valid.ErrOverflow
	}
	return estimator.CheckVector("samples seen", []float64{m.samples}, 1, 0)
}

func (m *scaling) rescale(x ops.Matrix) (*matrix.Storage, error) { return x.Rescale(m.forward) }

// NSamplesSeen returns the number of training rows, or the sum of their weights, over all ranks. It is 0
// for a model that was fitted elsewhere.
func (m *scaling) NSamplesSeen() float64 { return m.samples }

// Transform returns the rescaled rows of x, in the precision of x. If x is a device matrix and the call
// runs on the GPU, so is the result, and the caller closes it.
func (m *scaling) Transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.takes(), m.cols, 0, m.rescale)
}

// InverseTransform undoes the scaling, and is otherwise as Transform.
func (m *scaling) InverseTransform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.takes(), m.cols, 0, func(x ops.Matrix) (*matrix.Storage, error) { return x.Rescale(m.backward) })
}

// rescaleRow is Transform for one row, on the calling goroutine, with no log and no allocation.
// dst is as long as x, and may be x itself.
//
//gen:export TransformRow
func rescaleRow[T matrix.Float](m *scaling, method string, dst, x []T) error {
	return transformer.Row(method, dst, x, m.cols, m.cols, func() bool {
		s := &m.forward
		return simd.Rescale(simd.Packed(dst, m.cols), simd.Packed(x, m.cols), s.Origin, s.Scale, s.Offset, s.Low, s.High)
	})
}
