package cli

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/metrics"
)

// scoring is what metrics work from. It keeps the model's answers, so that each is computed once.
type scoring struct {
	ctx        context.Context
	step       fitted
	input, x   *data.Matrix // the input of the first step, and of the last
	y          targets
	weights    []float64
	sampleSize int // the most rows for a metric whose cost is quadratic in them

	labels  []int
	values  *mat.Dense // predictions or probabilities
	mapped  *data.Matrix
	failure error // of the model, which is fatal, whereas a metric that is undefined is only left out
}

func (s *scoring) weighted() data.FitOption { return data.WithWeights(s.weights) }

// onCPU is for metrics, which have no GPU path. --backend chooses only where the model runs.
func (s *scoring) onCPU() context.Context { return accel.WithMode(s.ctx, accel.CPUOnly) }

func (s *scoring) fail(err error) error {
	s.failure = err
	return err
}

func (s *scoring) predictLabels() (err error) {
	if s.labels == nil {
		s.labels, err = s.step.model.(estimators.Predictor[[]int]).Predict(s.ctx, s.x)
	}
	return s.fail(err)
}

func (s *scoring) inertia() (float64, error) {
	negated, err := s.step.model.(interface {
		Score(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
	}).Score(s.ctx, s.x, s.weighted())
	return math.Abs(negated), s.fail(err)
}

func (s *scoring) adjustedRand() (float64, error) {
	if err := s.predictLabels(); err != nil {
		return 0, err
	}
	return metrics.AdjustedRandScore(s.y.classes.Values, s.labels)
}

func (s *scoring) silhouette() (float64, error) {
	if err := s.predictLabels(); err != nil {
		return 0, err
	}
	rows := slices.DeleteFunc(s.sample(), func(row int) bool { return s.labels[row] == cluster.Noise })
	if len(rows) == 0 {
		return 0, errors.New("every row is noise")
	}
	labels, errLabels := estimators.Take(s.labels, rows)
	x, errRows := hostRows(s.ctx, s.x, rows)
	if err := errors.Join(errLabels, errRows); err != nil {
		return 0, s.fail(err)
	}
	return metrics.SilhouetteScore(s.onCPU(), x, labels, s.distance())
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
	return metrics.Trustworthiness(s.onCPU(), before, after, 0, s.distance())
}

// distance is the last step's own metric, if it has one.
func (s *scoring) distance() data.Metric {
	for _, p := range estimator.Describe(s.step.model).Params {
		if metric, ok := p.Field.(*data.Metric); ok {
			return *metric
		}
	}
	return data.Euclidean
}

// sample draws the same rows every time.
func (s *scoring) sample() []int {
	rows, _ := s.x.Dims()
	return slices.Sorted(slices.Values(rand.New(rand.NewPCG(0, 0)).Perm(rows)[:min(rows, s.sampleSize)]))
}

func hostRows(ctx context.Context, x *data.Matrix, rows []int) (*data.Matrix, error) {
	taken, err := estimators.TakeRows(ctx, x, rows)
	if err != nil {
		return nil, err
	}
	onHost, err := taken.ToHost(ctx)
	return onHost, errors.Join(err, taken.Close())
}
