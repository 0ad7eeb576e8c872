package estimators_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// The cases come from testdata/generate/selection.py.

var referenceClassifiers = map[string]estimators.Candidate[[]int]{
	"logistic":  estimators.Any(estimators.LogisticRegression{Tol: new(1e-7)}),
	"neighbors": estimators.Any(estimators.KNeighborsClassifier{}),
}

func TestCrossValidationReference(t *testing.T) {
	reference.Run(t, "cross_validate.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var params struct {
			Model   string
			Scoring []string
		}
		c.Decode(t, &params)
		x, weights := c.Matrix(t, "X"), estimators.WithWeights(c.SampleWeight)
		if params.Model == "ridge" {
			y := c.Floats(t, "y")
			splits := split(t, estimators.KFold{NSplits: 3}, len(y))
			scores, err := estimators.CrossValidate(ctx, estimators.Ridge{}, x, y, splits, params.Scoring, weights)
			require.NoError(t, err)
			scores["predict"], err = estimators.CrossValPredict(ctx, estimators.Ridge{}, x, y, splits, weights)
			return reference.Results(scores), err
		}
		y, settings := c.Labels(t, "y"), referenceClassifiers[params.Model]
		splits, err := estimators.KFold{NSplits: 3}.Stratified(y)
		require.NoError(t, err)
		scores, err := estimators.CrossValidate(ctx, settings, x, y, splits, params.Scoring, weights)
		require.NoError(t, err)
		if c.Expected["predict_proba"] != nil {
			proba, err := estimators.CrossValPredictProba(ctx, settings, x, y, splits, weights)
			require.NoError(t, err)
			scores["predict_proba"] = reference.Elements(proba)
		}
		predicted, err := estimators.CrossValPredict(ctx, settings, x, y, splits, weights)
		scores["predict"] = reference.Numbers(predicted)
		return reference.Results(scores), err
	})
}

func TestCalibrationReference(t *testing.T) {
	reference.Run(t, "calibration.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var params struct {
			Model    string
			Method   estimators.CalibrationMethod
			Ensemble bool
		}
		c.Decode(t, &params)
		settings := estimators.CalibratedClassifierCV{
			Estimator: referenceClassifiers[params.Model], Method: params.Method, NoEnsemble: !params.Ensemble, CV: estimators.KFold{NSplits: 3},
		}
		model := fitSupervised(ctx, t, settings, c.Matrix(t, "X"), c.Labels(t, "y"), estimators.WithWeights(c.SampleWeight))
		proba, probaErr := model.PredictProba(ctx, c.Matrix(t, "X_test"))
		predicted, err := model.Predict(ctx, c.Matrix(t, "X_test"))
		require.NoError(t, errors.Join(probaErr, err))
		return reference.Results{"predict_proba": reference.Elements(proba), "predict": reference.Numbers(predicted)}, nil
	})
}

func TestPermutationImportanceReference(t *testing.T) {
	reference.Run(t, "permutation_importance.json", func(_ context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var params struct {
			Model    string
			NRepeats int `json:"n_repeats"`
		}
		c.Decode(t, &params)
		// Thousands of repeats are too slow for the stand-in. Another test holds the GPU to the CPU's answers.
		ctx, x, y, got := gputest.CPU(t), c.Matrix(t, "X"), c.Floats(t, "y"), reference.Results{}
		model := fitSupervised(ctx, t, estimators.Ridge{}, x, y)
		all, err := estimators.PermutationImportance(ctx, model, x, y, nil, estimators.Permutations{NRepeats: params.NRepeats})
		for _, field := range all {
			got["mean"], got["std"] = append(got["mean"], field.Mean), append(got["std"], field.Std)
		}
		return got, err
	})
}

func TestSplitsReference(t *testing.T) {
	reference.Run(t, "splits.json", func(_ context.Context, t *testing.T, c reference.Case) (_ reference.Results, err error) {
		var params struct {
			NSplits      int `json:"n_splits"`
			TestSize     int `json:"test_size"`
			Gap          int
			MaxTrainSize int `json:"max_train_size"`
		}
		c.Decode(t, &params)
		var splits []estimators.Split
		y, groups := c.Labels(t, "y"), c.Labels(t, "groups")
		switch c.Estimator {
		case "GroupKFold":
			splits, err = estimators.GroupKFold{NSplits: params.NSplits}.Split(groups)
		case "StratifiedGroupKFold":
			splits, err = estimators.GroupKFold{NSplits: params.NSplits}.Stratified(y, groups)
		default:
			splits, err = estimators.TimeSeriesSplit{NSplits: params.NSplits, TestSize: params.TestSize, Gap: params.Gap, MaxTrainSize: params.MaxTrainSize}.Split(len(y))
		}
		sides := make([]float64, len(splits)*len(y))
		for i, split := range splits {
			for side, rows := range [][]int{split.Train, split.Test} {
				for _, row := range rows {
					sides[i*len(y)+row] += float64(1 + side)
				}
			}
		}
		return reference.Results{"sides": sides}, err
	})
}
