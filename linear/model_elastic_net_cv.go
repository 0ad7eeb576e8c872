package linear

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// ElasticNetCVModel is the result of [ElasticNetCV.Fit]. It never changes, holds no device memory, and is safe for
// concurrent use. Its methods return copies.
type ElasticNetCVModel struct {
	model model[ElasticNetCV]
}

func (m *ElasticNetCVModel) shared() *model[ElasticNetCV] { return &query.OrZero(m).model }

// Settings returns the settings of the fit, with their defaults filled in.
func (m *ElasticNetCVModel) Settings() ElasticNetCV { return m.shared().settingsCopy() }

// Coef returns the coefficients, as one row. They are float64 whatever the input was.
func (m *ElasticNetCVModel) Coef() *mat.Dense { return m.shared().coef() }

// Intercept returns the intercept, as the only element.
func (m *ElasticNetCVModel) Intercept() []float64 { return m.shared().intercept() }

// Alpha returns the strength that was chosen.
func (m *ElasticNetCVModel) Alpha() float64 { return m.shared().alpha }

// L1Ratio returns the L1 penalty's share that was chosen.
func (m *ElasticNetCVModel) L1Ratio() float64 { return m.shared().l1Ratio }

// Alphas returns the strengths that were tried, for each L1 ratio in turn.
func (m *ElasticNetCVModel) Alphas() []float64 { return m.shared().alphas() }

// MSEPath returns the mean squared errors, with a row for each of Alphas and a column for each fold.
func (m *ElasticNetCVModel) MSEPath() *mat.Dense { return m.shared().msePath() }

// Converged reports whether every descent met its stopping rule, in cross-validation too, rather than ending at
// MaxIter.
func (m *ElasticNetCVModel) Converged() bool { return m.shared().converged }

// NIter returns the sweeps and Newton steps of the descent on all the rows, or 0 if none was needed.
func (m *ElasticNetCVModel) NIter() int { return m.shared().iterations }

// DualGap bounds how far the objective is above its least value.
func (m *ElasticNetCVModel) DualGap() float64 { return m.shared().gap }

// NFeaturesIn returns the number of columns that the model takes.
func (m *ElasticNetCVModel) NFeaturesIn() int { return len(m.shared().Origin) }

// Placement returns where the model was fitted, and why.
func (m *ElasticNetCVModel) Placement() accel.Placement { return m.shared().placement }

// Predict returns the prediction for each row of x.
func (m *ElasticNetCVModel) Predict(ctx context.Context, x mat.Matrix) ([]float64, error) {
	return m.shared().predict(ctx, x)
}

// PredictRow is Predict for one row, to the bit, on the calling goroutine, with no log and no allocation.
func (m *ElasticNetCVModel) PredictRow(x []float64) (float64, error) {
	return predictOne(m.shared(), "PredictRow", x)
}

// PredictRow32 is PredictRow for float32.
func (m *ElasticNetCVModel) PredictRow32(x []float32) (float64, error) {
	return predictOne(m.shared(), "PredictRow32", x)
}

// Score returns the R² of Predict against y. It takes [data.WithWeights].
func (m *ElasticNetCVModel) Score(ctx context.Context, x mat.Matrix, y []float64, opts ...data.FitOption) (float64, error) {
	return m.shared().scoreOne(ctx, x, y, opts)
}

// MarshalBinary returns the model in the format of docs/files.md. Any build on any machine can load it, and
// predicts the same.
func (m *ElasticNetCVModel) MarshalBinary() ([]byte, error) { return m.shared().marshal() }

// UnmarshalBinary loads what MarshalBinary returned into a new, zero model. It refuses a fitted one, which others
// may be using. After an error the model is as it was.
func (m *ElasticNetCVModel) UnmarshalBinary(encoded []byte) error {
	return m.shared().unmarshal(m != nil, encoded)
}
