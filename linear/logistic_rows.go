package linear

import (
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/linear/internal/logistic"
)

// labelOfRow is Predict for one row, on the calling goroutine, with no log and no allocation.
//
//gen:export PredictRow
func labelOfRow[T matrix.Float](m *LogisticRegressionModel, method string, x []T) (int, error) {
	if err := query.Row(method, m.NFeaturesIn(), x); err != nil {
		return 0, err
	}
	var buffer [32]float64
	scores, class, best := buffer[:min(len(buffer), m.outputs())], 0, math.Inf(-1)
	for first := 0; first < m.outputs(); first += len(scores) {
		// The last block of outputs overlaps the one before, since a shorter one would be summed in another order,
		// and could differ from Predict in the last bit.
		first = min(first, m.outputs()-len(scores))
		if err := scoreOutputs(m, method, scores, first, x); err != nil {
			return 0, err
		}
		if k := likeliestClass(scores); len(scores) == 1 {
			class = k
		} else if scores[k] > best {
			class, best = first+k, scores[k]
		}
	}
	return m.classes[class], nil
}

// probaOfRow is PredictProba as PredictRow is Predict. It fills dst, which has a place for each class.
//
//gen:export PredictProbaRow
func probaOfRow[T matrix.Float](m *LogisticRegressionModel, method string, dst []float64, x []T) error {
	err := query.Row(method, m.NFeaturesIn(), x)
	if err == nil {
		err = checkDestination(method, dst, len(m.classes))
	}
	if err == nil {
		err = scoreOutputs(m, method, dst[:m.outputs()], 0, x)
	}
	if err == nil {
		logistic.Softmax(dst)
	}
	return err
}

// decisionOfRow is DecisionFunction as PredictRow is Predict. It fills dst, which has a place for each output.
//
//gen:export DecisionFunctionRow
func decisionOfRow[T matrix.Float](m *LogisticRegressionModel, method string, dst []float64, x []T) error {
	err := query.Row(method, m.NFeaturesIn(), x)
	if err == nil {
		err = checkDestination(method, dst, m.outputs())
	}
	if err == nil {
		err = scoreOutputs(m, method, dst, 0, x)
	}
	return err
}

func checkDestination(method string, dst []float64, want int) error {
	if len(dst) != want {
		return fmt.Errorf("%s: %w", method, &data.ShapeError{What: "length of dst", Got: len(dst), Want: want})
	}
	return nil
}

// scoreOutputs fills scores, from the output numbered first.
func scoreOutputs[T matrix.Float](m *LogisticRegressionModel, method string, scores []float64, first int, x []T) error {
	a, end := &m.solution.Affine, first+len(scores)
	simd.Affine(scores, x, a.Origin, a.Coef[first*m.cols:end*m.cols], a.Bias[first:end])
	if !valid.Finite(scores...) {
		return fmt.Errorf("%s: %w", method, valid.ErrOverflow)
	}
	return nil
}
