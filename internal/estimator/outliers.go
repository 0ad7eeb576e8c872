package estimator

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// OutlierDetector is a model of the task [OutlierDetection] that can score new rows. A row is an outlier if its score is
// below the offset. Such a model also has DecisionFunction, which is their difference, and Predict, which is [OutlierLabel] of that.
type OutlierDetector interface {
	ScoreSamples(context.Context, mat.Matrix) ([]float64, error)
	Offset() float64
}

// The labels of an outlier detector, as in scikit-learn.
const (
	Outlier = -1
	Inlier  = 1
)

// OutlierLabel returns the label for a score less the offset.
func OutlierLabel(decision float64) int {
	if decision < 0 {
		return Outlier
	}
	return Inlier
}

// OutlierLabels returns [OutlierLabel] of each decision.
func OutlierLabels(decisions []float64) []int {
	labels := make([]int, len(decisions))
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(labels), 1<<16, func(_, start, end int) {
		for i := start; i < end; i++ {
			labels[i] = OutlierLabel(decisions[i])
		}
	})
	return labels
}
