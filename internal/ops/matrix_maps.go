package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// Maps is the part of [Matrix] that maps each row by itself. A result that is a matrix has the rows' precision,
// and is on the host or the device as they are.
//
// Of sparse rows, Rescale and Normalize map the stored values and keep the pattern. So the Scaling must leave zeros as they
// are, and a row's norm is that of a dense row of its stored values.
type Maps interface {
	// Project returns rows x outputs values in float64, in host memory.
	Project(Affine) ([]float64, error)
	// Transform is Project with a matrix as its result.
	Transform(Affine) (*matrix.Storage, error)
	// SquaredNorms returns the squared length of each row's Project, as simd.SquaredDistance from zero sums it. With no Coef
	// it is that of x - Origin. Sparse rows return [errors.ErrUnsupported].
	SquaredNorms(Affine) ([]float64, error)
	// Rescale shifts and scales each column.
	Rescale(Scaling) (*matrix.Storage, error)
	// Normalize scales each row to unit norm.
	Normalize(Norm) (*matrix.Storage, error)
}

// Affine maps a row to Coef (x - Origin) + Bias, as simd.Affine evaluates it, or as [SparseAffine] says for a sparse row.
type Affine struct {
	Origin []float64
	Coef   []float64 // outputs x cols
	Bias   []float64 // one for each output
	// Spread, if not nil, is about how much each output varies, and is above zero. With it, sparse rows take most of a dense Origin
	// through the bias: see [SparseAffine].
	Spread []float64

	sparse *cachedAffine
}

// Scaling maps each value to fma(x - Origin, Scale, Offset), clamped between Low and High.
type Scaling struct {
	Origin, Scale, Offset []float64 // one for each column
	Low, High             float64
}

// Norm is a measure of a row's length. A row is multiplied by simd.InverseNorm, or divided by its
// simd.AbsoluteDistance from zero or by its greatest magnitude; where that is zero it stays as it is.
// A value that is not [valid.Usable] is an error.
type Norm int

// The norms.
const (
	L2 Norm = iota
	L1
	MaxNorm
)
