package cluster

import (
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// membership returns the label and membership probability of a row that falls out of cluster at lambda.
func (f *flatClusters) membership(cluster int32, lambda float64) (label int, probability float64) {
	selected := f.selectedFor(cluster, lambda)
	if selected < 0 || f.labels[selected] < 0 {
		return Noise, 0
	}
	return int(f.labels[selected]), f.fractionOf(lambda, f.summaries[selected].death)
}

// fractionOf is min(lambda/most, 1), where neither counts as more than the ceiling.
func (f *flatClusters) fractionOf(lambda, most float64) float64 {
	if most = min(most, f.ceiling); lambda >= most {
		return 1
	}
	return lambda / most
}

// leastLambdaOfCopies is where rows cannot be told from copies. Under the cosine a row's multiples are its copies, and
// rounding leaves them a little apart.
func (h HDBSCAN) leastLambdaOfCopies(rows matrix.Shape) float64 {
	switch {
	case h.Metric != data.Cosine:
		return math.Inf(1)
	case rows.Float32:
		return 0x1p46 * max(h.Alpha, 1)
	default:
		return 0x1p98 * max(h.Alpha, 1)
	}
}

// densityOfCopies returns a finite lambda for copies of a row, beside whose infinite one all other rows would score alike.
// It is twice the greatest of the others, as if copies were half the least distance apart. It is least if there are no
// copies, or nothing else.
func (f *flatClusters) densityOfCopies(least float64) float64 {
	if f.summaries[0].maxLambda < least {
		return least
	}
	greatest := 0.0
	for _, lambdas := range [][]float64{f.rowLambdas, f.births} {
		for _, lambda := range lambdas {
			if lambda < least {
				greatest = max(greatest, lambda)
			}
		}
	}
	if greatest == 0 {
		return least
	}
	return min(2*greatest, least)
}
