package decomposition

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// solver finds the leading right singular vectors of the weighted rows by eigendecomposition of their Gram matrix
// X'WX. With centred rows that is the covariance matrix but for a factor, as in scikit-learn's covariance_eigh.
type solver struct {
	estimator.Problem
	ctx      context.Context
	x        ops.Matrix
	centre   bool    // subtract the mean, as PCA does; its noise variance also needs the eigenvalues that are left out
	count    int     // of axes; with a fraction, the most
	fraction float64 // if not zero, the share of the total sum of squares that the axes must exceed

	weight         float64 // the sum of the scaled weights
	mean           centred.Mean
	columnScatters []float64 // each column's sum of squares about its mean
	columnSquares  []float64 // the same, or about zero if the rows are not centred
}

// axis is a right singular vector, with two weighted sums of squares of the rows' coordinates along it. They are
// equal if the rows are centred.
type axis struct {
	vector     []float64
	eigenvalue float64 // of the Gram matrix: the squared singular value
	scatter    float64 // about the mean of the coordinates: the explained variance, before division
}

// solve returns the axes, and the sum of the eigenvalues of all the others.
func (s *solver) solve() (axes []axis, rest float64, err error) {
	if axes, rest, err = s.decompose(); err == nil {
		err = s.zeroRounding(axes)
	}
	return axes, rest, err
}

// decompose is solve for the numbers just as they are, by the method that suits their shape.
func (s *solver) decompose() (axes []axis, rest float64, err error) {
	if axes, rest, err = s.solveLeading(); !errors.Is(err, errUseDirect) {
		return axes, rest, err
	}
	if s.mustIterate() {
		return nil, 0, s.errTooManyAxes()
	}
	if s.Cols > s.Rows {
		return s.solveWide()
	}
	sums, err := centred.GramOf(s.x, centred.Request{Rows: s.Rows, Weights: s.Weights})
	if err != nil {
		return nil, 0, err
	}
	return s.solveGram(sums.Gram)
}

// solveGram is decompose, given the Gram matrix of all the columns.
func (s *solver) solveGram(g centred.Gram) (axes []axis, rest float64, err error) {
	if err := s.setGramMoments(g); err != nil {
		return nil, 0, err
	}
	return s.deflate(g, nil)
}

func (s *solver) setGramMoments(g centred.Gram) error {
	scatters := hostmemory.Make[float64](s.Cols)
	for col := range scatters {
		scatters[col] = g.Squares(col)
	}
	return s.setMoments(g.Weight, g.Mean, scatters)
}

var errUnderflow = fmt.Errorf("%w: X is too small to square in float64; rescale the data", data.ErrInvalidInput)

// setMoments records the columns' means and sums of squares, and refuses data whose squares overflow or underflow.
func (s *solver) setMoments(weight float64, mean centred.Mean, scatters []float64) error {
	s.weight, s.mean, s.columnScatters, s.columnSquares = weight, mean, scatters, hostmemory.Clone(scatters)
	if !s.centre {
		means := mean.Values()
		for col, v := range means {
			s.columnSquares[col] += weight * v * v
		}
		if sum(s.columnSquares) < centred.MinSumOfSquares && floats.Norm(means, math.Inf(1)) > 0 {
			return errUnderflow
		}
	}
	if !valid.Finite(sum(s.columnSquares)) {
		return valid.ErrOverflow
	}
	return nil
}

// measureColumns is setMoments by a pass of its own.
func (s *solver) measureColumns() error {
	columns, err := centred.ColumnsOf(s.x, s.Rows, s.Weights)
	if err != nil {
		return err
	}
	floats.Scale(columns.Weight, columns.Variance)
	if columns.Underflow != nil && sum(columns.Variance) < centred.MinSumOfSquares {
		return columns.Underflow
	}
	return s.setMoments(columns.Weight, columns.Mean, columns.Variance)
}

// origin returns what is subtracted from the rows, where nil is zero.
func (s *solver) origin() []float64 {
	if s.centre {
		return s.mean.Values()
	}
	return nil
}

// sum is floats.Sum in an order that does not depend on the address of the values.
func sum(values []float64) float64 { return floats.SumCompensated(values) }

// eachAxis visits some axes on all cores, since a million columns make each a large job.
func (s *solver) eachAxis(count int, visit func(i int)) {
	_ = parallel.Blocks(context.Background(), parallel.Workers(), count, 1+(1<<16)/s.Cols, func(_, start, end int) {
		for i := start; i < end; i++ {
			visit(i)
		}
	})
}

// countedRows returns how many rows have any weight.
func (s *solver) countedRows() int {
	if s.Weights != nil {
		return s.Weights.Positive
	}
	return s.Rows
}

// rank returns an upper bound on the rank of the weighted, and perhaps centred, rows.
func (s *solver) rank() int {
	rows := s.countedRows()
	if s.centre {
		rows--
	}
	return min(rows, s.Cols)
}

// chooseCount turns a fraction into a number of axes, and returns how many of the leading eigenvalues must be
// accurate. PCA needs one more than it keeps, for the noise variance.
func (s *solver) chooseCount(eigenvalues []float64) (needed int) {
	if s.fraction > 0 {
		enough, total, count := s.fraction*sum(s.columnSquares), eigenvalues[0], 1
		for ; count < min(s.count, s.rank()) && total <= enough; count++ {
			total += eigenvalues[count]
		}
		s.count, s.fraction = count, 0
	}
	if s.centre {
		return min(s.count+1, s.rank())
	}
	return min(s.count, s.rank())
}

// fitWork counts the direct solver, less its eigenproblem, which the CPU solves on either back end. Where a fit iterates
// instead, its passes take about as long as the Gram matrix that is counted here, or less.
func fitWork(p estimator.Problem, count int) dispatch.Work {
	rows, cols, k := float64(p.Rows), float64(p.Cols), float64(count)
	if p.Sparse {
		return sparseFitWork(p, count)
	}
	if p.Cols > p.Rows {
		return dispatch.Work{Scan: 2 * dispatch.Scan(p.Rows, p.Cols), ProductFlops: rows * cols * (rows + 4*k), Syncs: 8, TransferBytes: 8 * (rows*rows + 2*k*cols)}
	}
	return dispatch.Work{Scan: dispatch.Scan(p.Rows, p.Cols) / 4, Syncs: 3, TransferBytes: 8 * cols * cols}.Plus(dispatch.Gram(p.Rows, p.Cols, 0))
}
