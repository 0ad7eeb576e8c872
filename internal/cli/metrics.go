package cli

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// metric is one way to score a model. Its name is scikit-learn's, less any "_score".
type metric struct {
	name         string
	appliesTo    func(*model) bool
	usual        bool // it is given when none is chosen
	target       bool // it needs a target
	takesWeights bool // it honours weights
	measure      func(*scoring) (float64, error)
}

var allMetrics = slices.Concat([]metric{
	ofValues("r2", metrics.R2ScoreMulti),
	ofValues("mean_squared_error", metrics.MeanSquaredErrorMulti),
	ofValues("mean_absolute_error", metrics.MeanAbsoluteErrorMulti),
	ofClasses("accuracy", true, func(s *scoring, predicted []int) (float64, error) {
		return metrics.AccuracyScore(s.y.classes.Values, predicted, s.weighted())
	}),
}, averaged("precision", metrics.PrecisionScore), averaged("recall", metrics.RecallScore), averaged("f1", metrics.F1Score), []metric{
	ofProbabilities("log_loss", metrics.LogLoss),
	ofProbabilities("roc_auc", rocAUC),
	{name: "inertia", appliesTo: lastStepIs[centroids], usual: true, takesWeights: true, measure: (*scoring).inertia},
	{name: "silhouette", appliesTo: clusters, usual: true, measure: (*scoring).silhouette},
	{name: "adjusted_rand", appliesTo: clusters, usual: true, target: true, measure: (*scoring).adjustedRand},
	{name: "trustworthiness", appliesTo: hasTask(estimator.Projection, estimator.Embedding), usual: true, measure: (*scoring).trustworthiness},
})

func metricNamed(name string) *metric {
	if i := slices.IndexFunc(allMetrics, func(m metric) bool { return m.name == name }); i >= 0 {
		return &allMetrics[i]
	}
	return nil
}

func hasTask(tasks ...estimator.Task) func(*model) bool {
	return func(m *model) bool { return slices.Contains(tasks, m.last().task) }
}

func clusters(m *model) bool { return m.last().task == estimator.Clustering && predicts(m) }

func ofValues(name string, score func(y, predicted mat.Matrix, opts ...data.FitOption) (float64, error)) metric {
	return metric{name, hasTask(estimator.Regression), true, true, true, func(s *scoring) (_ float64, err error) {
		if s.values == nil {
			if s.values, err = predictTargets(s.ctx, s.step.model, s.x); err != nil {
				return 0, s.fail(err)
			}
		}
		_, given := s.y.values.Dims()
		if _, predicted := s.values.Dims(); given != predicted {
			return 0, s.fail(&data.ShapeError{What: "number of targets", Got: given, Want: predicted})
		}
		return score(s.y.values, s.values, s.weighted())
	}}
}

func ofClasses(name string, usual bool, score func(s *scoring, predicted []int) (float64, error)) metric {
	return metric{name, hasTask(estimator.Classification), usual, true, true, func(s *scoring) (float64, error) {
		if err := s.predictLabels(); err != nil {
			return 0, err
		}
		return score(s, s.labels)
	}}
}

func averaged(name string, score func(y, predicted []int, average metrics.Average, opts ...data.FitOption) (float64, error)) (all []metric) {
	for _, average := range []metrics.Average{metrics.Binary, metrics.Macro, metrics.Micro, metrics.Weighted} {
		full := name
		if average != metrics.Binary {
			full += "_" + string(average)
		}
		all = append(all, ofClasses(full, average == metrics.Macro, func(s *scoring, predicted []int) (float64, error) {
			return score(s.y.classes.Values, predicted, average, s.weighted())
		}))
	}
	return all
}

func ofProbabilities(name string, score func(y []int, proba mat.Matrix, classes []int, opts ...data.FitOption) (float64, error)) metric {
	return metric{name, lastStepIs[probaPredictor], true, true, true, func(s *scoring) (_ float64, err error) {
		m := s.step.model.(probaPredictor)
		if s.values == nil {
			if s.values, err = m.PredictProba(s.ctx, s.x); err != nil {
				return 0, s.fail(err)
			}
		}
		return score(s.y.classes.Values, s.values, m.Classes(), s.weighted())
	}}
}

// rocAUC is the mean over classes, each against the rest, which for two is the area of either.
func rocAUC(y []int, proba mat.Matrix, classes []int, opts ...data.FitOption) (float64, error) {
	return metrics.ROCAUCScoreOVR(y, proba, classes, metrics.Macro, opts...)
}
