package covariance

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Eigenvalues of a correlation matrix, as shares of the greatest.
const (
	// One that is less than this is measured again, if the rows are at hand.
	smallEigenvalue = 1e-7
	// These are the round-off of one that was found from the covariance alone, and of one that was measured again.
	roundOff, refinedRoundOff = 1e-13, 1e-21
	// One that is less than this is not round-off, even in a matrix that was summed in float32.
	leastEigenvalue = -1e-4
)

// pseudoInvert is invert for a matrix that may be singular, by its eigenvectors.
func (c correlation) pseudoInvert() (w whitening, err error) {
	n := len(c.chosen)
	values, vectors, err := c.eigen()
	if err != nil {
		return w, err
	}
	var roots []float64
	kept, null := vectors[:0], hostmemory.Make[float64](n * n)[:0]
	for i, value := range values {
		vector, ofOneUlp := vectors[i*n:][:n], 0.0
		for j, v := range vector {
			ofOneUlp += v * v * c.rounding[j]
		}
		if i > 0 && value <= noiseAlong(ofOneUlp) {
			null = append(null, vector...)
		} else {
			kept, roots, w.logDeterminant = append(kept, vector...), append(roots, math.Sqrt(value)), w.logDeterminant+math.Log(value)
		}
	}
	w.coef, w.outputs = hostmemory.Clone(kept), len(roots)
	for i, root := range roots {
		floats.Scale(1/root, w.coef[i*n:][:n])
	}
	if scaleColumns(w.coef, c.scales); len(null) > 0 {
		err = c.makeMoorePenrose(&w, kept, null)
	}
	return w, err
}

// eigen returns the eigenvalues of the correlation matrix, with zeros for those that are round-off, and its eigenvectors.
//
// A covariance matrix squares the condition number, so its small eigenvalues are lost in the round-off of the large ones. Another pass
// sums the rows in the span of their eigenvectors alone.
func (c correlation) eigen() (values, vectors []float64, err error) {
	n := len(c.chosen)
	entries := hostmemory.Make[float64](n * n)
	for i, row := range c.chosen {
		for j, col := range c.chosen {
			entries[i*n+j] = c.covariance[row*c.cols+col] * (c.scales[i] * c.scales[j])
		}
	}
	if values, vectors, err = linalg.Eigen(c.ctx, entries, n, n); err != nil {
		return nil, nil, err
	}
	if c.rows == nil && values[n-1] < leastEigenvalue*values[0] {
		return nil, nil, fmt.Errorf("%w: the covariance is not positive semidefinite: its correlations have the eigenvalue %.3g", data.ErrInvalidInput, values[n-1])
	}
	floor, large := roundOff*values[0], 0
	for large < n && values[large] >= smallEigenvalue*values[0] {
		large++
	}
	if c.rows != nil && large < min(n, c.rows.greatestRank()) {
		floor = refinedRoundOff * values[0]
		err = c.refine(values[large:], vectors[large*n:])
	}
	for i, v := range values {
		if v <= floor {
			values[i] = 0
		}
	}
	return values, vectors, err
}

// greatestRank returns what the number of rows limits the rank to.
func (t *trainingRows) greatestRank() int {
	rows := t.Rows
	if t.Weights != nil {
		rows = t.Weights.Positive
	}
	if t.request.Uncentred {
		return rows
	}
	return rows - 1
}

// refine replaces eigenpairs by those of the rows' coordinates in their span (Rayleigh-Ritz).
func (c correlation) refine(values, vectors []float64) error {
	basis := hostmemory.Clone(vectors)
	scaleColumns(basis, c.scales)
	grams, err := c.rows.request.About(c.rows.x, c.location, c.inAllColumns(basis))
	if err != nil {
		return err
	}
	scatters, rotation, err := linalg.Eigen(c.ctx, grams[0].Products, len(values), len(values))
	if err != nil {
		return err
	}
	floats.ScaleTo(values, 1/c.rows.weight, scatters)
	rotated, err := linalg.Multiply(c.ctx, rotation, vectors, len(values))
	copy(vectors, rotated)
	return err
}

// makeMoorePenrose turns the pseudo-inverse of the correlation into that of the covariance, which scikit-learn gives. They differ only
// for rows outside the span of the training rows, which the latter first projects onto that span, at right angles in the columns' own units.
//
// That projection magnifies rounding by the ratio of the variances of the columns that depend on each other. Where the ratio is beyond the
// input's precision, it is left out.
func (c correlation) makeMoorePenrose(w *whitening, kept, null []float64) error {
	// The projection is found from the span or from its complement, whichever is smaller.
	n, onSpan := len(c.chosen), len(kept) < len(null)
	basis, units := null, c.dependentScales(null)
	if onSpan {
		basis = kept
		for j, scale := range c.scales {
			units[j] = 1 / scale
		}
	}
	dependent := slices.DeleteFunc(slices.Clone(units), func(v float64) bool { return v == 0 })
	if ratio := slices.Max(dependent) / slices.Min(dependent); ratio*ratio*max(c.ulp, float64Ulp) > 0.1 {
		return nil
	}
	scaleColumns(basis, units)
	orthonormal := hostmemory.Clone(basis)
	if err := linalg.Orthonormalize(c.ctx, orthonormal, n, 0); err != nil {
		return err
	}
	// The product of the nonzero eigenvalues of D R D is that of R's times the squared volume of its scaled eigenvectors, or
	// equally times det(D)² and the squared volume of the scaled null vectors. The caller adds det(D)².
	for first := 0; first < len(basis); first += n {
		w.logDeterminant += 2 * math.Log(math.Abs(simd.Dot(basis[first:][:n], nil, orthonormal[first:])))
	}
	along, err := linalg.Multiply(c.ctx, w.coef, linalg.Transpose(orthonormal, n), n)
	if err != nil {
		return err
	}
	part, err := linalg.Multiply(c.ctx, along, orthonormal, len(basis)/n)
	if !onSpan {
		floats.Sub(w.coef, part)
		return err
	}
	w.coef = part
	for _, scale := range c.scales {
		w.logDeterminant += 2 * math.Log(scale)
	}
	return err
}

// dependentScales returns the scales of the columns that have a part in the null vectors, and zero for those whose part is only
// round-off or the input's rounding.
func (c correlation) dependentScales(null []float64) []float64 {
	scales, parts := slices.Clone(c.scales), make([]float64, len(c.scales))
	for vector := range slices.Chunk(null, len(parts)) {
		for j, v := range vector {
			parts[j] += v * v
		}
	}
	negligible := min(max(noiseAlong(simd.Dot(parts, nil, c.rounding)), 1e-18), accurateVariance)
	for j, part := range parts {
		if part <= negligible {
			scales[j] = 0
		}
	}
	return scales
}

// scaleColumns multiplies each row by a vector, element by element.
func scaleColumns(rows, scales []float64) {
	for row := range slices.Chunk(rows, len(scales)) {
		floats.Mul(row, scales)
	}
}
