package ensemble_test

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

type boostingParams struct {
	Loss                ensemble.Loss
	Quantile            float64
	Tol                 *float64
	Missing             bool            // blanks every seventh cell
	LearningRate        float64         `json:"learning_rate"`
	MaxIter             int             `json:"max_iter"`
	MaxLeafNodes        json.RawMessage `json:"max_leaf_nodes"`
	MaxDepth            int             `json:"max_depth"`
	MinSamplesLeaf      int             `json:"min_samples_leaf"`
	L2                  float64         `json:"l2_regularization"`
	MaxBins             int             `json:"max_bins"`
	CategoricalFeatures []int           `json:"categorical_features"`
	MonotonicCst        []int           `json:"monotonic_cst"`
	InteractionCst      json.RawMessage `json:"interaction_cst"`
	EarlyStopping       bool            `json:"early_stopping"`
	ValidationFraction  float64         `json:"validation_fraction"`
	NIterNoChange       int             `json:"n_iter_no_change"`
	ClassWeight         json.RawMessage `json:"class_weight"`
}

func (p boostingParams) regressor(t *testing.T) ensemble.HistGradientBoostingRegressor {
	s := ensemble.HistGradientBoostingRegressor{
		Loss: p.Loss, Quantile: p.Quantile, LearningRate: p.LearningRate, MaxIter: p.MaxIter, MaxDepth: p.MaxDepth, MinSamplesLeaf: p.MinSamplesLeaf,
		L2Regularization: p.L2, MaxBins: p.MaxBins, CategoricalFeatures: p.CategoricalFeatures, MonotonicCst: p.MonotonicCst,
		EarlyStopping: &p.EarlyStopping, ValidationFraction: &p.ValidationFraction, NIterNoChange: p.NIterNoChange, Tol: p.Tol,
	}
	if p.MaxLeafNodes != nil {
		s.MaxLeafNodes = -1 // which null leaves in place
		require.NoError(t, json.Unmarshal(p.MaxLeafNodes, &s.MaxLeafNodes))
	}
	if string(p.InteractionCst) == `"pairwise"` {
		s.MaxInteractions = 2
	} else if p.InteractionCst != nil {
		require.NoError(t, json.Unmarshal(p.InteractionCst, &s.InteractionCst))
	}
	return s
}

func (p boostingParams) classifier(t *testing.T) ensemble.HistGradientBoostingClassifier {
	r := p.regressor(t)
	s := ensemble.HistGradientBoostingClassifier{
		MaxIter: r.MaxIter, MaxLeafNodes: r.MaxLeafNodes, MinSamplesLeaf: r.MinSamplesLeaf, L2Regularization: r.L2Regularization,
		EarlyStopping: r.EarlyStopping, ValidationFraction: r.ValidationFraction, Balanced: string(p.ClassWeight) == `"balanced"`,
	}
	if p.ClassWeight != nil && !s.Balanced {
		require.NoError(t, json.Unmarshal(p.ClassWeight, &s.ClassWeight))
	}
	return s
}

func TestBoostingReference(t *testing.T) {
	reference.Run(t, "boosting.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		// The stand-in is slow, so it gets a few.
		if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) && !slices.Contains([]string{"depth_and_penalty", "quantile_weights"}, c.Name) {
			t.Skip("set GPUACCEL_TEST_LONG")
		}
		var params boostingParams
		c.Decode(t, &params)
		rows, cols := c.Matrix(t, "X").Dims()
		values := c.Floats(t, "X")
		for i := 0; params.Missing && i < len(values); i += 7 {
			values[i] = math.NaN()
		}
		x, tested := mat.NewDense(rows, cols, values), []float64(nil)
		for row := 0; row < rows; row += 23 {
			tested = append(tested, x.RawRowView(row)...)
		}
		test, weights := mat.NewDense(len(tested)/cols, cols, tested), data.WithWeights(c.SampleWeight)
		if c.Estimator == "HistGradientBoostingRegressor" {
			model, err := params.regressor(t).Fit(ctx, x, c.Floats(t, "y"), weights)
			require.NoError(t, err)
			predicted, err := model.Predict(ctx, test)
			return reference.Results{"predict": predicted, "n_iter": {float64(model.NIter())}, "train_score": model.TrainScore()}, err
		}
		model, err := params.classifier(t).Fit(ctx, x, c.Labels(t, "y"), weights)
		require.NoError(t, err)
		scores, err := model.DecisionFunction(ctx, test)
		require.NoError(t, err)
		return reference.Results{"decision_function": reference.Elements(scores), "n_iter": {float64(model.NIter())}, "train_score": model.TrainScore()}, nil
	})
}
