package margin

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/num/newton"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// hessianOf returns a multiple of a curvature, in the form that the penalty needs.
func (s *search) hessianOf(c *curvature, scale float64) newton.Hessian {
	if s.L1 {
		return newton.Hessian{Blocks: []newton.Block{{Matrix: c.sum(), Scale: scale}}}
	}
	inverse := &inverse{search: s, curvature: c, scale: scale}
	return newton.Hessian{Solve: inverse.solve}
}

// sum adds the two terms.
func (c *curvature) sum() *newton.Matrix {
	cols, size := c.scatter.Size, len(c.mean)
	if len(c.scatter.Values) < cols*cols {
		diagonal := append(hostmemory.Clone(c.scatter.Values), 0)
		for i, mean := range c.mean {
			diagonal[i] += c.weight * mean * mean
		}
		return &newton.Matrix{Size: size, Values: diagonal}
	}
	values := hostmemory.Make[float64](size * size)
	for i, row := range lsq.Split(values, size) {
		if i < cols {
			copy(row, c.scatter.Values[i*cols:][:cols])
		}
		simd.AddScaled(row, c.weight*c.mean[i], c.mean)
	}
	return &newton.Matrix{Size: size, Values: values}
}

// inverse solves with a multiple of a curvature plus the L2 penalty, by the Sherman-Morrison formula. Below, M is that matrix
// without the mean's term.
type inverse struct {
	*search
	*curvature
	scale float64

	gamma      float64 // for which the fields below hold
	cholesky   newton.Factors
	reciprocal []float64 // of the diagonal of M, if it has no more
	ofMean     []float64 // the solution of M for the mean
	product    float64   // of that with the mean
}

func (h *inverse) solve(v []float64, gamma float64) error {
	if gamma != h.gamma {
		h.gamma, h.reciprocal, h.ofMean = gamma, h.reciprocal[:0], append(h.ofMean[:0], h.mean...)
		if err := h.solveScatter(h.ofMean); err != nil {
			return err
		}
		h.product = floats.Dot(h.mean, h.ofMean)
	}
	// The formula would cancel on a multiple of the mean, so that part of v is set aside and solved for by itself.
	var along float64
	switch {
	case h.InterceptScaling > 0:
		along = v[h.Cols] / h.InterceptScaling
	case h.product > 0:
		along = floats.Dot(h.ofMean, v) / h.product
	}
	floats.AddScaled(v, -along, h.mean)
	v[h.Cols] = 0
	err := h.solveScatter(v)
	weight := gamma * h.scale * h.weight
	floats.AddScaled(v, (along-weight*floats.Dot(h.mean, v))/(1+weight*h.product), h.ofMean)
	return err
}

// solveScatter solves with M, in place.
func (h *inverse) solveScatter(v []float64) error {
	v[h.Cols] /= h.strength
	if len(h.scatter.Values) > h.Cols {
		if h.cholesky.L2 == nil {
			h.cholesky.L2 = slices.Repeat([]float64{h.strength}, h.Cols)
		}
		return h.cholesky.Solve(h.ctx, []newton.Block{{Matrix: h.scatter, Scale: h.scale}}, h.gamma, v[:h.Cols])
	}
	if len(h.reciprocal) == 0 {
		for _, square := range h.scatter.Values {
			h.reciprocal = append(h.reciprocal, 1/(h.gamma*h.scale*square+h.strength))
		}
	}
	floats.Mul(v[:h.Cols], h.reciprocal)
	return nil
}

// hessianByRows is for fewer rows than columns. With B the curved rows, each times the root of its weight, it solves with B'B plus the
// penalty through BB', by the Woodbury identity.
func (s *search) hessianByRows(l *smooth, x []float64) (h newton.Hessian, err error) {
	var rows []int
	var values []float64
	if err = l.by.alone(func() (err error) {
		if rows, _, err = s.curvedRows(l, x); err == nil && len(rows) > 0 {
			values, err = l.matrix.Gather(rows)
		}
		return err
	}); err != nil {
		return h, err
	}
	b := simd.Packed(hostmemory.Make[float64](len(rows)*len(x)), len(x))
	for i, row := range rows {
		copy(b.Row(i), values[i*s.Cols:][:s.Cols])
		b.Row(i)[s.Cols] = s.InterceptScaling
		floats.Scale(math.Sqrt(l.Weights.At(row)*l.margin.Of(l.Classes, row).Weight), b.Row(i))
	}
	products := &newton.Matrix{Size: b.Rows}
	if b.Rows > 0 {
		onHost, err := backend.MatrixOnHost(s.ctx, matrix.HostOf(b.Rows, b.Cols, b.Cols, b.Values))
		if err == nil {
			products.Values, err = onHost.RowProducts(nil)
		}
		if err != nil {
			return h, err
		}
	}
	penalty := s.strength
	for i := range b.Rows { // the identity cancels as many digits as the penalty is below the products
		penalty = max(penalty, 1e-10*products.Diagonal(i))
	}
	cholesky, dots := newton.Factors{L2: slices.Repeat([]float64{penalty}, b.Rows)}, make([]float64, b.Rows)
	return newton.Hessian{Exact: true, Solve: func(v []float64, _ float64) (err error) {
		if b.Rows > 0 {
			simd.Dots(dots, b, nil, v)
			err = cholesky.Solve(s.ctx, []newton.Block{{Matrix: products, Scale: 1}}, 1, dots)
			floats.Scale(-1, dots)
			simd.AddRows(v, b, nil, dots)
		}
		floats.Scale(1/penalty, v)
		return err
	}}, nil
}
