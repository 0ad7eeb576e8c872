package kernelridge

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// system is (K + alpha / weights) dual = y, over the rows that have weight. The others have a dual coefficient of zero.
type system struct {
	y       matrix.Host
	chosen  []int
	weights []float64 // of the chosen rows, scaled with alpha so that the greatest is about 1
	alpha   float64
}

// maxSingular is the most rows of a system that has no Cholesky factor. Its eigenvectors take about 30 times the work, all on the host.
const maxSingular = 1 << 12

func newSystem(y matrix.Host, weights *ops.Weights, alpha float64) system {
	s := system{y: y, alpha: alpha / weights.Unscale(1)}
	for row := range y.Rows {
		if w := weights.At(row); w > 0 {
			s.chosen, s.weights = append(s.chosen, row), append(s.weights, w)
		}
	}
	return s
}

// leastPivot is the size below which a pivot of a matrix with a unit diagonal may be only rounding.
func (s system) leastPivot() float64 { return float64(max(len(s.chosen), 256)) * 0x1p-52 }

// solve returns the dual coefficients, as rows x targets.
func (s system) solve(ctx context.Context, k linalg.Symmetric) ([]float64, error) {
	diagonal, err := k.Diagonal(s.chosen)
	if err != nil {
		return nil, err
	}
	if !valid.Finite(diagonal...) {
		return nil, valid.ErrOverflow
	}
	scale := make([]float64, len(diagonal)) // which gives the matrix a unit diagonal
	for i, v := range diagonal {
		scale[i] = 1 / math.Sqrt(v+s.alpha/s.weights[i])
	}
	if valid.Finite(scale...) {
		factor, err := k.Factor(linalg.Submatrix{Chosen: s.chosen, Scale: scale, Diagonal: 1, LeastPivot: s.leastPivot()})
		if err != nil {
			return nil, err
		}
		if len(factor.Skipped()) == 0 {
			return s.scaled(scale, factor.Solve)
		}
		factor.Release()
	}
	return s.leastSquares(ctx, k)
}

// scaled returns the solution, given a solver for the matrix with each row and column times a scale.
func (s system) scaled(scale []float64, solve func(sides []float64) error) ([]float64, error) {
	sides := linalg.Transpose(s.y.Gather(s.chosen), s.y.Cols)
	for side := range slices.Chunk(sides, len(scale)) {
		floats.Mul(side, scale)
	}
	if err := solve(sides); err != nil {
		return nil, err
	}
	dual := hostmemory.Make[float64](s.y.Rows * s.y.Cols)
	for target, side := range lsq.Split(sides, s.y.Cols) {
		for i, row := range s.chosen {
			dual[row*s.y.Cols+target] = side[i] * scale[i]
		}
	}
	if !valid.Finite(dual...) {
		return nil, valid.ErrOverflow
	}
	return dual, nil
}

// leastSquares is for a singular or indefinite matrix. It gives the weighted least-squares solution of least norm, by the pseudoinverse.
func (s system) leastSquares(ctx context.Context, k linalg.Symmetric) ([]float64, error) {
	n := len(s.chosen)
	if n > maxSingular {
		return nil, fmt.Errorf("%w: the kernel matrix plus Alpha is singular or indefinite, which is solved for at most %d rows; "+
			"raise Alpha, scale the columns, or use Nystroem and then Ridge", data.ErrInvalidInput, maxSingular)
	}
	rows, err := k.Rows(s.chosen)
	if err != nil {
		return nil, err
	}
	roots, a := make([]float64, n), hostmemory.Make[float64](n*n)
	for i, w := range s.weights {
		roots[i] = math.Sqrt(w)
	}
	for i, row := range lsq.Split(rows, n) {
		for j, col := range s.chosen {
			a[i*n+j] = row[col] * (roots[i] * roots[j])
		}
		a[i*n+i] += s.alpha
	}
	if !valid.Finite(a...) {
		return nil, valid.ErrOverflow
	}
	values, vectors, err := linalg.Eigen(ctx, a, n, n)
	if err != nil {
		return nil, err
	}
	// Rounding errors grow with the root of the size. Their worst case would also discard the small columns of unscaled rows.
	least := math.Sqrt(float64(max(n, 256))) * 0x1p-52 * floats.Norm(values, 2)
	return s.scaled(roots, func(sides []float64) error {
		for side := range slices.Chunk(sides, n) {
			solution := make([]float64, n)
			for i, vector := range lsq.Split(vectors, n) {
				if math.Abs(values[i]) > least {
					floats.AddScaled(solution, floats.Dot(vector, side)/values[i], vector)
				}
			}
			copy(side, solution)
		}
		return ctx.Err()
	})
}
