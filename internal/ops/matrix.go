package ops

import (
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// Matrix is one matrix on one back end, for the estimators that need its sums and products.
//
// All arithmetic is float64, on x - origin, where a nil origin is zero. Weights are the scaled ones.
// Sums over rows repeat to the bit on one device, for any number of cores, and agree between back ends
// up to round-off. Results for single rows are the same bits everywhere.
//
// Each method but the two that gather is a pass over the rows. It returns a [data.ValueError] for
// NaN or an infinity in them, whatever the row's weight, and [valid.ErrOverflow] for any other result that
// is not finite.
type Matrix interface {
	// Gather copies the listed rows to the host.
	Gather(rows []int) ([]float64, error)
	// GatherColumns copies the listed columns to the host, row after row.
	GatherColumns(cols []int) ([]float64, error)

	Moments(origin []float64, weights *Weights) (Moments, error)
	// Gram returns one result for each fold.
	Gram(GramRequest) ([]Gram, error)
	// RowProducts returns the rows x rows matrix of their inner products, for wide data.
	RowProducts(origin []float64) ([]float64, error)
	// Combine returns sums of rows. factors has as many for each row as there are sums, and the result
	// has a row for each sum.
	Combine(origin, factors []float64) ([]float64, error)
	// Loss prepares an objective for many evaluations. The caller closes it.
	Loss(Objective) Loss

	// Project maps each row, and returns the results in host memory.
	Project(Affine) ([]float64, error)
	// Transform is Project in the rows' precision, on their side of the link; and so are the next two.
	Transform(Affine) (*matrix.Storage, error)
	Rescale(Scaling) (*matrix.Storage, error)
	Normalize(Norm) (*matrix.Storage, error)
}

// Moments describes each column.
type Moments struct {
	Sums, Squares []float64 // weighted, of x - origin
	Min, Max      []float64 // of x, over the rows of positive weight
}

// GramRequest asks for the weighted sums and products of the vectors z = (x - Origin, y - TargetOrigin).
type GramRequest struct {
	Origin  []float64
	Weights *Weights
	// Basis, if not nil, has rows as long as x. Their products with x - Origin take its place in z,
	// before anything is squared, which is how an ill-conditioned problem keeps its digits.
	Basis []float64

	Targets      matrix.Host // y, which may have no columns. NaN in it gives valid.ErrOverflow, for the caller to explain
	TargetOrigin []float64

	FoldEnds []int // where each run of rows ends, increasing up to the last; nil is one fold
}

// Gram is sums over the rows of one fold.
type Gram struct {
	Sums     []float64 // of w z
	Products []float64 // of w z z', whole and exactly symmetric
}

// Affine maps a row to Coef (x - Origin) + Bias, as simd.Affine evaluates it.
type Affine struct {
	Origin []float64
	Coef   []float64 // a row for each output
	Bias   []float64 // one for each output
}

// Scaling maps each value to fma(x - Origin, Scale, Offset), held within Low and High.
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

// LossKind is how a row's outputs z are compared with its target.
type LossKind int

// The losses.
const (
	Squared     LossKind = iota // |z - (y - TargetOrigin)|^2 / 2
	Logistic                    // of one output, for class 1 against class 0
	Multinomial                 // of an output for each class
)

// Objective is the weighted sum of a loss over the rows.
type Objective struct {
	Kind    LossKind
	Outputs int
	Origin  []float64
	Weights *Weights

	Classes      []int32     // from zero, unless the loss is Squared
	Targets      matrix.Host // if it is
	TargetOrigin []float64
}

// Loss evaluates an Objective.
type Loss interface {
	// At returns the objective and its gradient where z = coef (x - Origin) + bias.
	At(coef, bias []float64) (LossGradient, error)
	Close()
}

// LossGradient is a value and its gradient, laid out as the arguments were.
type LossGradient struct {
	Value      float64
	Coef, Bias []float64
}

// OrZeros returns an origin with n values.
func OrZeros(origin []float64, n int) []float64 {
	if origin == nil {
		return make([]float64, n)
	}
	return origin
}
