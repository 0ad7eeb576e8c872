package columns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/lsq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// WithoutEmpty calls fit on the problem less its empty columns, where those are many, as they are among hashed words. Their
// coefficients are zero under any penalty or none, so it then spreads the map that fit wrote over all the columns.
func WithoutEmpty(ctx context.Context, p estimator.Problem, fitted *ops.Affine, fit func(estimator.Problem) error) (err error) {
	const enoughValues = 32 // for each column, so that a pass over the rows outweighs the work on the coefficients
	if !p.Sparse || p.Cols <= ranks.FewSparseColumns || p.Stored >= enoughValues*p.Cols {
		return fit(p)
	}
	err = hostmemory.Check(8*float64(p.Cols), func() (string, string) {
		return fmt.Sprintf("the coefficients of %d columns", p.Cols), "use fewer columns"
	})
	if err != nil {
		return err
	}
	own, used, err := usedColumns(ctx, p.Input)
	if err != nil {
		return err
	}
	if 4*len(used) > 3*p.Cols {
		return fit(p)
	}
	cols := p.Cols
	if p.Cols, p.Input.Shape.Cols = len(used), len(used); own.Rows > 0 {
		if p.Input.Own, err = narrowed(ctx, p.Input.Own, own, used); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, p.Input.Own.Close()) }()
	}
	if err = fit(p); err != nil {
		if bad, ok := errors.AsType[*centred.UnderflowError](err); ok && bad.Input == "X" {
			bad.Col = used[bad.Col]
		}
		return err
	}
	coef := hostmemory.Make[float64](len(fitted.Bias) * cols)
	for k, row := range lsq.Split(fitted.Coef, len(fitted.Bias)) {
		for i, v := range row {
			coef[k*cols+used[i]] = v
		}
	}
	if fitted.Coef = coef; fitted.Origin != nil {
		fitted.Origin = lsq.Scatter(fitted.Origin, used, cols)
	}
	return nil
}

// Used checks the values of sparse input, and returns a host copy that has only the columns in which it stores some.
func Used(ctx context.Context, in ranks.Input) (*matrix.Storage, error) {
	own, used, err := usedColumns(ctx, in)
	if err == nil {
		own, err = pick(ctx, own, used)
	}
	return matrix.OnHostCSR(own), err
}

// usedColumns returns this rank's rows, and the columns in which any rank stores a value, or else the first. It checks the
// values while their columns still have the caller's numbers.
func usedColumns(ctx context.Context, in ranks.Input) (own matrix.CSR, used []int, err error) {
	marks := ops.NoRows(in.Shape.Cols)
	if in.OwnRows() > 0 {
		if own, err = matrix.Of(in.Own).CSR(ctx); err == nil {
			err = valid.CheckCSR("X", own)
		}
	}
	if own.Rows > 0 && err == nil {
		for _, col := range own.Indices[own.Offsets[0]:own.Offsets[own.Rows]] {
			marks.Add(int(col))
		}
	}
	all, err := ranks.GatherEqual(in.Group, "used columns", marks, err)
	for col := range in.Shape.Cols {
		if slices.ContainsFunc(all, func(theirs []uint64) bool { return ops.RowSet(theirs).Has(col) }) {
			used = append(used, col)
		}
	}
	if used == nil {
		used = []int{0}
	}
	return own, used, err
}

// narrowed returns some columns of x, whose rows are own, on the device that x is on if that has room.
func narrowed(ctx context.Context, x *data.Matrix, own matrix.CSR, cols []int) (*data.Matrix, error) {
	picked, err := pick(ctx, own, cols)
	if err != nil {
		return nil, err
	}
	return backend.Place(ctx, matrix.OnHostCSR(picked), matrix.Of(x).Device())
}
