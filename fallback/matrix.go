package fallback

import (
	"cmp"
	"context"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// OpenMatrix returns a table that is in use, for sums and products for the duration of ctx.
func OpenMatrix(ctx context.Context, t *table.Table) (seam.Matrix, error) {
	host, err := t.HostInUse(ctx)
	return &matrix{host, ctx}, err
}

type matrix struct {
	table.Host
	ctx context.Context
}

// each visits the rows in order.
func (m *matrix) each(visit func(row int, x []float64)) error {
	for row := 0; row < m.Rows && m.ctx.Err() == nil; row++ {
		x := m.Host.Gather([]int{row})
		if !seam.Finite(x...) {
			return seam.CheckValues("X", m.Host)
		}
		visit(row, x)
	}
	return m.ctx.Err()
}

func (m *matrix) finite(results ...[]float64) error {
	for _, values := range results {
		if !seam.Finite(values...) {
			return cmp.Or(seam.CheckValues("X", m.Host), seam.ErrOverflow)
		}
	}
	return nil
}

func shift(x, origin []float64) []float64 {
	for i, o := range origin {
		x[i] -= o
	}
	return x
}

func addScaled(to []float64, factor float64, x []float64) {
	for i, v := range x {
		to[i] += factor * v
	}
}

func (m *matrix) Gather(rows []int) ([]float64, error) { return m.Host.Gather(rows), nil }

func (m *matrix) GatherColumns(cols []int) ([]float64, error) { return m.Host.GatherColumns(cols), nil }

func (m *matrix) Moments(origin []float64, weights *seam.Weights) (seam.Moments, error) {
	found := seam.Moments{Sums: make([]float64, m.Cols), Squares: make([]float64, m.Cols), Min: make([]float64, m.Cols), Max: make([]float64, m.Cols)}
	origin = seam.OrZeros(origin, m.Cols)
	for col := range m.Cols {
		found.Min[col], found.Max[col] = math.Inf(1), math.Inf(-1)
	}
	err := m.each(func(row int, x []float64) {
		for col, v := range x {
			if w, shifted := weights.At(row), v-origin[col]; w > 0 {
				found.Sums[col] += w * shifted
				found.Squares[col] += w * shifted * shifted
				found.Min[col], found.Max[col] = min(found.Min[col], v), max(found.Max[col], v)
			}
		}
	})
	return found, cmp.Or(err, m.finite(found.Squares))
}

func (m *matrix) Gram(r seam.GramRequest) ([]seam.Gram, error) {
	ends, features := r.FoldEnds, m.Cols
	if ends == nil {
		ends = []int{m.Rows}
	}
	if r.Basis != nil {
		features = len(r.Basis) / m.Cols
	}
	size, grams, fold := features+r.Targets.Cols, make([]seam.Gram, len(ends)), 0
	for i := range grams {
		grams[i] = seam.Gram{Sums: make([]float64, size), Products: make([]float64, size*size)}
	}
	err := m.each(func(row int, x []float64) {
		for row >= ends[fold] {
			fold++
		}
		z := shift(x, r.Origin)
		if r.Basis != nil {
			z = make([]float64, features)
			simd.Affine(z, x, nil, r.Basis, make([]float64, features))
		}
		z = append(z, shift(r.Targets.Gather([]int{row}), r.TargetOrigin)...)
		addScaled(grams[fold].Sums, r.Weights.At(row), z)
		for i, v := range z {
			addScaled(grams[fold].Products[i*size:], r.Weights.At(row)*v, z[:i+1])
		}
	})
	for _, g := range grams {
		for i := range size {
			for j := range i {
				g.Products[j*size+i] = g.Products[i*size+j]
			}
		}
		err = cmp.Or(err, m.finite(g.Products))
	}
	return grams, err
}

func (m *matrix) RowProducts(origin []float64) ([]float64, error) {
	products := make([]float64, m.Rows*m.Rows)
	err := m.each(func(i int, x []float64) {
		shift(x, origin)
		for j := range i + 1 {
			v := simd.Dot(m.Host.Gather([]int{j}), origin, x)
			products[i*m.Rows+j], products[j*m.Rows+i] = v, v
		}
	})
	return products, cmp.Or(err, m.finite(products))
}

func (m *matrix) Combine(origin, factors []float64) ([]float64, error) {
	count := len(factors) / m.Rows
	sums := make([]float64, count*m.Cols)
	err := m.each(func(row int, x []float64) {
		shift(x, origin)
		for j := range count {
			addScaled(sums[j*m.Cols:], factors[row*count+j], x)
		}
	})
	return sums, cmp.Or(err, m.finite(sums))
}

func (m *matrix) Project(a seam.Affine) ([]float64, error) {
	out := make([]float64, m.Rows*len(a.Bias))
	err := m.each(func(row int, x []float64) { simd.Affine(out[row*len(a.Bias):], x, a.Origin, a.Coef, a.Bias) })
	return out, cmp.Or(err, m.finite(out))
}

func (m *matrix) mapRows(cols int, apply func(out, x []float64)) (*table.Table, error) {
	out := make([]float64, m.Rows*cols)
	err := m.each(func(row int, x []float64) { apply(out[row*cols:][:cols], x) })
	result := table.HostOf(m.Rows, cols, cols, out)
	if m.Single {
		result = table.NewHost(table.Shape{Rows: m.Rows, Cols: cols, Single: true})
		for i, v := range out {
			result.Float32s[i] = float32(v)
			out[i] = float64(result.Float32s[i])
		}
	}
	return table.OnHost(result), cmp.Or(err, m.finite(out))
}

func (m *matrix) Transform(a seam.Affine) (*table.Table, error) {
	return m.mapRows(len(a.Bias), func(out, x []float64) { simd.Affine(out, x, a.Origin, a.Coef, a.Bias) })
}

func (m *matrix) Rescale(s seam.Scaling) (*table.Table, error) {
	return m.mapRows(m.Cols, func(out, x []float64) {
		for col, v := range shift(x, s.Origin) {
			out[col] = min(max(math.FMA(v, s.Scale[col], s.Offset[col]), s.Low), s.High)
		}
	})
}

// Normalize leaves a row as it is where its norm is zero.
func (m *matrix) Normalize(norm seam.Norm) (*table.Table, error) {
	if err := seam.CheckValues("X", m.Host); err != nil {
		return nil, err
	}
	zeros := make([]float64, m.Cols)
	return m.mapRows(m.Cols, func(out, x []float64) {
		factor, divisor := 1.0, 0.0
		switch norm {
		case seam.L2:
			factor = cmp.Or(simd.InverseNorm(x), 1)
		case seam.L1:
			divisor = simd.AbsoluteDistance(x, zeros)
		default:
			for _, v := range x {
				divisor = max(divisor, math.Abs(v))
			}
		}
		for col, v := range x {
			out[col] = v * factor / cmp.Or(divisor, 1)
		}
	})
}

type loss struct {
	*matrix
	seam.Objective
}

func (m *matrix) Loss(o seam.Objective) seam.Loss { return loss{m, o} }

func (loss) Close() {}

func (l loss) At(coef, bias []float64) (seam.Slope, error) {
	slope, z := seam.Slope{Coef: make([]float64, len(coef)), Bias: make([]float64, len(bias))}, make([]float64, l.Outputs)
	err := l.each(func(row int, x []float64) {
		simd.Affine(z, x, l.Origin, coef, bias)
		if w := l.Weights.At(row); w > 0 {
			slope.Value += w * l.differentiate(row, z)
			addScaled(slope.Bias, w, z)
			shift(x, l.Origin)
			for j, v := range z {
				addScaled(slope.Coef[j*l.Cols:], w*v, x)
			}
		}
	})
	return slope, cmp.Or(err, l.finite(slope.Coef, []float64{slope.Value}))
}

// differentiate returns a row's loss, and replaces its outputs by the derivatives.
func (l loss) differentiate(row int, z []float64) (value float64) {
	switch l.Kind {
	case seam.Squared:
		for j, y := range shift(l.Targets.Gather([]int{row}), l.TargetOrigin) {
			z[j] -= y
			value += z[j] * z[j] / 2
		}
	case seam.Logistic:
		sign := float64(1 - 2*l.Classes[row])
		against := sign * z[0]
		tail := math.Exp(-math.Abs(against))
		if value, z[0] = max(against, 0)+math.Log1p(tail), sign/(1+tail); against < 0 {
			z[0] *= tail
		}
	default:
		class, top, others := int(l.Classes[row]), 0, 0.0
		for j, v := range z {
			if v > z[top] {
				top = j
			}
		}
		peak := z[top]
		value = peak - z[class]
		for j := range z {
			if z[j] = math.Exp(z[j] - peak); j != top {
				others += z[j]
			}
		}
		for j := range z {
			z[j] /= 1 + others
		}
		// Near certainty, subtracting one would lose the digits that matter.
		if z[class]--; class == top {
			z[class] = -others / (1 + others)
		}
		value += math.Log1p(others)
	}
	return value
}
