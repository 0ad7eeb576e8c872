package newton

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
)

// Curvature is a block-diagonal stand-in for a Hessian. Its blocks have one size.
type Curvature struct {
	Blocks []Block
	Exact  bool // it is the Hessian, and earlier steps have nothing to add
}

// Block is Scale times a matrix, which it may share with others.
type Block struct {
	*Matrix
	Scale float64
}

// Matrix is symmetric and positive semi-definite.
type Matrix struct {
	Size   int
	Values []float64 // all of them, or only the diagonal
}

func (m *Matrix) isDiagonal() bool { return len(m.Values) == m.Size }

func (m *Matrix) diagonal(i int) float64 {
	if m.isDiagonal() {
		return m.Values[i]
	}
	return m.Values[i*(m.Size+1)]
}

// addColumn adds a multiple of column i to out.
func (m *Matrix) addColumn(out []float64, factor float64, i int) {
	if m.isDiagonal() {
		out[i] += factor * m.Values[i]
		return
	}
	floats.AddScaled(out[:m.Size], factor, m.Values[i*m.Size:][:m.Size])
}

// addColumn adds a multiple of column i to out.
func (c Curvature) addColumn(out []float64, factor float64, i int) {
	size := c.Blocks[0].Size
	block := c.Blocks[i/size]
	block.addColumn(out[i-i%size:], factor*block.Scale, i%size)
}

func (c Curvature) diagonal(i int) float64 {
	size := c.Blocks[0].Size
	return c.Blocks[i/size].Scale * c.Blocks[i/size].diagonal(i%size)
}

func (c Curvature) times(v []float64) []float64 {
	out := make([]float64, len(v))
	for i, factor := range v {
		if factor != 0 {
			c.addColumn(out, factor, i)
		}
	}
	return out
}

// damping is the part of its diagonal that is added to a matrix, which may be singular.
const damping = 1e-13

// factor solves with a block plus a diagonal, for some of its variables.
type factor struct {
	Block
	free     []int
	units    []float64 // that give the sum a unit diagonal
	cholesky *linalg.Cholesky
	reach    float64 // how many times greater or less a scale it may stand in for
}

// newFactor leaves out the variables that have no curvature, and those that are held.
func newFactor(ctx context.Context, b Block, l2 []float64, added float64, held func(i int) bool) (*factor, error) {
	f, penaltyShare := &factor{Block: b, reach: 16}, 0.0
	for i := range b.Size {
		if sum := b.Scale*b.diagonal(i) + l2[i]; sum > 1e-300 && !held(i) {
			f.free, f.units = append(f.free, i), append(f.units, 1/math.Sqrt(sum))
			if b.diagonal(i) > 0 {
				penaltyShare += l2[i] / sum
			}
		}
	}
	n := len(f.free)
	if penaltyShare > 0.01*float64(n) {
		f.reach = 2
	}
	if b.isDiagonal() || n == 0 {
		f.reach = 1
		floats.Scale(1/math.Sqrt(1+added), f.units)
		return f, nil
	}
	scaled := make([]float64, n*n)
	for i, row := range f.free {
		from, to, unit := b.Values[row*b.Size:], scaled[i*n:], b.Scale*f.units[i]
		for j, col := range f.free {
			to[j] = from[col] * f.units[j] * unit
		}
	}
	for ; ; added *= 100 {
		for i := range n {
			scaled[i*(n+1)] = 1 + added
		}
		var err error
		if f.cholesky, err = linalg.NewCholesky(ctx, scaled, n); !errors.Is(err, linalg.ErrNotPositive) || added > float64(n) {
			return f, err
		}
	}
}

// serves reports whether the factor is near enough, once scaled, to that of b.
func (f *factor) serves(b Block) bool {
	return f.Matrix == b.Matrix && b.Scale <= f.Scale*f.reach && f.Scale <= b.Scale*f.reach
}

// solve replaces v by the solution for a block of the given scale.
func (f *factor) solve(v []float64, scale float64) {
	packed := make([]float64, len(f.free))
	for i, at := range f.free {
		packed[i] = v[at] * f.units[i]
	}
	if f.cholesky != nil {
		f.cholesky.Solve(packed)
	}
	clear(v)
	for i, at := range f.free {
		v[at] = packed[i] * f.units[i] * (f.Scale / scale)
	}
}
