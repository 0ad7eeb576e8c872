package decomposition

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// maxSparseSide is the greatest Gram matrix that is formed from sparse rows, whose size does not bound it as that of dense rows does.
// This one takes 2 GiB, and minutes to decompose. It is the same on every machine, so that all take the same steps.
const maxSparseSide = 1 << 14

// mustIterate reports whether the direct solvers are out of reach.
func (s *solver) mustIterate() bool { return s.Sparse && min(s.Rows, s.Cols) > maxSparseSide }

func (s *solver) errTooManyAxes() error {
	return fmt.Errorf("%w: only a few components can be found of %d x %d sparse rows; set NComponents, to 100 for example", data.ErrInvalidInput, s.Rows, s.Cols)
}

// checkRoom refuses more vectors than the host can hold. Only of sparse rows can they be far larger than the input.
func (s *solver) checkRoom(vectors int) error {
	if !s.Sparse {
		return nil
	}
	return hostmemory.Check(8*float64(vectors)*float64(s.Cols), func() (string, string) {
		return fmt.Sprintf("finding %d components of %d columns", s.count, s.Cols), "lower NComponents"
	})
}

// zeroAxes returns the axes of rows that are all at the origin.
func (s *solver) zeroAxes() []axis {
	axes, vectors := make([]axis, s.count), hostmemory.Make[float64](s.count*s.Cols)
	for i := range axes {
		axes[i].vector = vectors[i*s.Cols:][:s.Cols]
		axes[i].vector[i] = 1
	}
	return axes
}

// isMostlyZeros reports whether a pass that fills in the zeros would take far longer than products with the stored values.
func (s *solver) isMostlyZeros() bool {
	return s.Sparse && float64(s.Rows)*float64(s.Cols) > 32*float64(s.Stored+s.Rows+s.Cols)
}

// sparseGramIn is gramIn by products with X and X', which keep the digits of small eigenvalues as a projection does.
func (s *solver) sparseGramIn(basis []float64) (centred.Gram, error) {
	mean, vectors := s.mean.Values(), simd.Packed(basis, s.Cols)
	size := vectors.Rows
	space := s.x.Space(mean, s.Weights, size+min(size, ops.MaxKrylovBlock))
	defer space.Close()
	space.Set(0, basis)
	var raw []float64
	for first := 0; first < size; first += ops.MaxKrylovBlock {
		count := min(size-first, ops.MaxKrylovBlock)
		if err := space.Multiply(size, ops.Span{First: first, Count: count}, false); err != nil {
			return centred.Gram{}, err
		}
		dots, err := space.Dots(ops.Span{First: size, Count: count}, ops.Span{Count: size})
		if err != nil {
			return centred.Gram{}, err
		}
		raw = append(raw, dots...)
	}
	g := centred.Gram{Weight: s.weight, Mean: centred.Mean{Origin: make([]float64, size), Offset: make([]float64, size)}, Products: hostmemory.Make[float64](size * size)}
	simd.Dots(g.Origin, vectors, nil, mean)
	simd.Dots(g.Offset, vectors, nil, s.mean.Lost())
	for i := range size {
		for j := range i + 1 {
			v := raw[i*size+j]
			if raw[j*size+j] < raw[i*size+i] { // the lesser product has the lesser round-off
				v = raw[j*size+i]
			}
			if v -= s.weight * g.Offset[i] * g.Offset[j]; i == j {
				v = max(v, 0)
			}
			g.Products[i*size+j], g.Products[j*size+i] = v, v
		}
	}
	return g, nil
}

// sparseResidual is ops.Krylov.Residual, given the eigenvalues of the basis. The residual is a sum over the columns, and only those that
// dominate the total can cancel its digits. Each of those takes a projection, which subtracts before it squares; for the others, what
// the basis explains is subtracted from their sums of squares.
func (s *solver) sparseResidual(basis, values []float64) (float64, error) {
	vectors, rests := simd.Packed(basis, s.Cols), slices.Clone(s.columnSquares)
	for i, value := range values {
		for col, v := range vectors.Row(i) {
			rests[col] -= value * v * v
		}
	}
	large := hostmemory.Indices(s.Cols)
	slices.SortStableFunc(large, func(a, b int) int { return cmp.Compare(s.columnSquares[b], s.columnSquares[a]) })
	large = large[:min(s.Cols, 2*len(values)+16)]
	// The part of each column's unit vector that is outside the basis.
	outside := simd.Packed(hostmemory.Make[float64](len(large)*s.Cols), s.Cols)
	for j, col := range large {
		outside.Row(j)[col] = 1
		for i := range values {
			simd.AddScaled(outside.Row(j), -vectors.Row(i)[col], vectors.Row(i))
		}
	}
	g, err := s.gramIn(outside.Values)
	if err != nil {
		return 0, err
	}
	for j, col := range large {
		rests[col] = g.Squares(j)
	}
	return max(sum(rests), 0), nil
}

// sparseFitWork counts the steps of an iteration, or a Gram matrix if there are few columns.
func sparseFitWork(p estimator.Problem, count int) dispatch.Work {
	const block = ops.MaxKrylovBlock
	cols, k := float64(p.Cols), float64(count)
	steps := min(12+3*k/block, cols/block)
	return dispatch.Work{
		Scan: (2 + 4*steps) * dispatch.ScanOf(p.Shape), ProductFlops: steps * 16 * block * k * cols, Syncs: 8 + 3*steps, TransferBytes: 8 * (k + block) * cols,
	}
}

// spreads returns the standard deviation of each output, by which sparse rows find the columns whose mean is far from zero.
// One that has none gets that of the one before.
func (m *projection) spreads(scales []float64) []float64 {
	spreads, last := slices.Repeat([]float64{1}, m.count), 1.0
	for i, variance := range m.variance {
		if variance > 0 {
			last = math.Sqrt(variance) / scales[i]
		}
		spreads[i] = last
	}
	return spreads
}
