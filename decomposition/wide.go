package decomposition

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
)

// spareValues is how large a basis may be, beyond twice the result, when small axes must be sought in it.
const spareValues = 1 << 23

// solveWide gets a basis for the leading axes from the rows' products with each other, so that nothing is
// columns x columns, and resolves the axes within it.
func (s *solver) solveWide() (axes []axis, rest float64, err error) {
	columns, err := centred.ColumnsOf(s.x, s.Rows, s.Weights)
	if err != nil {
		return nil, 0, err
	}
	floats.Scale(columns.Weight, columns.Variance)
	if columns.Underflow != nil && sum(columns.Variance) < leastSquares {
		return nil, 0, columns.Underflow
	}
	if err := s.describe(columns.Weight, columns.Mean, columns.Variance); err != nil {
		return nil, 0, err
	}
	basis, squares, settled, err := s.leadingBasis()
	if err != nil {
		return nil, 0, err
	}
	size, beyond := len(basis)/s.Cols, 0.0
	for _, v := range squares[size:max(size, s.rank())] {
		beyond += max(v, 0)
	}
	if settled && s.centre { // otherwise the spreads are not the squares
		for i, square := range squares[:size] {
			axes = append(axes, axis{basis[i*s.Cols:][:s.Cols], square, square})
		}
		return s.tidy(axes), beyond, nil
	}
	g, err := s.gramIn(basis)
	if err != nil {
		return nil, 0, err
	}
	axes, rest, err = s.resolve(g, basis)
	return axes, rest + beyond, err
}

// leadingBasis also returns the squares along every axis, and whether those that are needed are accurate.
func (s *solver) leadingBasis() (basis, squares []float64, settled bool, err error) {
	var origin []float64
	if s.centre {
		origin = s.mean.Values()
	}
	products, err := s.x.RowProducts(origin)
	if err != nil {
		return nil, nil, false, err
	}
	n, roots := s.Rows, make([]float64, s.Rows)
	for i := range roots {
		roots[i] = math.Sqrt(s.Weights.At(i))
	}
	for i, root := range roots {
		for j, other := range roots {
			products[i*n+j] *= root * other
		}
	}
	if !valid.Finite(products...) {
		return nil, nil, false, valid.ErrOverflow
	}
	spectrum, err := linalg.NewSpectrum(s.ctx, products, n)
	if err != nil {
		return nil, nil, false, err
	}
	needed, sound := s.choose(spectrum.Values), resolved(spectrum.Values)
	size := s.count
	if sound < needed {
		size = max(size, min(s.rank(), max(2*s.count, spareValues/s.Cols)))
	}
	vectors, err := spectrum.Vectors(s.ctx, size)
	if err != nil {
		return nil, nil, false, err
	}
	factors := make([]float64, n*size)
	for i, root := range roots {
		for j := range size {
			factors[i*size+j] = root * vectors[j*n+i]
		}
	}
	if basis, err = s.x.Combine(origin, factors); err != nil {
		return nil, nil, false, err
	}
	// A sum of rows is orthogonal to the others to the rounding of the greatest square, beside its own.
	orthogonal := 0
	for orthogonal < sound && spectrum.Values[orthogonal] > 1e-3*spectrum.Values[0] {
		orthogonal++
	}
	return basis, spectrum.Values, sound >= needed, linalg.Orthonormalize(s.ctx, basis, s.Cols, orthogonal)
}
