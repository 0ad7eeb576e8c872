package ops

import "github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"

// Matrix is the passes over one matrix that linear models, decompositions and scalers need.
//
// All arithmetic is float64, except in a [Softmax], on x - origin, where a nil origin is zero. Weights are the scaled ones.
// A GPU whose float64 is slow has substitutes for it, whose accuracy docs/hardware.md states.
// Sums over rows repeat to the bit on one device, for any number of cores, and agree between back ends
// up to round-off. The result for one row is the same bits everywhere.
//
// Each method but the two that gather is a pass over the rows. It returns a [data.ValueError] for
// NaN or an infinity in them, whatever the row's weight, and [valid.ErrOverflow] for any other result that
// is not finite.
//
// Sums over sparse rows never fill the zeros. They subtract the origin from the values of columns that are stored in every row,
// where it can be far above the spread, and from the other columns by a correction of rank one.
type Matrix interface {
	Stats
	Products
	Krylov
	Softmaxes
	Margins
	Maps
}

// Sampler is a [Matrix] that can work on a subsample of its rows without moving them off their device or rank.
type Sampler interface {
	// Sample returns a matrix of the listed rows of this process, in increasing order. The weights and targets
	// given to it are those of the listed rows. It has Moments, Gram with one fold, Project, Loss, MarginLoss and
	// Sample, until it is released.
	Sample(own []int) (sample Matrix, release func(), err error)
}

// OrZeros returns origin, or n zeros if it is nil.
func OrZeros(origin []float64, n int) []float64 {
	if origin == nil {
		return hostmemory.Make[float64](n)
	}
	return origin
}
