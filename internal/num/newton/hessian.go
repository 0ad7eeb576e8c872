package newton

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
)

// Hessian is a block-diagonal approximation of the loss's second derivatives. Its blocks all have one size.
type Hessian struct {
	Blocks []Block
	Exact  bool // it is the true Hessian, so the L-BFGS history has nothing to add
}

// Block is Scale times a matrix, which it may share with others.
type Block struct {
	*Matrix
	Scale float64
}

// Matrix is symmetric and positive semi-definite.
type Matrix struct {
	Size   int
	Values []float64 // Size x Size, or only the diagonal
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
func (c Hessian) addColumn(out []float64, factor float64, i int) {
	size := c.Blocks[0].Size
	block := c.Blocks[i/size]
	block.addColumn(out[i-i%size:], factor*block.Scale, i%size)
}

func (c Hessian) diagonal(i int) float64 {
	size := c.Blocks[0].Size
	return c.Blocks[i/size].Scale * c.Blocks[i/size].diagonal(i%size)
}

func (c Hessian) times(v []float64) []float64 {
	out := make([]float64, len(v))
	for i, factor := range v {
		if factor != 0 {
			c.addColumn(out, factor, i)
		}
	}
	return out
}

// damping is the fraction of its diagonal that is added to a matrix, in case it is singular.
const damping = 1e-13

// factor is the Cholesky factorisation of a block plus the L2 penalty, over the free variables.
type factor struct {
	Block
	free       []int
	units      []float64 // the Jacobi scaling, which gives the sum a unit diagonal
	cholesky   *linalg.Cholesky
	reuseRatio float64 // it may be reused for a block whose Scale is within this ratio of its own
}

// newFactor leaves out the variables whose diagonal is zero, and those that are held. It damps by the fraction
// added, and raises that until the factorisation succeeds.
func newFactor(ctx context.Context, b Block, l2 []float64, added float64, held func(i int) bool) (*factor, error) {
	f, penaltyShare := &factor{Block: b, reuseRatio: 16}, 0.0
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
		f.reuseRatio = 2
	}
	if b.isDiagonal() || n == 0 {
		f.reuseRatio = 1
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

// canReplace reports whether the factor is near enough, once scaled, to that of b.
func (f *factor) canReplace(b Block) bool {
	return f.Matrix == b.Matrix && b.Scale <= f.Scale*f.reuseRatio && f.Scale <= b.Scale*f.reuseRatio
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
