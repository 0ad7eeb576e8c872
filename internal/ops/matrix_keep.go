package ops

import "github.com/gpuaccel/gpuaccel/internal/num/linalg"

// Keeper is a [Matrix] on one device, which can leave a large matrix of products there to be factored. Its methods
// return a nil matrix, without a pass, if the device lacks the memory for that. The caller releases the matrix.
type Keeper interface {
	// KeepGram is Gram for one fold. It returns the fields of the result.
	KeepGram(GramRequest) (sums []float64, products linalg.Symmetric, err error)
	// KeepRowProducts is RowProducts.
	KeepRowProducts(origin []float64) (linalg.Symmetric, error)
}
