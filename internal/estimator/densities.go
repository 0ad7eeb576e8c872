package estimator

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// DensityModel is a model of a probability density: one of the task [DensityEstimation], or a mixture. ScoreSamples
// gives each row's log density, which may be -Inf. Score is their mean or their sum, as in scikit-learn.
type DensityModel interface {
	ScoreSamples(context.Context, mat.Matrix) ([]float64, error)
	Score(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
}

// ScoreWeights returns the weights among the options of a Score that takes no target, and refuses the other options.
func ScoreWeights(rows int, opts ...data.FitOption) (*ops.Weights, error) {
	switch options := data.Options(opts...); {
	case options.Progress != nil:
		return nil, fmt.Errorf("%w: it does not report progress; leave out WithProgress", data.ErrInvalidInput)
	case options.Communicator != nil:
		return nil, ranks.ErrRefused
	default:
		return ops.NewWeights(options.Weights, rows)
	}
}

// MeanLogLikelihood returns the weighted mean of log densities, and the rows' total weight. A row of no weight does not
// count, even if its density is zero.
func MeanLogLikelihood(logDensities []float64, weights *ops.Weights) (mean, totalWeight float64) {
	for row := range logDensities {
		totalWeight += weights.At(row)
	}
	for row, v := range logDensities {
		if w := weights.At(row); w > 0 {
			mean += float64(w / totalWeight * v) // the sum itself might overflow
		}
	}
	return mean, weights.Unscale(totalWeight)
}
