package estimators

import (
	"context"

	"gonum.org/v1/gonum/mat"
)

// The information criteria of a mixture.
type (
	bicScorer interface {
		BIC(context.Context, mat.Matrix, ...FitOption) (float64, error)
	}
	aicScorer interface {
		AIC(context.Context, mat.Matrix, ...FitOption) (float64, error)
	}
)

// PredictProba returns the probability of each component of the last step, a mixture, for each row.
func (m *PipelineModel[T, M]) PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	return callLast(ctx, m.shared(), "PredictProba", x, func(last probabilityPredictor, x *Matrix) (*mat.Dense, error) { return last.PredictProba(ctx, x) })
}

// PredictProbaRow is PredictProba for one row, and is otherwise as PredictRow. dst has a place for each component.
func (m *PipelineModel[T, M]) PredictProbaRow(dst, x []float64) error {
	return callRow(m.stepsJoint(), "PredictProbaRow", x, func(last rowProbabilities, x []float64) error { return last.PredictProbaRow(dst, x) })
}

// PredictProbaRow32 is PredictProbaRow for float32.
func (m *PipelineModel[T, M]) PredictProbaRow32(dst []float64, x []float32) error {
	return callRow(m.stepsJoint(), "PredictProbaRow32", x, func(last rowProbabilities32, x []float32) error { return last.PredictProbaRow32(dst, x) })
}

// BIC returns the Bayesian information criterion of the last step, a mixture. It counts no parameters of earlier steps.
func (m *PipelineModel[T, M]) BIC(ctx context.Context, x mat.Matrix, opts ...FitOption) (float64, error) {
	return callLast(ctx, m.shared(), "BIC", x, func(last bicScorer, x *Matrix) (float64, error) { return last.BIC(ctx, x, opts...) })
}

// AIC is BIC for Akaike's information criterion.
func (m *PipelineModel[T, M]) AIC(ctx context.Context, x mat.Matrix, opts ...FitOption) (float64, error) {
	return callLast(ctx, m.shared(), "AIC", x, func(last aicScorer, x *Matrix) (float64, error) { return last.AIC(ctx, x, opts...) })
}
