package estimators

import (
	"context"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
)

// Accuracy is the [Scorer] "accuracy": the fraction of rows whose class is predicted.
func Accuracy[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "accuracy", model, x, y, weights)
}

// BalancedAccuracy is the [Scorer] "balanced_accuracy": the mean recall of the classes.
func BalancedAccuracy[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "balanced_accuracy", model, x, y, weights)
}

// Precision is the [Scorer] "precision": the precision of label 1, of two classes.
func Precision[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "precision", model, x, y, weights)
}

// PrecisionMacro is the [Scorer] "precision_macro": the mean precision of the classes.
func PrecisionMacro[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "precision_macro", model, x, y, weights)
}

// PrecisionWeighted is the [Scorer] "precision_weighted": the mean precision of the classes, by their support.
func PrecisionWeighted[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "precision_weighted", model, x, y, weights)
}

// Recall is the [Scorer] "recall": the recall of label 1, of two classes.
func Recall[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "recall", model, x, y, weights)
}

// RecallMacro is the [Scorer] "recall_macro": the mean recall of the classes.
func RecallMacro[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "recall_macro", model, x, y, weights)
}

// RecallWeighted is the [Scorer] "recall_weighted": the mean recall of the classes, by their support.
func RecallWeighted[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "recall_weighted", model, x, y, weights)
}

// F1 is the [Scorer] "f1": the F1 score of label 1, of two classes.
func F1[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "f1", model, x, y, weights)
}

// F1Macro is the [Scorer] "f1_macro": the mean F1 score of the classes.
func F1Macro[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "f1_macro", model, x, y, weights)
}

// F1Weighted is the [Scorer] "f1_weighted": the mean F1 score of the classes, by their support.
func F1Weighted[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "f1_weighted", model, x, y, weights)
}

// NegLogLoss is the [Scorer] "neg_log_loss": minus the log loss.
func NegLogLoss[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "neg_log_loss", model, x, y, weights)
}

// NegBrierScore is the [Scorer] "neg_brier_score": minus the mean squared error of the probabilities.
func NegBrierScore[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "neg_brier_score", model, x, y, weights)
}

// ROCAUC is the [Scorer] "roc_auc": the area under the ROC curve, or its mean over more than two classes.
func ROCAUC[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "roc_auc", model, x, y, weights)
}

// ROCAUCWeighted is the [Scorer] "roc_auc_ovr_weighted": ROCAUC with the classes weighted by their support.
func ROCAUCWeighted[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "roc_auc_ovr_weighted", model, x, y, weights)
}

// AveragePrecision is the [Scorer] "average_precision": the area under the precision-recall curve, averaged as in ROCAUC.
func AveragePrecision[M any](ctx context.Context, model M, x *Matrix, y []int, weights []float64) (float64, error) {
	return scoreBy(ctx, "average_precision", model, x, y, weights)
}

// R2 is the [Scorer] "r2": the coefficient of determination.
func R2[M any](ctx context.Context, model M, x *Matrix, y []float64, weights []float64) (float64, error) {
	return scoreBy(ctx, "r2", model, x, y, weights)
}

// NegMeanSquaredError is the [Scorer] "neg_mean_squared_error": minus the mean squared error.
func NegMeanSquaredError[M any](ctx context.Context, model M, x *Matrix, y []float64, weights []float64) (float64, error) {
	return scoreBy(ctx, "neg_mean_squared_error", model, x, y, weights)
}

// NegRootMeanSquaredError is the [Scorer] "neg_root_mean_squared_error": minus the root mean squared error.
func NegRootMeanSquaredError[M any](ctx context.Context, model M, x *Matrix, y []float64, weights []float64) (float64, error) {
	return scoreBy(ctx, "neg_root_mean_squared_error", model, x, y, weights)
}

// NegMeanAbsoluteError is the [Scorer] "neg_mean_absolute_error": minus the mean absolute error.
func NegMeanAbsoluteError[M any](ctx context.Context, model M, x *Matrix, y []float64, weights []float64) (float64, error) {
	return scoreBy(ctx, "neg_mean_absolute_error", model, x, y, weights)
}

// NegBIC is a [Scorer] for [GridSearchUnsupervised]: minus a mixture's Bayesian information criterion.
func NegBIC[M any](ctx context.Context, model M, x *Matrix, _ []int, weights []float64) (float64, error) {
	return negatedCriterion(ctx, "BIC", bicScorer.BIC, model, x, weights)
}

// NegAIC is NegBIC for Akaike's information criterion.
func NegAIC[M any](ctx context.Context, model M, x *Matrix, _ []int, weights []float64) (float64, error) {
	return negatedCriterion(ctx, "AIC", aicScorer.AIC, model, x, weights)
}

func negatedCriterion[Method any](ctx context.Context, name string, criterion func(Method, context.Context, mat.Matrix, ...FitOption) (float64, error),
	model any, x *Matrix, weights []float64,
) (float64, error) {
	mixture, err := withMethod[Method](model, name)
	if err != nil {
		return 0, err
	}
	value, err := criterion(mixture, ctx, x, WithWeights(weights))
	return 0 - value, err
}

func scoreBy[E int | float64](ctx context.Context, name string, model any, x *Matrix, y []E, weights []float64) (float64, error) {
	metric, _ := scorers.Named(name)
	return measure(ctx, scoredRows(model, x, y, weights), metric)
}

// measure negates a loss, so that greater is better.
func measure(ctx context.Context, rows *scorers.Rows, metric scorers.Metric) (float64, error) {
	value, err := rows.Measure(ctx, metric)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s: %w", metric.ScorerName(), err)
	case metric.Loss:
		return -value, nil
	default:
		return value, nil
	}
}

func scoredRows[E int | float64](model any, x *Matrix, y []E, weights []float64) *scorers.Rows {
	rows := &scorers.Rows{Model: model, X: x, Weights: weights}
	if values, ok := any(y).([]float64); ok && len(values) > 0 {
		rows.Values, _ = data.FromSlice(len(values), 1, values)
	}
	rows.Labels, _ = any(y).([]int)
	return rows
}

// scorersNamed finds the metrics for targets of type E.
func scorersNamed[E int | float64](names []string) (chosen []scorers.Metric, _ error) {
	task, usual := estimator.Regression, "r2"
	if _, classes := any(E(0)).(int); classes {
		task, usual = estimator.Classification, "accuracy"
	}
	if len(names) == 0 {
		names = []string{usual}
	}
	for _, name := range names {
		metric, ok := scorers.Named(name)
		if !ok || metric.Task != task {
			return nil, &data.SettingError{Field: "scoring", Value: strconv.Quote(name), Want: fmt.Sprintf("a scorer for %s: %s", task, scorers.Names(task))}
		}
		chosen = append(chosen, metric)
	}
	return chosen, nil
}
