package cli

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/scorers"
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

var allMetrics = slices.Concat(supervisedMetrics(), outlierMetrics(), densityMetrics(), []metric{
	{name: "inertia", appliesTo: lastStepIs[centroids], usual: true, takesWeights: true, measure: (*scoring).inertia},
	{name: "silhouette", appliesTo: clusters, usual: true, measure: withLabels((*scoring).silhouette)},
	{name: "adjusted_rand", appliesTo: clusters, usual: true, target: true, measure: withLabels((*scoring).adjustedRand)},
	{name: "trustworthiness", appliesTo: mapsNewRows, usual: true, measure: (*scoring).trustworthiness},
})

// metricNamed returns the metric of this name that applies to the model, or nil.
func (m *model) metricNamed(name string) *metric {
	if i := slices.IndexFunc(allMetrics, func(c metric) bool { return c.name == name && c.appliesTo(m) }); i >= 0 {
		return &allMetrics[i]
	}
	return nil
}

func hasTask(tasks ...estimator.Task) func(*model) bool {
	return func(m *model) bool { return slices.Contains(tasks, m.last().task) }
}

func mapsNewRows(m *model) bool {
	return hasTask(estimator.Projection, estimator.Embedding)(m) && lastStepIs[estimators.Transformer](m)
}

func clusters(m *model) bool { return m.last().task == estimator.Clustering && predicts(m) }

// supervisedMetrics is those of regressors and classifiers, which the library's scorers share.
func supervisedMetrics() (all []metric) {
	for _, m := range scorers.All() {
		all = append(all, metric{strings.TrimSuffix(m.Name, "_score"), hasTask(m.Task), m.Usual, true, true, func(s *scoring) (float64, error) {
			if s.rows == nil {
				s.rows = &scorers.Rows{Model: s.step.model, X: s.x, Labels: s.y.classes.Values, Weights: s.weights}
				if s.y.values != nil {
					s.rows.Values = s.y.values
				}
			}
			value, err := s.rows.Measure(s.ctx, m)
			s.failure = s.rows.Failure
			return value, err
		}})
	}
	return all
}

// scoring is what metrics work from. It keeps the model's answers, so that each is computed once.
type scoring struct {
	ctx        context.Context
	step       fitted
	input, x   *data.Matrix // X once it is numbers, and the input of the last step
	y          targets
	weights    []float64
	sampleSize int // the most rows for a metric whose cost is quadratic in them

	labels    []int
	decisions []float64 // of an outlier detector
	rows      *scorers.Rows
	mapped    *data.Matrix
	failure   error // of the model, which is fatal, whereas a metric that is undefined is only left out
}

func (s *scoring) weighted() data.FitOption { return data.WithWeights(s.weights) }

func (s *scoring) fail(err error) error {
	s.failure = err
	return err
}

// withLabels runs a measure that reads the predicted labels.
func withLabels(measure func(*scoring) (float64, error)) func(*scoring) (float64, error) {
	return func(s *scoring) (_ float64, err error) {
		if s.labels == nil {
			if s.labels, err = s.step.model.(estimators.Predictor[[]int]).Predict(s.ctx, s.x); err != nil {
				return 0, s.fail(err)
			}
		}
		return measure(s)
	}
}

func (s *scoring) inertia() (float64, error) {
	negated, err := s.step.model.(interface {
		Score(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
	}).Score(s.ctx, s.x, s.weighted())
	return math.Abs(negated), s.fail(err)
}

func (s *scoring) adjustedRand() (float64, error) {
	return metrics.AdjustedRandScore(s.y.classes.Values, s.labels)
}

func (s *scoring) trustworthiness() (_ float64, err error) {
	if s.mapped == nil {
		if s.mapped, err = transformed(s.ctx, s.step.model.(estimators.Transformer), s.x); err != nil {
			return 0, s.fail(err)
		}
	}
	rows := s.sample()
	before, errBefore := hostRows(s.ctx, s.input, rows)
	after, errAfter := hostRows(s.ctx, s.mapped, rows)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return 0, s.fail(err)
	}
	return metrics.Trustworthiness(s.ctx, before, after, 0, s.distance())
}

// distance is the last step's own metric, if it has one.
func (s *scoring) distance() data.Metric {
	for _, p := range s.step.spec().Params {
		if metric, ok := p.Field.(*data.Metric); ok {
			return *metric
		}
	}
	return data.Euclidean
}

// sample draws the same rows every time.
func (s *scoring) sample() []int {
	rows, _ := s.x.Dims()
	return slices.Sorted(slices.Values(shuffledRows(rows)[:min(rows, s.sampleSize)]))
}

// shuffledRows returns the row numbers in a random order that is the same every time.
func shuffledRows(rows int) []int { return rand.New(rand.NewPCG(0, 0)).Perm(rows) }

func hostRows(ctx context.Context, x *data.Matrix, rows []int) (*data.Matrix, error) {
	taken, err := estimators.TakeRows(ctx, x, rows)
	if err != nil {
		return nil, err
	}
	onHost, err := taken.ToHost(ctx)
	return onHost, errors.Join(err, taken.Close())
}
