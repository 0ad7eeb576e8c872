package metrics_test

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func TestCurvesReference(t *testing.T) {
	reference.Run(t, "curves.json", func(_ context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		y, score, weights := c.Labels(t, "y_true"), c.Floats(t, "y_score"), data.WithWeights(c.SampleWeight)
		roc, rocErr := metrics.ROCCurve(y, score, weights)
		pr, prErr := metrics.PrecisionRecallCurve(y, score, weights)
		average, err := metrics.AveragePrecisionScore(y, score, weights)
		require.NoError(t, errors.Join(rocErr, prErr, err))
		assert.Equal(t, average, pr.AveragePrecision)
		assert.Equal(t, math.Inf(1), roc.Thresholds[0])
		return reference.Results{
			"fpr": roc.FPR, "tpr": roc.TPR, "roc_thresholds": roc.Thresholds[1:], "auc": {roc.AUC},
			"precision": pr.Precision, "recall": pr.Recall, "thresholds": pr.Thresholds, "average_precision": {average},
		}, nil
	})
}

func TestAnUndefinedScoreIsToldFromBadInput(t *testing.T) {
	two := []float64{1, 2}
	errOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"one class":          errOf(metrics.ROCCurve([]int{1, 1}, two)),
		"weightless class":   errOf(metrics.ROCCurve([]int{0, 1}, two, data.WithWeights([]float64{0, 1}))),
		"no positive weight": errOf(metrics.PrecisionRecallCurve([]int{0, 1}, two, data.WithWeights([]float64{1, 0}))),
		"one row":            errOf(metrics.R2Score(two[:1], two[:1])),
		"an unlisted label":  errOf(metrics.LogLoss(predicted, proba, []int{-2, 1, 7})),
	} {
		assert.ErrorIs(t, err, metrics.ErrUndefined, name)
		assert.ErrorIs(t, err, data.ErrInvalidInput, name)
	}
	for name, err := range map[string]error{
		"three classes": errOf(metrics.AveragePrecisionScore([]int{0, 1, 2}, []float64{1, 2, 3})),
		"NaN":           errOf(metrics.PrecisionRecallCurve([]int{0, 1}, []float64{1, math.NaN()})),
		"short scores":  errOf(metrics.ROCCurve([]int{0, 1, 1}, two)),
	} {
		assert.NotErrorIs(t, err, metrics.ErrUndefined, name)
		assert.ErrorIs(t, err, data.ErrInvalidInput, name)
	}
}
