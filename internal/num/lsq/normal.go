package lsq

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// System is normal equations: the Chosen rows and columns of a Gram matrix, with L2 added to the diagonal.
type System struct {
	Gram   linalg.Symmetric
	Chosen []int
	Roots  []float64 // if not nil, what each of those rows and columns is multiplied by first
	L2     float64
	// Damping is the fraction by which the diagonal is then raised.
	Damping float64
	// Semidefinite leaves out each variable that the Gram matrix cannot tell from a combination of those before it.
	Semidefinite bool
}

// Normal is the Cholesky factorisation of a System. Its vectors have a value for each of Chosen.
type Normal struct {
	// Condition is that of the matrix scaled to a unit diagonal. If it is +Inf there is no factor.
	Condition float64
	factor    linalg.Factor
	scale     []float64
}

// NewNormal factors a System whose Gram matrix is on the host.
func NewNormal(ctx context.Context, gram [][]float64, chosen []int, l2, damping float64) (*Normal, error) {
	return System{Gram: linalg.OnHost(ctx, gram), Chosen: chosen, L2: l2, Damping: damping}.Factor()
}

// Factor works where the Gram matrix is, on the host or a device.
func (s System) Factor() (*Normal, error) {
	diagonal, err := s.Gram.Diagonal(s.Chosen)
	if err != nil {
		return nil, err
	}
	n := &Normal{Condition: math.Inf(1), scale: make([]float64, len(diagonal))}
	sub := linalg.Submatrix{Chosen: s.Chosen, Scale: make([]float64, len(diagonal)), Diagonal: 1 + s.Damping}
	for i, squares := range diagonal {
		root := 1.0
		if s.Roots != nil {
			root = s.Roots[i]
		}
		if squares = root*squares*root + s.L2; !(squares > 0) {
			return n, nil
		}
		n.scale[i] = 1 / math.Sqrt(squares)
		sub.Scale[i] = root * n.scale[i]
	}
	if s.Semidefinite {
		sub.LeastPivot = mostNoise * mostNoise
	}
	if n.factor, err = s.Gram.Factor(sub); errors.Is(err, linalg.ErrNotPositive) {
		return n, nil
	}
	if err == nil {
		n.Condition, err = linalg.EstimateCondition(n.factor, len(diagonal))
	}
	return n, err
}

// Release lets the next factorisation reuse the memory. Only Condition is left.
func (n *Normal) Release() {
	if n.factor != nil {
		n.factor.Release()
		n.factor = nil
	}
}

// Skipped returns the places in Chosen of the variables that were left out. They are zero in every solution.
func (n *Normal) Skipped() []int { return n.factor.Skipped() }

// Solve replaces each vector in v by its solution.
func (n *Normal) Solve(v []float64) error {
	n.rescale(v)
	defer n.rescale(v)
	return n.factor.Solve(v)
}

// solveOnHost is Solve for one vector and a factor on the host, which cannot fail.
func (n *Normal) solveOnHost(v []float64) { _ = n.Solve(v) }

func (n *Normal) rescale(vectors []float64) {
	for v := range slices.Chunk(vectors, max(1, len(n.scale))) {
		floats.Mul(v, n.scale)
	}
}

// Norm returns a solution's max-norm, in the units that give the matrix a unit diagonal.
func (n *Normal) Norm(v []float64) (greatest float64) {
	for i, scale := range n.scale {
		greatest = max(greatest, math.Abs(v[i])/scale)
	}
	return greatest
}

// Invert writes the inverse of a small Gram matrix plus l2. It adds a fraction of the diagonal, from damping up, until that has a factor.
func Invert(ctx context.Context, inverse []float64, gram [][]float64, l2, damping float64) error {
	clear(inverse)
	for ; damping < 1e3; damping *= 100 {
		normal, err := NewNormal(ctx, gram, hostmemory.Indices(len(gram)), l2, damping)
		if err != nil {
			return err
		}
		if normal.factor != nil {
			defer normal.Release()
			for i := range gram {
				inverse[i*(len(gram)+1)] = 1
			}
			return normal.Solve(inverse)
		}
	}
	return nil
}
