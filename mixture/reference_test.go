package mixture_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/mixture"
)

// flattened returns the numbers of nested JSON arrays.
func flattened(value any) (values []float64) {
	if number, ok := value.(float64); ok {
		return []float64{number}
	}
	for _, part := range value.([]any) {
		values = append(values, flattened(part)...)
	}
	return values
}

func settingsOf(t *testing.T, c reference.Case, cols int) mixture.GaussianMixture {
	var p struct {
		Components int                    `json:"n_components"`
		Type       mixture.CovarianceType `json:"covariance_type"`
		Tol        *float64
		RegCovar   *float64     `json:"reg_covar"`
		MaxIter    *int         `json:"max_iter"`
		NInit      int          `json:"n_init"`
		Init       mixture.Init `json:"init_params"`
		Weights    []float64    `json:"weights_init"`
		Means      any          `json:"means_init"`
		Precisions any          `json:"precisions_init"`
	}
	c.Decode(t, &p)
	s := mixture.GaussianMixture{
		NComponents: p.Components, CovarianceType: p.Type, Tol: p.Tol, RegCovar: p.RegCovar, MaxIter: p.MaxIter, NInit: p.NInit, InitParams: p.Init, WeightsInit: p.Weights,
	}
	if p.Means != nil {
		s.MeansInit = mat.NewDense(p.Components, cols, flattened(p.Means))
		if p.Type == mixture.Spherical {
			cols = 1
		}
		precisions := flattened(p.Precisions)
		s.PrecisionsInit = mat.NewDense(len(precisions)/cols, cols, precisions)
	}
	return s
}

func TestReference(t *testing.T) {
	reference.Run(t, "mixture.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		x, test := c.Matrix(t, "X"), c.Matrix(t, "X_test")
		_, cols := x.Dims()
		m, err := settingsOf(t, c, cols).Fit(ctx, x, data.WithWeights(c.SampleWeight))
		if err != nil {
			return nil, err
		}
		r := reference.Results{
			"weights": m.Weights(), "means": reference.Elements(m.Means()), "covariances": reference.Elements(m.Covariances()),
			"precisions": reference.Elements(m.Precisions()), "precisions_cholesky": reference.Elements(m.PrecisionsCholesky()),
			"lower_bounds": m.LowerBounds(), "lower_bound": {m.LowerBound()}, "n_iter": {float64(m.NIter())},
			"converged": {map[bool]float64{true: 1}[m.Converged()]}, "labels": reference.Numbers(m.Labels()),
		}
		for key, score := range map[string]func(context.Context, mat.Matrix, ...data.FitOption) (float64, error){"score": m.Score, "bic": m.BIC, "aic": m.AIC} {
			value, err := score(ctx, test)
			require.NoError(t, err)
			r[key] = []float64{value}
		}
		probabilities, err := m.PredictProba(ctx, test)
		require.NoError(t, err)
		r["predict_proba"] = reference.Elements(probabilities)
		r["score_samples"], err = m.ScoreSamples(ctx, test)
		return r, err
	})
}
