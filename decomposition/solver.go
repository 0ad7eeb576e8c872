package decomposition

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// solver finds the leading right singular vectors of the weighted rows, from their Gram matrix.
type solver struct {
	estimator.Problem
	ctx      context.Context
	x        ops.Matrix
	centre   bool    // as PCA does, which also needs the squares that are left over
	count    int     // of axes; with a fraction, the most
	fraction float64 // of the squares for the axes to exceed, if not zero

	weight        float64
	mean          centred.Mean
	columnSpreads []float64 // each column's sum of squares about its mean
	columnSquares []float64 // the same, or about zero if the rows are not centred
}

// axis is a singular vector, with the weighted sums of squares of the rows' coordinates along it.
type axis struct {
	vector         []float64
	square, spread float64 // about the centre of the decomposition, and about their mean
}

// solve returns the axes, and the sum of squares along all the others.
func (s *solver) solve() (axes []axis, rest float64, err error) {
	if s.Cols > s.Rows {
		return s.solveWide()
	}
	sums, err := centred.GramOf(s.x, centred.Request{Rows: s.Rows, Weights: s.Weights})
	if err != nil {
		return nil, 0, err
	}
	spreads := make([]float64, s.Cols)
	for col := range spreads {
		spreads[col] = sums.Squares(col)
	}
	if err := s.describe(sums.Weight, sums.Mean, spreads); err != nil {
		return nil, 0, err
	}
	return s.resolve(sums.Gram, nil)
}

// leastSquares is the least sum of squares that has lost no digits to underflow.
const leastSquares = 1e-280

var errUnderflow = fmt.Errorf("%w: X is too small to square in float64; rescale the data", data.ErrInvalidInput)

func (s *solver) describe(weight float64, mean centred.Mean, spreads []float64) error {
	s.weight, s.mean, s.columnSpreads, s.columnSquares = weight, mean, spreads, slices.Clone(spreads)
	if !s.centre {
		means := mean.Values()
		for col, v := range means {
			s.columnSquares[col] += weight * v * v
		}
		if sum(s.columnSquares) < leastSquares && floats.Norm(means, math.Inf(1)) > 0 {
			return errUnderflow
		}
	}
	if !valid.Finite(sum(s.columnSquares)) {
		return valid.ErrOverflow
	}
	return nil
}

// sum is floats.Sum in an order that does not depend on the address of the values.
func sum(values []float64) float64 { return floats.SumCompensated(values) }

// rank returns the most axes that can have any squares.
func (s *solver) rank() int {
	rows := s.Rows
	if s.Weights != nil {
		rows = s.Weights.Positive
	}
	if s.centre {
		rows--
	}
	return min(rows, s.Cols)
}

// choose settles the number of axes, and returns how many of the leading squares must be accurate.
func (s *solver) choose(squares []float64) (needed int) {
	if s.fraction > 0 {
		enough, total, count := s.fraction*sum(s.columnSquares), squares[0], 1
		for ; count < min(s.count, s.rank()) && total <= enough; count++ {
			total += squares[count]
		}
		s.count, s.fraction = count, 0
	}
	if s.centre {
		return min(s.count+1, s.rank())
	}
	return min(s.count, s.rank())
}

// fitWork leaves out the eigenproblem, which the CPU solves either way.
func fitWork(p estimator.Problem, count int) dispatch.Work {
	rows, cols, k := float64(p.Rows), float64(p.Cols), float64(count)
	if p.Cols > p.Rows {
		return dispatch.Work{Scan: 2 * dispatch.Scan(p.Rows, p.Cols), ProductFlops: rows * cols * (rows + 4*k), Syncs: 8, TransferBytes: 8 * (rows*rows + 2*k*cols)}
	}
	return dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols) / 4, ProductFlops: rows * cols * cols, Syncs: 3, TransferBytes: 8 * cols * cols}
}
