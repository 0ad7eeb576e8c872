package linear_test

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/linear"
)

func TestLogisticReference(t *testing.T) {
	reference.Run(t, "logistic_regression.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		settings, x, y := logisticSettings(t, c), c.Matrix(t, "X"), c.Labels(t, "y")
		settings.Tol = new(1e-8)
		// The stand-in is slow, so it gets one case of each kind.
		sampled := []string{"logreg_binary_labels", "logreg_multinomial_elastic_net", "hard_offset_1e6_LogisticRegression", "hard_zero_weights_LogisticRegression"}
		if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) && !slices.Contains(sampled, c.Name) {
			t.Skip("set GPUACCEL_TEST_LONG")
		}
		model, err := settings.Fit(ctx, x, y, data.WithWeights(c.SampleWeight))
		if err != nil {
			return nil, err
		}
		assert.True(t, model.Converged(), "not converged after %d steps", model.NIter())
		labels, err := model.Predict(ctx, c.Matrix(t, "X_test"))
		if err != nil {
			return nil, err
		}
		proba, err := model.PredictProba(ctx, c.Matrix(t, "X_test"))
		if err != nil {
			return nil, err
		}
		return reference.Results{
			"classes": reference.Numbers(model.Classes()), "coef": reference.Elements(model.Coef()), "intercept": model.Intercept(),
			"predict": reference.Numbers(labels), "predict_proba": reference.Elements(proba),
			"objective": {logisticObjective(t, model, x, y, c.SampleWeight)},
		}, nil
	})
}

func logisticSettings(t *testing.T, c reference.Case) linear.LogisticRegression {
	var params struct {
		C            any
		L1Ratio      float64         `json:"l1_ratio"`
		FitIntercept *bool           `json:"fit_intercept"`
		ClassWeight  json.RawMessage `json:"class_weight"`
	}
	c.Decode(t, &params)
	settings := linear.LogisticRegression{
		C: math.Inf(1), L1Ratio: params.L1Ratio, NoIntercept: params.FitIntercept != nil && !*params.FitIntercept,
		Balanced: string(params.ClassWeight) == `"balanced"`,
	}
	if params.C != "inf" {
		settings.C = params.C.(float64)
	}
	if params.ClassWeight != nil && !settings.Balanced {
		require.NoError(t, json.Unmarshal(params.ClassWeight, &settings.ClassWeight))
	}
	return settings
}

// logisticRowWeights is the sample weights times the class weights.
func logisticRowWeights(settings linear.LogisticRegression, y []int, sampleWeights []float64) []float64 {
	weights, totals := slices.Repeat([]float64{1}, len(y)), map[int]float64{}
	copy(weights, sampleWeights)
	for row, label := range y {
		totals[label] += weights[row]
	}
	each := floats.Sum(weights) / float64(len(totals))
	for row, label := range y {
		if factor, listed := settings.ClassWeight[label]; listed {
			weights[row] *= factor
		} else if settings.Balanced {
			weights[row] *= each / totals[label]
		}
	}
	return weights
}

func logisticObjective(t *testing.T, model *linear.LogisticRegressionModel, x mat.Matrix, y []int, sampleWeights []float64) float64 {
	settings, coef := model.Settings(), reference.Elements(model.Coef())
	weights := logisticRowWeights(settings, y, sampleWeights)
	sum := (settings.L1Ratio*floats.Norm(coef, 1) + (1-settings.L1Ratio)*floats.Dot(coef, coef)/2) / settings.C
	proba, err := model.PredictProba(gputest.CPU(t), x)
	require.NoError(t, err)
	for row, label := range y {
		if weights[row] > 0 {
			sum -= weights[row] * math.Log(proba.At(row, slices.Index(model.Classes(), label)))
		}
	}
	return sum / floats.Sum(weights)
}
