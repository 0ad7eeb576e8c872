package lsq

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// Dependence is a combination of columns that is nearly zero: one column less its fit by the independent ones.
type Dependence struct {
	Column   int
	Shares   []float64 // of every column; that of Column is 1
	Distance float64   // the length of the combination
}

// Confirm reports whether the combination is within rounding of zero, by the rule of Root.Rank. It zeroes the shares
// that are only round-off, which the large coefficient of a short column would magnify.
func (d Dependence) Confirm(squares, rounding []float64) bool {
	var sum float64
	parts := make([]float64, len(squares)) // the shares, for columns of unit length
	for col := range parts {
		if d.Shares[col] != 0 {
			length := math.Sqrt(squares[col])
			parts[col] = math.Abs(d.Shares[col]) * length / math.Sqrt(squares[d.Column])
			noise := parts[col] * columnNoise(rounding, col, length)
			sum += noise * noise
		}
	}
	noise := min(math.Sqrt(sum), mostNoise)
	for col, part := range parts {
		if part <= noise {
			d.Shares[col] = 0
		}
	}
	return d.Distance <= noise*math.Sqrt(squares[d.Column])
}

// NullSpace is the span of some dependences. Of the coefficients that give the same predictions, those of least norm
// are orthogonal to it, and so are a ridge's.
type NullSpace struct {
	Vectors []float64 // the rows of V
	Duals   []float64 // the rows of the inverse of V V', times V
	cols    int
}

// NewNullSpace returns nil if the vectors' own Gram matrix has a condition number beyond the limit.
func NewNullSpace(ctx context.Context, vectors [][]float64, limit float64) (*NullSpace, error) {
	count, n := len(vectors), &NullSpace{Vectors: slices.Concat(vectors...), cols: len(vectors[0])}
	flipped := linalg.Transpose(n.Vectors, n.cols)
	gram, err := linalg.Multiply(ctx, n.Vectors, flipped, n.cols)
	if err != nil {
		return nil, err
	}
	normal, err := NewNormal(ctx, Split(gram, count), hostmemory.Indices(count), 0, 0)
	if err != nil || !(normal.Condition <= limit) {
		return nil, err
	}
	defer normal.Release()
	err = normal.Solve(flipped)
	n.Duals = linalg.Transpose(flipped, count)
	return n, err
}

// Remove subtracts from coef its part in the null space.
func (n *NullSpace) Remove(coef []float64) {
	before := slices.Clone(coef)
	for first := 0; first < len(n.Vectors); first += n.cols {
		floats.AddScaled(coef, -simd.Dot(n.Duals[first:][:n.cols], nil, before), n.Vectors[first:][:n.cols])
	}
}
