package metrics

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
)

// ROC is a receiver operating characteristic. Point i is the outcome of calling a row positive if it scores at least
// Thresholds[i]. They decrease from +Inf, so the points run from (0, 0) to (1, 1).
type ROC struct {
	FPR, TPR   []float64 // the false and the true positive rates
	Thresholds []float64
	AUC        float64 // as from [ROCAUCScore]
}

// ROCCurve returns the curve of the greater of two labels. As scikit-learn does by default, it leaves out a point that
// lies midway between its neighbours.
func ROCCurve(yTrue []int, score []float64, opts ...data.FitOption) (_ ROC, err error) {
	defer name("ROCCurve", &err)
	ranked, err := rankBinary(yTrue, score, opts)
	if err != nil {
		return ROC{}, err
	}
	curve := ROC{FPR: []float64{0}, TPR: []float64{0}, Thresholds: []float64{math.Inf(1)}}
	if curve.AUC, err = ranked.areaUnderROC(); err != nil {
		return ROC{}, err
	}
	var truePositives, falsePositives float64
	for i, t := range ranked.thresholds {
		truePositives, falsePositives = truePositives+t.positives, falsePositives+t.negatives
		if rest := ranked.thresholds[i+1:]; i > 0 && len(rest) > 0 && rest[0].positives == t.positives && rest[0].negatives == t.negatives {
			continue
		}
		curve.FPR, curve.TPR = append(curve.FPR, falsePositives/ranked.negatives), append(curve.TPR, truePositives/ranked.positives)
		curve.Thresholds = append(curve.Thresholds, t.score)
	}
	return curve, nil
}

// PrecisionRecall is a precision-recall curve. Point i is the outcome of calling a row positive if it scores at least
// Thresholds[i], and they increase. The last point, of precision 1 and recall 0, has no threshold.
type PrecisionRecall struct {
	Precision, Recall []float64
	Thresholds        []float64
	AveragePrecision  float64 // as from [AveragePrecisionScore]
}

// PrecisionRecallCurve returns the curve of the greater of two labels, with a point for each distinct score.
func PrecisionRecallCurve(yTrue []int, score []float64, opts ...data.FitOption) (_ PrecisionRecall, err error) {
	defer name("PrecisionRecallCurve", &err)
	ranked, err := rankBinary(yTrue, score, opts)
	if err != nil {
		return PrecisionRecall{}, err
	}
	curve := PrecisionRecall{Precision: []float64{1}, Recall: []float64{0}}
	if curve.AveragePrecision, err = ranked.averagePrecision(); err != nil {
		return PrecisionRecall{}, err
	}
	var truePositives, falsePositives float64
	for _, t := range ranked.thresholds {
		truePositives, falsePositives = truePositives+t.positives, falsePositives+t.negatives
		curve.Precision = append(curve.Precision, truePositives/(truePositives+falsePositives))
		curve.Recall, curve.Thresholds = append(curve.Recall, truePositives/ranked.positives), append(curve.Thresholds, t.score)
	}
	slices.Reverse(curve.Precision)
	slices.Reverse(curve.Recall)
	slices.Reverse(curve.Thresholds)
	return curve, nil
}
