package linear_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
)

// regressionParams is the settings of any regressor, under scikit-learn's names.
type regressionParams struct {
	Alpha        *float64
	L1Ratio      *float64  `json:"l1_ratio"`
	L1Ratios     []float64 `json:"l1_ratios"`
	Alphas       []float64
	NAlphas      int `json:"n_alphas"`
	Eps          float64
	CV           int
	LeaveOneOut  bool  `json:"leave_one_out"`
	FitIntercept *bool `json:"fit_intercept"`
	Positive     bool
}

func (p regressionParams) fit(ctx context.Context, estimator string, x, y mat.Matrix, opts ...data.FitOption) (*regressionModel, error) {
	noIntercept := p.FitIntercept != nil && !*p.FitIntercept
	switch estimator {
	case "LinearRegression":
		return asRegressionModel(linear.LinearRegression{NoIntercept: noIntercept, Positive: p.Positive}.FitMulti(ctx, x, y, opts...))
	case "Ridge":
		return asRegressionModel(linear.Ridge{Alpha: p.Alpha, NoIntercept: noIntercept, Positive: p.Positive}.FitMulti(ctx, x, y, opts...))
	case "Lasso":
		return asRegressionModel(linear.Lasso{Alpha: p.Alpha, NoIntercept: noIntercept, Positive: p.Positive}.FitMulti(ctx, x, y, opts...))
	case "ElasticNet":
		return asRegressionModel(linear.ElasticNet{Alpha: p.Alpha, L1Ratio: p.L1Ratio, NoIntercept: noIntercept, Positive: p.Positive}.FitMulti(ctx, x, y, opts...))
	case "RidgeCV":
		return asRegressionModel(linear.RidgeCV{Alphas: p.Alphas, CV: p.CV, LeaveOneOut: p.LeaveOneOut, NoIntercept: noIntercept}.FitMulti(ctx, x, y, opts...))
	case "LassoCV":
		s := linear.LassoCV{Alphas: p.Alphas, NAlphas: p.NAlphas, Eps: p.Eps, CV: p.CV, NoIntercept: noIntercept, Positive: p.Positive}
		return asRegressionModel(s.Fit(ctx, x, mat.Col(nil, 0, y), opts...))
	default:
		s := linear.ElasticNetCV{L1Ratios: p.L1Ratios, Alphas: p.Alphas, NAlphas: p.NAlphas, Eps: p.Eps, CV: p.CV, NoIntercept: noIntercept, Positive: p.Positive}
		return asRegressionModel(s.Fit(ctx, x, mat.Col(nil, 0, y), opts...))
	}
}

func elasticNetObjective(model *regressionModel, predicted, y mat.Matrix, weights []float64) (objective float64) {
	var total float64
	for row, want := range mat.Col(nil, 0, y) {
		w, r := 1.0, want-predicted.At(row, 0)
		if weights != nil {
			w = weights[row]
		}
		objective, total = objective+w*r*r/2, total+w
	}
	objective /= total
	for _, b := range model.Coef().RawRowView(0) {
		objective += model.Alpha() * (model.L1Ratio()*math.Abs(b) + (1-model.L1Ratio())*b*b/2)
	}
	return objective
}

func runRegressionCase(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
	var p regressionParams
	c.Decode(t, &p)
	x, y := c.Matrix(t, "X"), c.Matrix(t, "y")
	if rows, cols := x.Dims(); onStandIn(t) && (rows*cols > 4000 || strings.Contains(t.Name(), "float32")) {
		t.Skip("too slow on the stand-in; set GPUACCEL_TEST_LONG")
	}
	model, err := p.fit(ctx, c.Estimator, x, y, data.WithWeights(c.SampleWeight))
	if err != nil {
		return nil, err
	}
	assert.True(t, model.Converged(), "not converged after %d iterations", model.NIter())
	fitted, err := model.PredictMulti(gputest.CPU(t), x)
	if err != nil {
		return nil, err
	}
	got := reference.Results{
		"coef": reference.Elements(model.Coef()), "intercept": model.Intercept(), "objective": {elasticNetObjective(model, fitted, y, c.SampleWeight)},
		"alpha": {model.Alpha()}, "l1_ratio": {model.L1Ratio()}, "alphas": model.Alphas(), "mse_path": model.MSEPath().RawMatrix().Data,
	}
	if test := c.Matrix(t, "X_test"); test != nil {
		predicted, err := model.PredictMulti(ctx, test)
		if err != nil {
			return nil, err
		}
		got["predict"] = reference.Elements(predicted)
	}
	return got, nil
}

func onStandIn(t *testing.T) bool { return strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) }

func TestRegressionReference(t *testing.T) {
	for _, file := range []string{"linear_regression", "ridge", "lasso", "elastic_net", "linear_cv"} {
		t.Run(file, func(t *testing.T) { reference.Run(t, file+".json", runRegressionCase) })
	}
}
