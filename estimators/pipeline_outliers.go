package estimators

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// The methods that an outlier detector may have.
type (
	sampleScorer interface {
		ScoreSamples(context.Context, mat.Matrix) ([]float64, error)
	}
	decider interface {
		DecisionFunction(context.Context, mat.Matrix) ([]float64, error)
	}
	rowScorer interface {
		ScoreSamplesRow(x []float64) (float64, error)
	}
	rowScorer32 interface {
		ScoreSamplesRow32(x []float32) (float64, error)
	}
	rowDecider interface {
		DecisionFunctionRow(x []float64) (float64, error)
	}
	rowDecider32 interface {
		DecisionFunctionRow32(x []float32) (float64, error)
	}
)

// ScoreSamples returns the last step's score of each row: an outlier detector's, or a log density. Lower is more unusual.
func (m *PipelineModel[T, M]) ScoreSamples(ctx context.Context, x mat.Matrix) ([]float64, error) {
	return callLast(ctx, m.shared(), "ScoreSamples", x, func(last sampleScorer, x *Matrix) ([]float64, error) { return last.ScoreSamples(ctx, x) })
}

// DecisionFunction returns ScoreSamples less the last step's offset, which is negative for outliers.
func (m *PipelineModel[T, M]) DecisionFunction(ctx context.Context, x mat.Matrix) ([]float64, error) {
	return callLast(ctx, m.shared(), "DecisionFunction", x, func(last decider, x *Matrix) ([]float64, error) { return last.DecisionFunction(ctx, x) })
}

// numberOfRow is callRow for a method that returns one number.
func numberOfRow[Method any, E matrix.Float](j *joint, name string, x []E, call func(Method, []E) (float64, error)) (result float64, err error) {
	err = callRow(j, name, x, func(last Method, x []E) (err error) {
		result, err = call(last, x)
		return err
	})
	return result, err
}

// ScoreSamplesRow is ScoreSamples for one row, and is otherwise as PredictRow.
func (m *PipelineModel[T, M]) ScoreSamplesRow(x []float64) (float64, error) {
	return numberOfRow(m.stepsJoint(), "ScoreSamplesRow", x, rowScorer.ScoreSamplesRow)
}

// ScoreSamplesRow32 is ScoreSamplesRow for float32.
func (m *PipelineModel[T, M]) ScoreSamplesRow32(x []float32) (float64, error) {
	return numberOfRow(m.stepsJoint(), "ScoreSamplesRow32", x, rowScorer32.ScoreSamplesRow32)
}

// DecisionFunctionRow is DecisionFunction for one row, and is otherwise as PredictRow.
func (m *PipelineModel[T, M]) DecisionFunctionRow(x []float64) (float64, error) {
	return numberOfRow(m.stepsJoint(), "DecisionFunctionRow", x, rowDecider.DecisionFunctionRow)
}

// DecisionFunctionRow32 is DecisionFunctionRow for float32.
func (m *PipelineModel[T, M]) DecisionFunctionRow32(x []float32) (float64, error) {
	return numberOfRow(m.stepsJoint(), "DecisionFunctionRow32", x, rowDecider32.DecisionFunctionRow32)
}
