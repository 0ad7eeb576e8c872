package cli

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
)

const (
	logDensityColumn  = "log_density"
	meanLogLikelihood = "mean_log_likelihood"
)

// mixtureModel is a density whose components are clusters.
type mixtureModel interface {
	PredictProba(context.Context, mat.Matrix) (*mat.Dense, error)
	BIC(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
	AIC(context.Context, mat.Matrix, ...data.FitOption) (float64, error)
}

// covarianceModel is a single Gaussian.
type covarianceModel interface {
	Mahalanobis(context.Context, mat.Matrix) ([]float64, error)
	Location() []float64
	ScoreSamplesRow([]float64) (float64, error)
	Rank() int
}

// withLogDensities adds each row's log density to a result, if the last step has one. Alone, it is the main column.
func (m *model) withLogDensities(ctx context.Context, x *data.Matrix, r result) (result, error) {
	density, ok := m.last().model.(estimator.DensityModel)
	if !ok {
		return r, nil
	}
	if gaussian, ok := density.(covarianceModel); ok {
		return gaussianResult(ctx, gaussian, x)
	}
	values, err := density.ScoreSamples(ctx, x)
	column := dataio.FloatColumn(logDensityColumn, values)
	if r.main == nil {
		return resultOf(column), err
	}
	r.extras = append(r.extras, column)
	return r, err
}

// gaussianResult measures each row once: its log density is that at the mean, less half its squared Mahalanobis distance.
func gaussianResult(ctx context.Context, gaussian covarianceModel, x *data.Matrix) (result, error) {
	distances, err := gaussian.Mahalanobis(ctx, x)
	if err != nil {
		return result{}, err
	}
	peak, err := gaussian.ScoreSamplesRow(gaussian.Location())
	logDensities := make([]float64, len(distances))
	for row, distance := range distances {
		logDensities[row] = peak - distance/2
	}
	return resultOf(dataio.FloatColumn(logDensityColumn, logDensities), dataio.FloatColumn("mahalanobis", distances)), err
}

func densityMetrics() []metric {
	return []metric{
		{name: meanLogLikelihood, appliesTo: lastStepIs[estimator.DensityModel], usual: true, takesWeights: true, measure: (*scoring).meanLogLikelihood},
		{name: "bic", appliesTo: lastStepIs[mixtureModel], usual: true, takesWeights: true, measure: ofMixture(mixtureModel.BIC)},
		{name: "aic", appliesTo: lastStepIs[mixtureModel], usual: true, takesWeights: true, measure: ofMixture(mixtureModel.AIC)},
	}
}

// meanLogLikelihood does not call Score, which is a mean for some models and a sum for others.
func (s *scoring) meanLogLikelihood() (float64, error) {
	values, err := s.step.model.(estimator.DensityModel).ScoreSamples(s.ctx, s.x)
	if err != nil {
		return 0, s.fail(err)
	}
	weights, err := estimator.ScoreWeights(len(values), s.weighted())
	if err != nil {
		return 0, s.fail(err)
	}
	mean, _ := estimator.MeanLogLikelihood(values, weights)
	return mean, nil
}

func ofMixture(criterion func(mixtureModel, context.Context, mat.Matrix, ...data.FitOption) (float64, error)) func(*scoring) (float64, error) {
	return func(s *scoring) (float64, error) {
		value, err := criterion(s.step.model.(mixtureModel), s.ctx, s.x, s.weighted())
		return value, s.fail(err)
	}
}
