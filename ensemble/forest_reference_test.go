package ensemble_test

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func countOrFraction(v float64) (int, float64) {
	if v < 1 {
		return 0, v
	}
	return int(v), 0
}

// testdata/generate/forest.py describes the cases.
func TestOneTreeEqualsScikitLearns(t *testing.T) {
	reference.Run(t, "forest.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		if strings.HasSuffix(t.Name(), "/gpu") && !gputest.Thorough(t) && c.Name != "classes_missing" {
			t.Skip("set GPUACCEL_TEST_LONG")
		}
		var p struct {
			Missing     bool
			Criterion   ensemble.Criterion
			Depth       int             `json:"max_depth"`
			Leaves      int             `json:"max_leaf_nodes"`
			Split       float64         `json:"min_samples_split"`
			Leaf        float64         `json:"min_samples_leaf"`
			Weight      float64         `json:"min_weight_fraction_leaf"`
			Decrease    float64         `json:"min_impurity_decrease"`
			Alpha       float64         `json:"ccp_alpha"`
			ClassWeight json.RawMessage `json:"class_weight"`
		}
		c.Decode(t, &p)
		rows, cols := c.Matrix(t, "X").Dims()
		x, weights := mat.NewDense(rows, cols, c.Floats(t, "X")), data.WithWeights(c.SampleWeight)
		for i := 0; p.Missing && i < rows*cols; i += 7 {
			x.Set(i/cols, i%cols, math.NaN())
		}
		test := mat.NewDense((rows+4)/5, cols, nil)
		test.Apply(func(row, col int, _ float64) float64 { return x.At(5*row, col) }, test)
		split, splitFraction := countOrFraction(p.Split)
		leaf, leafFraction := countOrFraction(p.Leaf)

		if c.Estimator == "RandomForestRegressor" {
			model, err := forestRegressor{
				NEstimators: 1, NoBootstrap: true, MaxDepth: p.Depth, MaxLeafNodes: p.Leaves, MinSamplesSplit: split, MinSplitFraction: splitFraction,
				MinSamplesLeaf: leaf, MinLeafFraction: leafFraction, MinWeightFractionLeaf: p.Weight, MinImpurityDecrease: p.Decrease, CCPAlpha: p.Alpha,
			}.Fit(ctx, x, c.Floats(t, "y"), weights)
			require.NoError(t, err)
			predicted, err := model.Predict(ctx, test)
			return reference.Results{"answers": predicted, "feature_importances": model.FeatureImportances()}, err
		}
		settings := forestClassifier{
			NEstimators: 1, NoBootstrap: true, FeatureFraction: 1, Criterion: p.Criterion, MaxLeafNodes: p.Leaves, MinSamplesLeaf: leaf,
			MinImpurityDecrease: p.Decrease, CCPAlpha: p.Alpha, Balanced: string(p.ClassWeight) == `"balanced"`,
		}
		if p.ClassWeight != nil && !settings.Balanced {
			require.NoError(t, json.Unmarshal(p.ClassWeight, &settings.ClassWeight))
		}
		model, err := settings.Fit(ctx, x, c.Labels(t, "y"), weights)
		require.NoError(t, err)
		probabilities, err := model.PredictProba(ctx, test)
		require.NoError(t, err)
		return reference.Results{"answers": reference.Elements(probabilities), "feature_importances": model.FeatureImportances()}, nil
	})
}
