package ensemble_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
)

// everyBoostingPath returns settings that between them use every loss and option. The second column has more categories
// than bins.
func everyBoostingPath() map[string]any {
	regressor := func(loss ensemble.Loss, change func(*boostedRegressor)) boostedRegressor {
		s := boostedRegressor{Loss: loss, MaxIter: 2, MaxLeafNodes: 7, MinSamplesLeaf: 3, MaxBins: 32, CategoricalFeatures: []int{0, 1}, EarlyStopping: new(true), RandomState: 5}
		change(&s)
		return s
	}
	classifier := boostedClassifier{MaxIter: 2, MaxLeafNodes: 5, MinSamplesLeaf: 3, MaxBins: 32, CategoricalFeatures: []int{0, 1}, EarlyStopping: new(true), Balanced: true}
	binary := classifier
	binary.Balanced, binary.ClassWeight = false, map[int]float64{0: 0.3, 5: 0}
	return map[string]any{
		"multiclass": classifier, "binary": binary,
		"squared":  regressor(ensemble.SquaredErrorLoss, func(s *boostedRegressor) { s.FeatureFraction, s.MaxLeafNodes = 0.6, -1 }),
		"absolute": regressor(ensemble.AbsoluteErrorLoss, func(s *boostedRegressor) { s.EarlyStopping = nil }),
		"quantile": regressor(ensemble.QuantileLoss, func(s *boostedRegressor) { s.Quantile = 0.3 }),
		"poisson":  regressor(ensemble.PoissonLoss, func(s *boostedRegressor) { s.L2Regularization, s.MaxDepth = 2, 2 }),
		"gamma":    regressor(ensemble.GammaLoss, func(s *boostedRegressor) { s.MaxInteractions = 2 }),
	}
}

func (s boostingRows) fitAcrossRanks(ctx context.Context, t *testing.T, settings any, weighted bool, starts ...int) []boostedModel {
	models := make([]boostedModel, len(starts)-1)
	for _, err := range testranks.New(t, len(models)).Run(func(c data.Communicator) (err error) {
		shard := s.pick(func(row int) bool { return starts[c.Rank()] <= row && row < starts[c.Rank()+1] })
		if !weighted {
			shard.weights = nil
		}
		models[c.Rank()], err = shard.fit(ctx, settings, data.WithCommunicator(c), data.WithWeights(shard.weights))
		return err
	}) {
		require.NoError(t, err)
	}
	return models
}

func TestBoostingIsTheSameBitsAcrossRanks(t *testing.T) {
	for name, settings := range everyBoostingPath() {
		t.Run(name, func(t *testing.T) {
			for _, c := range []struct {
				rows, cols int
				weighted   bool
			}{{700, 5, false}, {700, 5, true}, {90, 100, true}} {
				s := drawBoostingRows(1, c.rows, c.cols)
				var weights data.FitOption
				if c.weighted {
					weights = data.WithWeights(s.weights)
				}
				want, err := s.fit(gputest.CPU(t), settings, weights)
				require.NoError(t, err)
				for rank, got := range s.fitAcrossRanks(gputest.CPU(t), t, settings, c.weighted, 0, 0, 1, c.rows/3, c.rows) {
					require.Equal(t, s.fingerprint(t, want), s.fingerprint(t, got), "rank %d of %+v", rank, c)
				}
			}
		})
	}
}

func TestBoostingIsTheSameBitsOnDevices(t *testing.T) {
	for name, settings := range everyBoostingPath() {
		t.Run(name, func(t *testing.T) {
			rows := 400
			if gputest.Large(t) {
				rows = 150_000
			} else if name != "quantile" && name != "binary" && !gputest.Thorough(t) {
				t.Skip("set GPUACCEL_TEST_LONG")
			}
			s, test := drawBoostingRows(2, rows, 5), drawBoostingRows(3, 200, 5)
			fit := func(ctx context.Context) [][]float64 {
				model, err := s.fit(ctx, settings, data.WithWeights(s.weights))
				require.NoError(t, err)
				return test.fingerprint(t, model)
			}
			want, gpu := fit(gputest.CPU(t)), gputest.GPU(t)
			assert.Equal(t, want, fit(gpu), "one device")
			assert.Equal(t, want, fit(accel.WithDevices(gpu, 0, 0, 0)), "three")
			assert.Equal(t, want, test.fingerprint(t, s.fitAcrossRanks(gpu, t, settings, true, 0, rows/5, rows/5, rows)[1]), "ranks")
		})
	}
}

func TestBoostingIgnoresRowsOfZeroWeight(t *testing.T) {
	s := drawBoostingRows(4, 600, 5)
	kept := s.pick(func(row int) bool { return s.weights[row] > 0 })
	for row, weight := range s.weights {
		if weight == 0 {
			s.numbers[row], s.labels[row] = 1e140, row%7
			s.x.SetRow(row, []float64{7, 50, math.NaN(), 1e100, -3})
		}
	}
	for name, settings := range everyBoostingPath() {
		switch numeric := settings.(type) { // the folds of a target encoding go by position, so this has none
		case boostedClassifier:
			numeric.MaxBins = 0
			settings = numeric
		case boostedRegressor:
			numeric.MaxBins = 0
			settings = numeric
		}
		want, err := kept.fit(gputest.CPU(t), settings, data.WithWeights(kept.weights))
		require.NoError(t, err)
		got, err := s.fit(gputest.CPU(t), settings, data.WithWeights(s.weights))
		require.NoError(t, err)
		assert.Equal(t, s.fingerprint(t, want), s.fingerprint(t, got), name)
	}
}
