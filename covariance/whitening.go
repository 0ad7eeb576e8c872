package covariance

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// whitening is a matrix W, with a row for each direction that has variance, for which W'W is the precision. A squared Mahalanobis
// distance is then the squared length of W (x - location), which cannot cancel as a quadratic form can.
type whitening struct {
	coef           []float64 // outputs x columns. If no direction has variance, it is one row of zeros
	outputs        int
	logDeterminant float64 // of the covariance, within those directions
}

func (w *whitening) rank() int {
	if w.outputs == 1 && !slices.ContainsFunc(w.coef, func(v float64) bool { return v != 0 }) {
		return 0
	}
	return w.outputs
}

// correlation is the covariance of the columns that vary, each divided by its standard deviation. Rank is judged there, where units
// do not matter.
type correlation struct {
	*gaussian
	ctx    context.Context
	rows   *trainingRows // nil if they are not at hand
	chosen []int         // the columns
	scales []float64     // one over the standard deviation of each
	// rounding is, for each, the variance of an error of one unit in the last place of each value, as a share of the column's own.
	rounding []float64
}

// factor returns the whitening of the covariance. rows, unless it is nil, lets it measure small variances again.
func (g *gaussian) factor(ctx context.Context, rows *trainingRows) (whitening, error) {
	c := correlation{gaussian: g, ctx: ctx, rows: rows}
	var logVariances float64
	for col, mean := range g.location {
		deviation := math.Sqrt(g.variance(col))
		if noise := g.ulp * math.Hypot(mean, deviation) / deviation; noise < 1 {
			c.chosen, c.scales, c.rounding = append(c.chosen, col), append(c.scales, 1/deviation), append(c.rounding, noise*noise)
			logVariances += math.Log(g.variance(col))
		}
	}
	if c.chosen == nil {
		return whitening{coef: make([]float64, g.cols), outputs: 1}, nil
	}
	w, err := c.invert()
	if errors.Is(err, linalg.ErrNotPositive) {
		w, err = c.pseudoInvert()
	}
	if err != nil {
		return whitening{}, err
	}
	if w.logDeterminant += logVariances; !valid.Finite(w.logDeterminant) || !valid.Finite(w.coef...) {
		return whitening{}, valid.ErrOverflow
	}
	w.coef = c.inAllColumns(w.coef)
	return w, nil
}

// accurateVariance is the least variance, as a share of the columns', that keeps about eight digits in a covariance matrix.
const accurateVariance = 1e-8

// invert returns the whitening of the chosen columns by the inverse of the Cholesky factor, which is triangular, and the log determinant
// of their correlation. It fails with linalg.ErrNotPositive if any direction's variance may be inaccurate, or only rounding.
func (c correlation) invert() (whitening, error) {
	n := len(c.chosen)
	factor, err := linalg.OnHost(c.ctx, slices.Collect(slices.Chunk(c.covariance, c.cols))).Factor(linalg.Submatrix{Chosen: c.chosen, Scale: c.scales, Diagonal: 1})
	if err != nil {
		return whitening{}, err
	}
	defer factor.Release()
	w := whitening{coef: hostmemory.Make[float64](n * n), outputs: n}
	for i := range n {
		w.coef[i*n+i] = 1
	}
	if err := factor.SolveUpper(w.coef); err != nil {
		return whitening{}, err
	}
	// This is the mean squared distance that errors of those sizes would have. It is at least 1 if they can outweigh some direction.
	var ofErrors float64
	for i := range n {
		row := w.coef[i*n:][:i+1]
		w.logDeterminant -= 2 * math.Log(row[i])
		for j, v := range row {
			ofErrors, row[j] = ofErrors+v*v*(accurateVariance+noiseAlong(c.rounding[j])), v*c.scales[j]
		}
	}
	if !(ofErrors < 1) {
		return whitening{}, linalg.ErrNotPositive
	}
	return w, nil
}

// noiseAlong returns the greatest variance that rounding may give a direction, from that of errors of one unit in the last place. A column
// that was computed from others, as a total is, may be off by four; that is allowed for only where the columns nearly cancel.
func noiseAlong(ofOneUlp float64) float64 { return max(ofOneUlp, min(16*ofOneUlp, 1e-4)) }

// inAllColumns widens vectors over the chosen columns, with zeros in the others.
func (c correlation) inAllColumns(vectors []float64) []float64 {
	if len(c.chosen) == c.cols {
		return vectors
	}
	narrow := simd.Packed(vectors, len(c.chosen))
	wide := hostmemory.Make[float64](narrow.Rows * c.cols)
	for i := range narrow.Rows {
		for j, v := range narrow.Row(i) {
			wide[i*c.cols+c.chosen[j]] = v
		}
	}
	return wide
}
