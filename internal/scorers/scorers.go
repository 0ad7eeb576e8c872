// Package scorers is the one table of metrics for classifiers and regressors, which the ready-made scorers of package
// estimators and the command share. Each asks the model for what it needs, and scores that with package metrics.
package scorers

import (
	"context"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// Metric is one way to score a model.
type Metric struct {
	Name  string // scikit-learn's name for its scorer, less any "neg_"
	Task  estimator.Task
	Usual bool // the command gives it when none is chosen
	Loss  bool // less is better

	measure func(*Rows, context.Context) (float64, error)
}

// ScorerName is scikit-learn's name for the form of m in which greater is better.
func (m Metric) ScorerName() string {
	if m.Loss {
		return "neg_" + m.Name
	}
	return m.Name
}

const classification, regression = estimator.Classification, estimator.Regression

// All returns the metrics, in the order that the command prints them.
func All() []Metric {
	return slices.Concat([]Metric{
		{Name: "r2", Task: regression, Usual: true, measure: ofValues(metrics.R2ScoreMulti)},
		{Name: "mean_squared_error", Task: regression, Usual: true, Loss: true, measure: ofValues(metrics.MeanSquaredErrorMulti)},
		{Name: "root_mean_squared_error", Task: regression, Loss: true, measure: ofValues(rootMeanSquaredError)},
		{Name: "mean_absolute_error", Task: regression, Usual: true, Loss: true, measure: ofValues(metrics.MeanAbsoluteErrorMulti)},
		{Name: "accuracy", Task: classification, Usual: true, measure: ofLabels(metrics.AccuracyScore)},
		{Name: "balanced_accuracy", Task: classification, measure: ofLabels(balancedAccuracy)},
	}, averaged("precision", metrics.PrecisionScore), averaged("recall", metrics.RecallScore), averaged("f1", metrics.F1Score), []Metric{
		{Name: "log_loss", Task: classification, Usual: true, Loss: true, measure: (*Rows).logLoss},
		{Name: "brier_score", Task: classification, Loss: true, measure: (*Rows).brierScore},
		{Name: "roc_auc", Task: classification, Usual: true, measure: ofRanks(metrics.ROCAUCScore, metrics.Macro)},
		{Name: "roc_auc_ovr", Task: classification, measure: ofRanks(metrics.ROCAUCScore, metrics.Macro)},
		{Name: "roc_auc_ovr_weighted", Task: classification, measure: ofRanks(metrics.ROCAUCScore, metrics.Weighted)},
		{Name: "average_precision", Task: classification, measure: ofRanks(metrics.AveragePrecisionScore, metrics.Macro)},
	})
}

// Named returns the metric whose ScorerName is given.
func Named(scorerName string) (Metric, bool) {
	for _, m := range All() {
		if m.ScorerName() == scorerName {
			return m, true
		}
	}
	return Metric{}, false
}

// Names lists the ScorerName of each metric of a task, for an error.
func Names(task estimator.Task) string {
	var names []string
	for _, m := range All() {
		if m.Task == task {
			names = append(names, m.ScorerName())
		}
	}
	return strings.Join(names, ", ")
}

func ofValues(score func(y, predicted mat.Matrix, opts ...data.FitOption) (float64, error)) func(*Rows, context.Context) (float64, error) {
	return func(r *Rows, ctx context.Context) (float64, error) {
		predicted, err := r.predictValues(ctx)
		if err != nil {
			return 0, err
		}
		return score(r.Values, predicted, data.WithWeights(r.Weights))
	}
}

func ofLabels(score func(y, predicted []int, opts ...data.FitOption) (float64, error)) func(*Rows, context.Context) (float64, error) {
	return func(r *Rows, ctx context.Context) (float64, error) {
		predicted, err := r.predictLabels(ctx)
		if err != nil {
			return 0, err
		}
		return score(r.Labels, predicted, data.WithWeights(r.Weights))
	}
}

func averaged(name string, score func(y, predicted []int, average metrics.Average, opts ...data.FitOption) (float64, error)) (all []Metric) {
	for _, average := range []metrics.Average{metrics.Binary, metrics.Macro, metrics.Micro, metrics.Weighted} {
		m := Metric{Name: name, Task: classification, Usual: average == metrics.Macro}
		if average != metrics.Binary {
			m.Name += "_" + string(average)
		}
		m.measure = ofLabels(func(y, predicted []int, opts ...data.FitOption) (float64, error) {
			return score(y, predicted, average, opts...)
		})
		all = append(all, m)
	}
	return all
}

// rootMeanSquaredError takes the root for each target, before their mean.
func rootMeanSquaredError(y, predicted mat.Matrix, opts ...data.FitOption) (mean float64, _ error) {
	_, targets := y.Dims()
	for col := range targets {
		squared, err := metrics.MeanSquaredError(mat.Col(nil, col, y), mat.Col(nil, col, predicted), opts...)
		if err != nil {
			return 0, err
		}
		mean += math.Sqrt(squared) / float64(targets)
	}
	return mean, nil
}

// balancedAccuracy is the mean recall of the classes that y has.
func balancedAccuracy(y, predicted []int, opts ...data.FitOption) (float64, error) {
	scores, err := metrics.ClassScores(y, predicted, opts...)
	if err != nil {
		return 0, err
	}
	var sum, present float64
	for _, class := range scores {
		if class.Support > 0 {
			sum, present = sum+class.Recall, present+1
		}
	}
	return sum / present, nil
}
