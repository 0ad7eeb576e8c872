package mixture

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// parameters is a mixture, in scikit-learn's terms. Its arrays are row-major.
type parameters struct {
	form        CovarianceType
	weights     []float64
	means       []float64 // components x cols
	covariances []float64 // of the form's shape
	// cholesky is precisions_cholesky_: for each covariance an upper triangle U, whose U U' is the inverse; or for each variance,
	// one over its square root.
	cholesky []float64
}

func (p parameters) components() int { return len(p.weights) }
func (p parameters) features() int   { return len(p.means) / max(p.components(), 1) }

// isMatrix reports whether the covariances are matrices, as opposed to variances.
func (t CovarianceType) isMatrix() bool { return t == Full || t == Tied }

// shape returns that of the covariances together.
func (t CovarianceType) shape(components, features int) (rows, cols int) {
	switch t {
	case Full:
		return components * features, features
	case Tied:
		return features, features
	case Diag:
		return components, features
	default:
		return components, 1
	}
}

// blockSize returns the length of one covariance.
func (t CovarianceType) blockSize(features int) int {
	rows, cols := t.shape(1, features)
	return rows * cols
}

// choleskyOf returns a component's part of cholesky.
func (p parameters) choleskyOf(component int) []float64 {
	if p.form == Tied {
		return p.cholesky
	}
	size := p.form.blockSize(p.features())
	return p.cholesky[component*size:][:size]
}

// freeParameters is the count that the information criteria charge for.
func (p parameters) freeParameters() float64 {
	covariances := len(p.covariances)
	if p.form.isMatrix() {
		covariances = (covariances + covariances/p.features()) / 2
	}
	return float64(covariances + len(p.means) + p.components() - 1)
}

// singularError is a covariance or a precision that is not positive definite, as far as rounding lets one tell.
type singularError struct {
	form          CovarianceType
	block, column int // the first column that has no variance beyond what the earlier ones explain
}

func (e *singularError) Error() string {
	which := fmt.Sprint("that of component ", e.block)
	if e.form == Tied {
		which = "the shared one"
	}
	if e.form == Spherical {
		return which + " is not positive"
	}
	return fmt.Sprintf("%s is not positive definite, at column %d", which, e.column)
}

// invert returns the inverse of each covariance or precision, or with root the factor of that inverse, as in parameters.cholesky. Of a
// matrix it reads only the upper triangle. It may overwrite spare.
func (t CovarianceType) invert(ctx context.Context, spare, blocks []float64, features int, root bool) ([]float64, error) {
	const taskOperations = 1 << 16
	size := t.blockSize(features)
	inverses, errs := hugepage.Reuse(spare, len(blocks)), make([]error, len(blocks)/size)
	invertOne := invertVariances
	if t.isMatrix() {
		invertOne = func(out, a []float64, root bool) (int, error) { return invertMatrix(ctx, out, a, features, root) }
	}
	err := parallel.Blocks(ctx, parallel.Workers(), len(errs), 1+taskOperations/(size*features), func(_, start, end int) {
		for i := start; i < end; i++ {
			out := inverses[i*size:][:size]
			switch column, err := invertOne(out, blocks[i*size:][:size], root); {
			case column != noColumn:
				errs[i] = &singularError{t, i, column}
			case err == nil && !valid.Finite(out...):
				errs[i] = valid.ErrOverflow
			default:
				errs[i] = err
			}
		}
	})
	return inverses, cmp.Or(err, cmp.Or(errs...))
}

// noColumn stands for the singular column of a matrix that has none.
const noColumn = -1

func invertVariances(out, variances []float64, root bool) (singular int, _ error) {
	for col, v := range variances {
		if !(v > 0) {
			return col, nil
		}
		if root {
			v = math.Sqrt(v)
		}
		out[col] = 1 / v
	}
	return noColumn, nil
}

// invertMatrix factors the matrix scaled to a unit diagonal, so that the columns' units do not decide whether it is singular.
func invertMatrix(ctx context.Context, out, a []float64, n int, root bool) (singular int, _ error) {
	const leastPivot = 0x1p-49 // a few rounding units, under which not even its sign is known
	part, rows := linalg.Submatrix{Chosen: make([]int, n), Scale: make([]float64, n), Diagonal: 1, LeastPivot: leastPivot}, make([][]float64, n)
	clear(out)
	for i := range rows {
		if rows[i] = a[i*n:][:n]; !(rows[i][i] > 0) {
			return i, nil
		}
		part.Chosen[i], part.Scale[i], out[i*n+i] = i, 1/math.Sqrt(rows[i][i]), 1
	}
	factor, err := linalg.OnHost(ctx, rows).Factor(part)
	if err != nil {
		return noColumn, err
	}
	defer factor.Release()
	if skipped := factor.Skipped(); len(skipped) > 0 {
		return skipped[0], nil
	}
	if root {
		err = factor.SolveUpper(out)
	} else {
		err = factor.Solve(out)
	}
	for i := range n { // each row now holds a column of the result
		if floats.Mul(out[i*n:][:n], part.Scale); !root {
			floats.Scale(part.Scale[i], out[i*n:][:n])
		}
	}
	mirror(out, n)
	for i := 0; root && i < n; i++ {
		clear(out[i*n:][:i])
	}
	return noColumn, err
}

// mirror copies the lower triangle of an n x n matrix to the upper.
func mirror(values []float64, n int) {
	const band = 8 // rows whose transposes share a cache line
	a := simd.Packed(values, n)
	for top := 0; top < n; top += band {
		bottom := min(top+band, n)
		simd.Transpose(a.Slice(0, top).Columns(top, bottom), a.Slice(top, bottom).Columns(0, top))
		for i := top; i < bottom; i++ {
			for j := top; j < i; j++ {
				values[j*n+i] = values[i*n+j]
			}
		}
	}
}

// precisions returns the inverses of the covariances, from their factors.
func (p parameters) precisions() []float64 {
	all, n := hostmemory.Make[float64](len(p.cholesky)), p.features()
	if !p.form.isMatrix() {
		return floats.MulTo(all, p.cholesky, p.cholesky)
	}
	for at := 0; at < len(all); at += n * n {
		u := p.cholesky[at:][:n*n]
		product, _ := linalg.Multiply(context.Background(), u, linalg.Transpose(u, n), n) // only a context can fail it
		copy(all[at:], product)
	}
	return all
}
