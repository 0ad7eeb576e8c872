package manifold

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/centred"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// components is the PCA scores of a fit's rows.
type components struct {
	scores  []float32 // rows x components. Each column has unit length, or is zero beyond the rank
	lengths []float64 // what each column's length was: the singular values
}

// principalComponents solves a scatter matrix, or iterates if its side would pass maxScatter.
func principalComponents(ctx context.Context, p estimator.Problem, x *data.Matrix, wanted, maxScatter int) (components, error) {
	c, side := components{hostmemory.Make[float32](p.Rows * wanted), make([]float64, wanted)}, min(p.Rows, p.Cols)
	count := min(wanted, side)
	if side > maxScatter || p.Sparse && side > maxSparseScatter {
		return c, c.iterate(ctx, x, count)
	}
	work := dispatch.Work{Scan: 3 * dispatch.ScanOf(p.Shape), ProductFlops: float64(p.Values()) * float64(2*count), Syncs: 8}.
		Plus(dispatch.Gram(max(p.Rows, p.Cols), side, 0))
	_, err := backend.Run(ctx, backend.Local(p.Method, x, work), backend.Matrix(), func(m ops.Matrix) error {
		products, mean, err := scatter(m, p.Shape)
		if err != nil {
			return err
		}
		values, vectors, err := linalg.Eigen(ctx, products, side, count)
		if err != nil {
			return err
		}
		rank := 0
		for ; rank < count && values[rank] > 1e-12*values[0] && values[rank] > 0; rank++ {
			vector := vectors[rank*side:][:side]
			floats.Scale(math.Copysign(1, floats.Max(vector)+floats.Min(vector)), vector) // makes the largest entry positive
			c.lengths[rank] = math.Sqrt(values[rank])
		}
		score := func(row, j int) float64 { return vectors[j*side+row] }
		if side == p.Cols && rank > 0 {
			scores, err := m.Project(ops.Affine{Origin: mean, Coef: vectors[:rank*side], Bias: make([]float64, rank)})
			if err != nil {
				return err
			}
			score = func(row, j int) float64 { return scores[row*rank+j] / c.lengths[j] }
		}
		for row := range p.Rows {
			for j := range rank {
				c.scores[row*wanted+j] = float32(score(row, j))
			}
		}
		return nil
	})
	return c, err
}

// maxSparseScatter is the largest side of a scatter matrix that sparse rows are worth.
const maxSparseScatter = 1024

// iterate fills the first count columns as principalComponents does, but needs no scatter matrix.
func (c components) iterate(ctx context.Context, x *data.Matrix, count int) error {
	_, scores, err := decomposition.PCA{NComponents: count}.FitTransform(ctx, x)
	if err != nil {
		return err
	}
	host, err := matrix.Of(scores).Host(ctx)
	for j := 0; j < count && err == nil; j++ {
		column := host.GatherColumns([]int{j})
		c.lengths[j] = floats.Norm(column, 2)
		for row, score := range column {
			c.scores[row*len(c.lengths)+j] = float32(score / cmp.Or(c.lengths[j], 1))
		}
	}
	return errors.Join(err, scores.Close())
}

// scatter returns X'X of the centred rows, or XX' if there are fewer rows than columns.
func scatter(m ops.Matrix, shape matrix.Shape) (products, mean []float64, err error) {
	if shape.Cols <= shape.Rows {
		sums, err := centred.GramOf(m, centred.Request{Rows: shape.Rows})
		if err != nil {
			return nil, nil, err
		}
		return sums.Products, sums.Values(), nil
	}
	columns, err := centred.ColumnsOf(m, shape.Rows, nil)
	if err != nil {
		return nil, nil, err
	}
	products, err = m.RowProducts(columns.Values())
	return products, columns.Values(), err
}
