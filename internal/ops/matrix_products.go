package ops

import "github.com/gpuaccel/gpuaccel/internal/matrix"

// Products is the part of [Matrix] that reduces the rows by matrix products. Below, X has its origin subtracted.
type Products interface {
	// Gram returns the weighted Gram matrix X'WX of each fold.
	Gram(GramRequest) ([]Gram, error)
	// RowProducts returns XX', which is rows x rows, for data with more columns than rows.
	RowProducts(origin []float64) ([]float64, error)
	// Combine returns F'X, which is k x cols, for factors F of rows x k.
	Combine(origin, factors []float64) ([]float64, error)
	// Loss prepares an objective for many evaluations. The caller closes it.
	Loss(Objective) Loss
}

// GramRequest asks for the weighted sums and products of the vectors z = (x - Origin, y - TargetOrigin).
type GramRequest struct {
	Origin  []float64
	Weights *Weights
	// Basis, if not nil, is a preconditioner of k x cols. Basis (x - Origin) then takes the place of x - Origin
	// in z before any product is formed, so that an ill-conditioned problem keeps its digits.
	Basis []float64

	Targets      matrix.Host // y, which may have no columns. NaN in it gives valid.ErrOverflow, for the caller to explain
	TargetOrigin []float64

	FoldEnds []int // the end of each fold's range of rows, increasing up to the number of rows; nil is one fold
}

// Gram is sums over the rows of one fold.
type Gram struct {
	Sums     []float64 // of w z
	Products []float64 // of w z z': both triangles, exactly symmetric
}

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

	Classes      []int32     // each row's class, from zero; unused if the loss is Squared
	Targets      matrix.Host // rows x Outputs, if the loss is Squared
	TargetOrigin []float64
}

// Loss evaluates an Objective.
type Loss interface {
	// At returns the value and gradient where z = coef (x - Origin) + bias. coef is Outputs x cols.
	At(coef, bias []float64) (LossGradient, error)
	Close()
}

// LossGradient is a value and its gradient, laid out as the arguments were.
type LossGradient struct {
	Value      float64
	Coef, Bias []float64
}
