package estimators

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/calibrate"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
)

// calibratedMember is one classifier of an ensemble, with its curves. Its slices have a place for each class of the ensemble.
//
// The arithmetic is on logarithms, so that rows keep their order where their probabilities round to 0 or 1.
type calibratedMember struct {
	model    Predictor[[]int]
	decision bool        // its scores are decision values, rather than probabilities
	curves   [][]float64 // empty for a class that has none
	columns  []int       // among the classifier's own classes, or -1
	outputs  int         // how many scores it gives for a row
}

func (m *CalibratedClassifierCVModel) newMember(model Predictor[[]int], decision bool) calibratedMember {
	own := scorers.ClassesOf(model)
	member := calibratedMember{model, decision, make([][]float64, len(m.classes)), scorers.Columns(m.classes, own), len(own)}
	if decision && len(own) == 2 {
		member.outputs = 1
	}
	return member
}

// needsCurve is false for the first of two classes, which has whatever the second leaves.
func (m *CalibratedClassifierCVModel) needsCurve(member calibratedMember, class int) bool {
	return member.columns[class] >= 0 && (class > 0 || len(m.classes) > 2)
}

func (c calibratedMember) scores(ctx context.Context, x *Matrix) (*mat.Dense, error) {
	if !c.decision {
		return scorers.Probabilities(ctx, c.model, x)
	}
	scores, _, err := scorers.Confidence(ctx, c.model, x)
	return scores, err
}

// scoreOf shares a single decision value between its two classes, as a softmax's logits would.
func (c calibratedMember) scoreOf(scores []float64, class int) float64 {
	if c.outputs == 1 {
		return scores[0] * (float64(c.columns[class]) - 0.5)
	}
	return scores[c.columns[class]]
}

func (m *CalibratedClassifierCVModel) logsAt(member calibratedMember, scores []float64, class int) (logP, logNotP float64) {
	switch curve := member.curves[class]; {
	case len(curve) == 0:
		return math.Inf(-1), 0
	case m.settings.Method == IsotonicCalibration:
		return calibrate.Isotonic(curve).Logs(member.scoreOf(scores, class))
	default:
		return calibrate.Sigmoid(curve).Logs(member.scoreOf(scores, class))
	}
}

// accumulate adds a member's probabilities for one row to those whose logarithms are in sums. logs is scratch space.
func (m *CalibratedClassifierCVModel) accumulate(sums, logs []float64, member calibratedMember, scores []float64) {
	if len(logs) == 2 {
		logs[1], logs[0] = m.logsAt(member, scores, 1)
	} else {
		for class := range logs {
			logs[class], _ = m.logsAt(member, scores, class)
		}
		normalizeLogs(logs)
	}
	for class, term := range logs {
		sums[class] = floats.LogSumExp([]float64{sums[class], term})
	}
}

// normalizeLogs makes the logarithms of some weights into those of probabilities, which are equal if all the weights are zero.
func normalizeLogs(logs []float64) {
	if math.IsInf(floats.Max(logs), -1) {
		clear(logs)
	}
	floats.AddConst(-floats.Max(logs), logs)
	floats.AddConst(-floats.LogSumExp(logs), logs)
}
