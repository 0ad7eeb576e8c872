package centred

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// kept is a Gram's products, where they stayed on a device.
type kept struct {
	linalg.Symmetric
	diagonal []float64
}

// keep is About for one fold, with the products left on the device. It returns nil if the back end does not do that.
func (r Request) keep(m ops.Matrix, request ops.GramRequest, origin []float64) ([]Gram, error) {
	keeper, ok := m.(ops.Keeper)
	if !ok || !r.Keep || r.FoldEnds != nil || request.Basis != nil {
		return nil, nil
	}
	sums, products, err := keeper.KeepGram(request)
	if products == nil || err != nil {
		return nil, err
	}
	g := Gram{Weight: Weight(r.Weights, 0, r.Rows), Mean: Mean{origin, make([]float64, len(origin))}, kept: &kept{Symmetric: products}}
	if !r.Uncentred {
		defer products.Release()
		for col, sum := range sums {
			g.Offset[col] = sum / g.Weight
		}
		root := floats.ScaleTo(sums, math.Sqrt(g.Weight), g.Offset) // on both sides, which keeps the matrix exactly symmetric
		if g.kept.Symmetric, err = products.Plus(floats.ScaleTo(make([]float64, len(root)), -1, root), root); err != nil {
			return nil, err
		}
	}
	g.kept.diagonal, err = g.kept.Diagonal(hostmemory.Indices(g.Size()))
	for col, squares := range g.kept.diagonal {
		g.kept.diagonal[col] = max(squares, 0)
	}
	return []Gram{g}, err
}

func (g Gram) row(col int) ([]float64, error) {
	if g.kept != nil {
		return g.kept.Rows([]int{col})
	}
	return g.Products[col*g.Size():][:g.Size()], nil
}

// Matrix returns the products, wherever they are.
func (g Gram) Matrix(ctx context.Context) linalg.Symmetric {
	if g.kept != nil {
		return g.kept.Symmetric
	}
	rows := make([][]float64, g.Size())
	for i := range rows {
		rows[i] = g.Products[i*len(rows):][:len(rows)]
	}
	return linalg.OnHost(ctx, rows)
}

// Fetch fills Products, if they stayed on a device.
func (g *Gram) Fetch() (err error) {
	if g.Products != nil {
		return nil
	}
	if g.Products, err = g.kept.Rows(hostmemory.Indices(g.Size())); err != nil {
		return err
	}
	for col, squares := range g.kept.diagonal {
		g.Products[col*(g.Size()+1)] = squares
	}
	return nil
}
