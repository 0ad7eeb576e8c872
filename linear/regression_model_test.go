package linear_test

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/linear"
)

type anyRegressor interface {
	Coef() *mat.Dense
	Intercept() []float64
	Predict(context.Context, mat.Matrix) ([]float64, error)
}

// regressionModel lets one test ask the same of every regressor.
type regressionModel struct {
	anyRegressor
	alpha, l1Ratio float64
	alphas         []float64
	msePath        *mat.Dense
	converged      bool
	iterations     int
}

func asRegressionModel(model anyRegressor, err error) (*regressionModel, error) {
	if err != nil {
		return nil, err
	}
	w := &regressionModel{anyRegressor: model, msePath: new(mat.Dense), converged: true}
	if m, ok := model.(interface {
		Converged() bool
		NIter() int
	}); ok {
		w.converged, w.iterations = m.Converged(), m.NIter()
	}
	switch m := model.(type) {
	case *linear.RidgeModel:
		w.alpha = *m.Settings().Alpha
	case *linear.LassoModel:
		w.alpha, w.l1Ratio = *m.Settings().Alpha, 1
	case *linear.ElasticNetModel:
		w.alpha, w.l1Ratio = *m.Settings().Alpha, *m.Settings().L1Ratio
	case *linear.RidgeCVModel:
		w.alpha, w.alphas, w.msePath = m.Alpha(), m.Alphas(), m.MSEPath()
	case *linear.LassoCVModel:
		w.alpha, w.l1Ratio, w.alphas, w.msePath = m.Alpha(), 1, m.Alphas(), m.MSEPath()
	case *linear.ElasticNetCVModel:
		w.alpha, w.l1Ratio, w.alphas, w.msePath = m.Alpha(), m.L1Ratio(), m.Alphas(), m.MSEPath()
	}
	return w, nil
}

func (w *regressionModel) Alpha() float64      { return w.alpha }
func (w *regressionModel) L1Ratio() float64    { return w.l1Ratio }
func (w *regressionModel) Alphas() []float64   { return w.alphas }
func (w *regressionModel) MSEPath() *mat.Dense { return w.msePath }
func (w *regressionModel) Converged() bool     { return w.converged }
func (w *regressionModel) NIter() int          { return w.iterations }

func (w *regressionModel) PredictMulti(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if m, ok := w.anyRegressor.(interface {
		PredictMulti(context.Context, mat.Matrix) (*mat.Dense, error)
	}); ok {
		return m.PredictMulti(ctx, x)
	}
	predicted, err := w.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(len(predicted), 1, predicted), nil
}
