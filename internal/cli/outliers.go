package cli

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/metrics"
)

const decisionColumn = "decision"

// trainingDetector has the scores of its training rows, which differ from those that it would give them as new ones.
type trainingDetector interface {
	estimator.OutlierDetector
	NegativeOutlierFactor() []float64
}

// outlierScores gives scikit-learn's score_samples and decision_function, for the work of one.
func outlierScores(ctx context.Context, detector estimator.OutlierDetector, x *data.Matrix) (scores, decisions []float64, err error) {
	scores, err = detector.ScoreSamples(ctx, x)
	return scores, decisionsOf(detector, scores), err
}

func decisionsOf(detector estimator.OutlierDetector, scores []float64) []float64 {
	decisions := hostmemory.Clone(scores)
	floats.AddConst(-detector.Offset(), decisions)
	return decisions
}

func detectOutliers(ctx context.Context, detector estimator.OutlierDetector, x *data.Matrix) (result, error) {
	scores, err := detector.ScoreSamples(ctx, x)
	return outlierResult(detector, scores), err
}

func outlierResult(detector estimator.OutlierDetector, scores []float64) result {
	decisions := decisionsOf(detector, scores)
	return resultOf(integers("predicted", estimator.OutlierLabels(decisions)), dataio.FloatColumn("score", scores), dataio.FloatColumn(decisionColumn, decisions))
}

func outlierMetrics() []metric {
	detects := lastStepIs[estimator.OutlierDetector]
	return []metric{
		{name: "outlier_share", appliesTo: detects, usual: true, takesWeights: true, measure: withDecisions((*scoring).outlierShare)},
		{name: "roc_auc", appliesTo: detects, usual: true, target: true, takesWeights: true, measure: ofRanking(metrics.ROCAUCScore)},
		{name: "average_precision", appliesTo: detects, usual: true, target: true, takesWeights: true, measure: ofRanking(metrics.AveragePrecisionScore)},
	}
}

// withDecisions runs a measure that reads the detector's decisions.
func withDecisions(measure func(*scoring) (float64, error)) func(*scoring) (float64, error) {
	return func(s *scoring) (_ float64, err error) {
		if s.decisions == nil {
			if _, s.decisions, err = outlierScores(s.ctx, s.step.model.(estimator.OutlierDetector), s.x); err != nil {
				return 0, s.fail(inParameterNames(err, s.step.spec()))
			}
		}
		return measure(s)
	}
}

func (s *scoring) outlierShare() (float64, error) {
	weights, err := ops.NewWeights(s.weights, len(s.decisions))
	if err != nil {
		return 0, s.fail(err)
	}
	var outliers, total float64
	for row, decision := range s.decisions {
		if total += weights.At(row); estimator.OutlierLabel(decision) == estimator.Outlier {
			outliers += weights.At(row)
		}
	}
	return outliers / total, nil
}

// ofRanking measures how well the scores rank the target's rarer class first. Files mark outliers as -1, 1 or "fraud", so
// the label itself cannot tell.
func ofRanking(measure func(y []int, scores []float64, opts ...data.FitOption) (float64, error)) func(*scoring) (float64, error) {
	return withDecisions(func(s *scoring) (float64, error) {
		labels := s.y.classes.Values
		isOutlier, unusual, others := make([]int, len(labels)), make([]float64, len(labels)), 0
		for row, label := range labels {
			if unusual[row] = -s.decisions[row]; label != labels[0] {
				isOutlier[row] = 1
				others++
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(labels)))) != 2 || 2*others == len(labels) {
			return 0, errors.New("the target needs two classes, of which the rarer is the outliers")
		}
		for row := 0; 2*others > len(labels) && row < len(labels); row++ {
			isOutlier[row] ^= 1
		}
		return measure(isOutlier, unusual, s.weighted())
	})
}
