package lsq

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

const (
	// maxCondition is the greatest condition number at which a Newton step from a Gram matrix still gains digits.
	maxCondition = 1e12
	// damping gives a singular system a long step along its null space, which ends where a coefficient vanishes.
	damping = 1e-9
)

// design is the design matrix and one target, with the residual of the current coefficients.
type design interface {
	reset(coef []float64)
	correlation(col int) float64 // the column's product with the residual
	move(col int, step float64)
	evaluate(coef []float64) (correlations []float64, residualSquares float64)
	// invert factors the Hessian on the support. Its solve is nil if that cannot be done.
	invert(ctx context.Context, support []int, l2 float64) (inverse, error)
	// updates reports whether invert costs only what the support's change does.
	updates(l2 float64) bool
}

// inverse solves with the Hessian on a support.
type inverse struct {
	solve     func([]float64)
	condition float64
	root      *triangle // the QR factor that solve uses, where the Gram matrix has too few digits for rank-one updates
	singular  bool      // or nearly so, with no L2 penalty; there is then no solve
	normal    *Normal   // to release after use, if there is one
}

func invertGram(ctx context.Context, gram [][]float64, support []int, l2 float64) (inverse, error) {
	normal, err := NewNormal(ctx, gram, support, l2, 0)
	if err != nil {
		return inverse{}, err
	}
	condition := normal.Condition
	if condition > maxCondition {
		if normal, err = NewNormal(ctx, gram, support, l2, damping); err != nil || normal.factor == nil {
			return inverse{condition: condition}, err
		}
	}
	return inverse{solve: normal.solveOnHost, condition: condition, normal: normal}, nil
}

// gramDesign works on the Gram matrix alone, by covariance updates.
type gramDesign struct {
	gram                   [][]float64
	products, correlations []float64
	targetSquares          float64
	path                   *bordered // nil for a single run
}

func (g *gramDesign) reset(coef []float64) {
	g.correlations = append(g.correlations[:0], g.products...)
	for col, b := range coef {
		if b != 0 {
			g.move(col, b)
		}
	}
}

func (g *gramDesign) correlation(col int) float64 { return g.correlations[col] }

func (g *gramDesign) move(col int, step float64) {
	simd.AddScaled(g.correlations, -step, g.gram[col])
}

func (g *gramDesign) evaluate(coef []float64) ([]float64, float64) {
	return g.correlations, max(0, g.targetSquares-floats.Dot(coef, g.products)-floats.Dot(coef, g.correlations))
}

func (g *gramDesign) invert(ctx context.Context, support []int, l2 float64) (inverse, error) {
	if g.updates(l2) {
		if found, ok := g.path.update(ctx, g.gram, support); ok {
			return found, nil
		}
	}
	return invertGram(ctx, g.gram, support, l2)
}

func (g *gramDesign) updates(l2 float64) bool { return g.path != nil && !g.path.failed && l2 == 0 }

// columnDesign works on the columns themselves, and keeps the residual.
type columnDesign struct {
	columns                        [][]float64
	target, residual, correlations []float64
	outsideSquares                 float64 // the part of the target's squared norm that no column can fit
}

func (c *columnDesign) reset(coef []float64) {
	c.residual = append(c.residual[:0], c.target...)
	for col, b := range coef {
		if b != 0 {
			c.move(col, b)
		}
	}
}

func (c *columnDesign) correlation(col int) float64 { return floats.Dot(c.columns[col], c.residual) }

func (c *columnDesign) move(col int, step float64) {
	floats.AddScaled(c.residual, -step, c.columns[col])
}

func (c *columnDesign) evaluate([]float64) ([]float64, float64) {
	c.correlations = c.correlations[:0]
	for col := range c.columns {
		c.correlations = append(c.correlations, c.correlation(col))
	}
	return c.correlations, squares(c.residual) + c.outsideSquares
}

func (*columnDesign) updates(float64) bool { return false }

func (c *columnDesign) invert(ctx context.Context, support []int, l2 float64) (inverse, error) {
	columns, rows, k := Pick(c.columns, support), len(c.target), len(support)
	if l2 == 0 && k > rows {
		return inverse{condition: math.Inf(1), singular: true}, nil
	}
	if isWide(max(rows, 128), k) {
		return invertWide(ctx, columns, rows, l2)
	}
	gram, err := innerProducts(ctx, columns)
	if err != nil {
		return inverse{}, err
	}
	found, err := invertGram(ctx, gram, hostmemory.Indices(k), l2)
	if err != nil || found.condition <= maxCondition {
		return found, err
	}
	if l2 == 0 {
		return inverse{condition: found.condition, singular: true}, nil
	}
	q, err := factorQR(ctx, stacked(columns, rows, l2), func(q *qr, j int, distance float64) bool {
		return distance <= 10*leastNoise*math.Sqrt(gram[q.order[j]][q.order[j]])
	})
	if err != nil || q.rank() < k {
		return found, err
	}
	r := q.triangle()
	solve := func(v []float64) { copy(v, Scatter(r.solve(r.solveTransposed(v)), r.order, k)) }
	return inverse{solve: solve, condition: found.condition, root: &r}, nil
}

// invertWide goes through the rows' products, by Woodbury's identity.
func invertWide(ctx context.Context, columns [][]float64, rows int, l2 float64) (inverse, error) {
	flipped := Transpose(columns, rows)
	gram, err := innerProducts(ctx, flipped)
	if err != nil {
		return inverse{}, err
	}
	normal, err := NewNormal(ctx, gram, hostmemory.Indices(rows), l2, 0)
	if err != nil || normal.Condition > maxCondition {
		return inverse{}, err
	}
	return inverse{condition: normal.Condition, solve: func(v []float64) {
		shares := hostmemory.Make[float64](rows)
		for i, row := range flipped {
			shares[i] = floats.Dot(row, v)
		}
		normal.solveOnHost(shares)
		for i, row := range flipped {
			floats.AddScaled(v, -shares[i], row)
		}
		floats.Scale(1/l2, v)
	}}, nil
}

func innerProducts(ctx context.Context, columns [][]float64) ([][]float64, error) {
	gram := Columns(len(columns), len(columns))
	return gram, Each(ctx, len(columns), len(columns)*len(columns[0])/2, func(i int) {
		for j, other := range columns[:i+1] {
			gram[i][j] = floats.Dot(columns[i], other)
			gram[j][i] = gram[i][j]
		}
	})
}
