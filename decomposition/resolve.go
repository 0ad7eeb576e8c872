package decomposition

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// Shares of a sum of squares.
const (
	// resolution is the least eigenvalue, beside the greatest, of which a Gram matrix keeps about ten digits.
	resolution = 1e-6
	// What is less than this share of the greatest axis, or of the columns that make an axis up, is rounding.
	noiseBesideGreatest, noiseBesideColumns = 1e-30, 1e-24
)

// resolved returns how many of a Gram matrix's eigenvalues it determines well.
func resolved(values []float64) (count int) {
	for count < len(values) && values[count] > resolution*max(values[0], 0) {
		count++
	}
	return count
}

// resolve finds the axes from the Gram of the rows' coordinates in an orthonormal basis, where nil is the
// identity. While one that is needed is too small to resolve, it keeps the large axes, and sums the rows
// anew in a basis of the others.
func (s *solver) resolve(g centred.Gram, basis []float64) (axes []axis, rest float64, err error) {
	var greatest float64
	for {
		spectrum, err := s.spectrumOf(g)
		if err != nil {
			return nil, 0, err
		}
		values := spectrum.Values
		greatest = max(greatest, values[0])
		needed, count, wanted := min(s.choose(values)-len(axes), len(values)), resolved(values), len(values)
		last := count >= needed || values[0] <= noiseBesideGreatest*greatest
		if last {
			count, wanted = s.count-len(axes), s.count-len(axes)
		}
		found, vectors, err := s.axesOf(g, basis, spectrum, wanted)
		if err != nil {
			return nil, 0, err
		}
		if axes = append(axes, found[:count]...); last {
			for _, v := range values[count:max(count, min(len(values), count+s.rank()-s.count))] {
				rest += max(v, 0)
			}
			return s.tidy(axes), rest, nil
		}
		basis = vectors[count*s.Cols:]
		if g, err = s.gramIn(basis); err != nil {
			return nil, 0, err
		}
	}
}

func (s *solver) spectrumOf(g centred.Gram) (_ *linalg.Spectrum, err error) {
	products := g.Products
	if !s.centre {
		if products, err = g.AboutZero(); err != nil {
			return nil, err
		}
	}
	return linalg.NewSpectrum(s.ctx, products, g.Size())
}

// axesOf returns the leading axes of a spectrum, and their vectors as one matrix.
func (s *solver) axesOf(g centred.Gram, basis []float64, spectrum *linalg.Spectrum, count int) ([]axis, []float64, error) {
	size := g.Size()
	local, err := spectrum.Vectors(s.ctx, count)
	vectors, images := local, []float64(nil)
	if err == nil && basis != nil {
		vectors, err = linalg.Multiply(s.ctx, local, basis, size)
	}
	if err == nil && !s.centre {
		images, err = linalg.Multiply(s.ctx, local, g.Products, size)
	}
	if err != nil {
		return nil, nil, err
	}
	axes := make([]axis, count)
	for i, square := range spectrum.Values[:count] {
		if axes[i] = (axis{vectors[i*s.Cols:][:s.Cols], square, square}); !s.centre {
			axes[i].spread = max(0, simd.Dot(local[i*size:][:size], nil, images[i*size:]))
		}
	}
	return axes, vectors, nil
}

// gramIn sums about the mean itself: along a small axis, any other origin is far from the rows.
func (s *solver) gramIn(basis []float64) (centred.Gram, error) {
	mean := s.mean.Values()
	folds, err := centred.Request{Rows: s.Rows, Weights: s.Weights}.About(s.x, mean, basis)
	if err != nil {
		return centred.Gram{}, err
	}
	simd.Dots(folds[0].Origin, simd.Packed(basis, s.Cols), nil, mean)
	return folds[0], nil
}

// tidy makes squares that are only rounding exactly zero, and fixes the order and the signs.
func (s *solver) tidy(axes []axis) []axis {
	for i, a := range axes {
		var ofColumns float64
		for col, v := range a.vector {
			ofColumns += v * v * s.columnSquares[col]
		}
		if i >= s.rank() || a.square <= max(noiseBesideGreatest*axes[0].square, noiseBesideColumns*ofColumns) {
			axes[i].square, axes[i].spread = 0, 0
		}
		// Of entries that tie but for rounding, the first decides, so that back ends agree.
		peak := floats.Norm(a.vector, math.Inf(1)) * (1 - 1e-9)
		if a.vector[slices.IndexFunc(a.vector, func(v float64) bool { return !(math.Abs(v) < peak) })] < 0 {
			for col, v := range a.vector {
				a.vector[col] = 0 - v
			}
		}
	}
	slices.SortStableFunc(axes, func(a, b axis) int { return cmp.Compare(b.square, a.square) })
	return axes
}
