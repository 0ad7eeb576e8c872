package ensemble_test

import (
	"encoding"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestBoostingAtExtremesGivesASoundModelOrAnError(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		number := func(name string, choices ...float64) float64 { return rapid.SampledFrom(choices).Draw(rt, name) }
		s := drawBoostingRows(1, rapid.IntRange(1, 40).Draw(rt, "rows"), 4)
		targetScale, weightScale := number("y", 1, 1e-320, 1e-200, 1e140), number("weights", 1, 1e-320, 1e300)
		for row := range s.numbers {
			s.numbers[row], s.weights[row] = s.numbers[row]*targetScale, s.weights[row]*weightScale
		}
		last := len(s.numbers) - 1
		s.numbers[last], s.weights[last] = number("last y", 1, 0, 1e144), number("last weight", 1, 1e-300, 1e308)
		r := boostedRegressor{
			Loss:     rapid.SampledFrom([]ensemble.Loss{"", ensemble.SquaredErrorLoss, ensemble.QuantileLoss, ensemble.PoissonLoss, ensemble.GammaLoss}).Draw(rt, "loss"),
			Quantile: number("quantile", 0.5, 1e-300, 1-1e-16), LearningRate: number("rate", 0.1, 1e-320, 50, 1e300), L2Regularization: number("L2", 0, 1e-320, 1e308),
			MaxIter: 3, MinSamplesLeaf: rapid.SampledFrom([]int{1, 1 << 30}).Draw(rt, "least rows"), MaxBins: 8, CategoricalFeatures: []int{0, 1},
			EarlyStopping: new(true), ValidationFraction: new(number("held out", 0, 0.5, 0.999)),
		}
		var settings any = r
		if r.Loss == "" {
			settings = boostedClassifier{
				LearningRate: r.LearningRate, L2Regularization: r.L2Regularization, MaxIter: r.MaxIter, MinSamplesLeaf: r.MinSamplesLeaf,
				EarlyStopping: r.EarlyStopping, ValidationFraction: r.ValidationFraction, ClassWeight: map[int]float64{0: number("class", 1, 1e-320, 1e308), 5: 1, 10: 1},
			}
		}
		model, err := s.fit(gputest.CPU(t), settings, data.WithWeights(s.weights))
		if err != nil {
			require.ErrorIs(rt, err, data.ErrInvalidInput)
			return
		}
		require.True(rt, valid.Finite(slices.Concat(model.TrainScore(), model.ValidationScore(), model.FeatureImportances())...))
		file, err := model.(encoding.BinaryMarshaler).MarshalBinary()
		require.NoError(rt, err)
		require.NoError(rt, reflect.New(reflect.TypeOf(model).Elem()).Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(file))
	})
}
