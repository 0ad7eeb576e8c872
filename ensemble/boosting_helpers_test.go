package ensemble_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/ensemble"
)

type (
	boostedClassifier = ensemble.HistGradientBoostingClassifier
	boostedRegressor  = ensemble.HistGradientBoostingRegressor
)

// boostingRows is rows whose first column is codes of 6 categories, and whose second is codes of 40. A tenth of the third is
// missing.
type boostingRows struct {
	x       *mat.Dense
	numbers []float64 // above zero
	labels  []int     // three classes
	weights []float64 // of which some are zero
}

func drawBoostingRows(seed uint64, rows, cols int) boostingRows {
	random, s := rand.New(rand.NewPCG(seed, 0)), boostingRows{x: mat.NewDense(rows, cols, nil)}
	for i := range rows {
		row := s.x.RawRowView(i)
		for col := range row {
			row[col] = random.NormFloat64()
		}
		row[0], row[1] = float64(random.IntN(6)), float64(random.IntN(40))
		signal := math.Sin(3*row[0]) + math.Cos(7*row[1]) + row[2] + row[2]*row[3]/2 + random.NormFloat64()/4
		if random.IntN(10) == 0 {
			row[2] = math.NaN()
		}
		s.numbers, s.labels = append(s.numbers, math.Exp(signal/2)), append(s.labels, 5*int(min(max(signal+1.5, 0), 2)))
		s.weights = append(s.weights, max(3*random.Float64()-0.5, 0))
	}
	return s
}

// pick copies the rows for which keep is true. If there are none, it returns an empty shard.
func (s boostingRows) pick(keep func(row int) bool) (picked boostingRows) {
	var values []float64
	for row := range s.labels {
		if keep(row) {
			values, picked.weights = append(values, s.x.RawRowView(row)...), append(picked.weights, s.weights[row])
			picked.numbers, picked.labels = append(picked.numbers, s.numbers[row]), append(picked.labels, s.labels[row])
		}
	}
	if values != nil {
		picked.x = mat.NewDense(len(picked.labels), s.x.RawMatrix().Cols, values)
	}
	return picked
}

// boostedModel is what the models of both kinds have.
type boostedModel interface {
	NIter() int
	TrainScore() []float64
	ValidationScore() []float64
	FeatureImportances() []float64
}

func (s boostingRows) fit(ctx context.Context, settings any, opts ...data.FitOption) (boostedModel, error) {
	if classifier, ok := settings.(boostedClassifier); ok {
		return classifier.Fit(ctx, s.x, s.labels, opts...)
	}
	return settings.(boostedRegressor).Fit(ctx, s.x, s.numbers, opts...)
}

// fingerprint returns a model's history, and its answers to some rows.
func (s boostingRows) fingerprint(t *testing.T, model boostedModel) [][]float64 {
	found := [][]float64{model.TrainScore(), model.ValidationScore(), model.FeatureImportances()}
	for row := range s.labels {
		var err error
		answer := make([]float64, 1)
		if classifier, ok := model.(*ensemble.HistGradientBoostingClassifierModel); ok {
			answer = make([]float64, len(classifier.Classes()))
			err = classifier.PredictProbaRow(answer, s.x.RawRowView(row))
		} else {
			answer[0], err = model.(*ensemble.HistGradientBoostingRegressorModel).PredictRow(s.x.RawRowView(row))
		}
		require.NoError(t, err)
		found = append(found, answer)
	}
	return found
}
