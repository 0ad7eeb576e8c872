// Package preprocessing rescales columns and rows, with the names, defaults and meanings of
// scikit-learn's sklearn.preprocessing. It computes in float64 whatever the input.
package preprocessing

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/transformer"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// fitted is what every model here has.
type fitted struct {
	cols      int
	placement accel.Placement
}

// plan is for a fit of one light pass.
func (m *fitted) plan(p transformer.Problem, fit func(ops.Matrix) error, transform transformer.Mapping) transformer.Plan {
	m.cols = p.Cols
	return transformer.Plan{
		Work: dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols) / 4, Syncs: 2}, TransformWork: transformer.MapWork(p.Shape, p.Cols, 0),
		Fit: fit, Transform: transform, Placement: &m.placement,
	}
}

// scaling is what both scalers are: a map of each column, and its inverse.
type scaling struct {
	fitted
	samples           float64
	forward, backward ops.Scaling
}

// prepare has the model map origin to offset, and a step of width to one of span.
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
	return nil
}

func (m *scaling) rescale(x ops.Matrix) (*matrix.Storage, error) { return x.Rescale(m.forward) }

func (m *scaling) transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.cols, m.cols, 0, m.rescale)
}

func (m *scaling) inverse(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return transformer.Transform(ctx, method, x, m.cols, m.cols, 0, func(x ops.Matrix) (*matrix.Storage, error) { return x.Rescale(m.backward) })
}

func rescaleRow[T matrix.Float](m *scaling, method string, dst, x []T) error {
	return transformer.Row(method, dst, x, m.cols, m.cols, func() bool {
		s := &m.forward
		return simd.Rescale(simd.Packed(dst, m.cols), simd.Packed(x, m.cols), s.Origin, s.Scale, s.Offset, s.Low, s.High)
	})
}

// attributes is for a file, where the names are permanent.
func (m *scaling) attributes() any {
	return &struct {
		NSamplesSeen *float64             `json:"n_samples_seen"`
		Placement    *modelfile.Placement `json:"placement"`
	}{&m.samples, (*modelfile.Placement)(&m.placement)}
}
