package linear

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// LassoModel is the result of [Lasso.Fit] or FitMulti. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type LassoModel struct {
	model model[Lasso]
}

func (m *LassoModel) shared() *model[Lasso] { return &query.OrZero(m).model }

// Settings returns the settings of the fit, with their defaults filled in.
func (m *LassoModel) Settings() Lasso { return m.shared().settingsCopy() }

// Coef returns the coefficients, with a row for each target. They are float64 whatever the input was.
func (m *LassoModel) Coef() *mat.Dense { return m.shared().coef() }

// Intercept returns the intercept of each target.
func (m *LassoModel) Intercept() []float64 { return m.shared().intercept() }

// Converged reports whether every descent met its stopping rule, rather than ending at MaxIter.
func (m *LassoModel) Converged() bool { return m.shared().converged }

// NIter returns the sweeps and Newton steps of the longest descent, or 0 if none was needed.
func (m *LassoModel) NIter() int { return m.shared().iterations }

// DualGap bounds how far any target's objective is above its least value.
func (m *LassoModel) DualGap() float64 { return m.shared().gap }

// NFeaturesIn returns the number of columns that the model takes.
func (m *LassoModel) NFeaturesIn() int { return len(m.shared().Origin) }

// NTargets returns the number of values that the model predicts for a row.
func (m *LassoModel) NTargets() int { return len(m.shared().Bias) }

// Placement returns where the model was fitted, and why.
func (m *LassoModel) Placement() accel.Placement { return m.shared().placement }

// Predict returns the prediction for each row of x. The model must have one target.
func (m *LassoModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	return m.shared().predict(ctx, x)
}

// PredictRow is Predict for one row, to the bit, on the calling goroutine, with no log and no allocation.
func (m *LassoModel) PredictRow(x []float64) (float64, error) {
	return predictOne(m.shared(), "PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *LassoModel) PredictRow32(x []float32) (float64, error) {
	return predictOne(m.shared(), "PredictRow32", x)
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *LassoModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	return m.shared().scoreOne(ctx, x, y, opts)
}

// PredictMulti returns the predictions for each row of x, a column for each target.
func (m *LassoModel) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	return m.shared().predictMulti(ctx, x)
}

// PredictMultiRow is PredictRow for any number of targets. dst has a place for each, and does not overlap x.
func (m *LassoModel) PredictMultiRow(dst, x []float64) error {
	return predictInto(m.shared(), "PredictMultiRow", dst, x)
}

// PredictMultiRow32 is PredictMultiRow for float32.
func (m *LassoModel) PredictMultiRow32(dst []float64, x []float32) error {
	return predictInto(m.shared(), "PredictMultiRow32", dst, x)
}

// ScoreMulti is Score averaged over the targets, one a column of y.
func (m *LassoModel) ScoreMulti(ctx context.Context, x, y mat.Matrix, opts ...data.FitOption) (float64, error) {
	return m.shared().scoreMulti(ctx, x, y, opts)
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it, and
// predicts the same.
func (m *LassoModel) MarshalBinary() ([]byte, error) { return m.shared().marshal() }

// UnmarshalBinary loads what MarshalBinary returned into a new, zero model. It refuses a fitted one, which others
// may be using. After an error the model is as it was.
func (m *LassoModel) UnmarshalBinary(encoded []byte) error {
	return m.shared().unmarshal(m != nil, encoded)
}
