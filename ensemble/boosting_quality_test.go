package ensemble_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// excessLoss fits to rows whose log odds are known. It returns the share of the gap in expected log loss, between the best
// constant and the truth, that the model leaves on new rows.
func excessLoss(t *testing.T, settings boostedClassifier, rows int, draw func(random *rand.Rand, row []float64) (logOdds float64)) float64 {
	random, x := rand.New(rand.NewPCG(1, 0)), mat.NewDense(2*rows, 3, nil)
	labels, truth, mean := make([]int, 2*rows), make([]float64, 2*rows), 0.0
	for row := range labels {
		if truth[row] = 1 / (1 + math.Exp(-draw(random, x.RawRowView(row)))); random.Float64() < truth[row] {
			labels[row] = 1
		}
		mean += truth[row] / float64(len(truth))
	}
	model, err := settings.Fit(gputest.CPU(t), x.Slice(0, rows, 0, 3), labels[:rows])
	require.NoError(t, err)
	proba, err := model.PredictProba(gputest.CPU(t), x.Slice(rows, 2*rows, 0, 3))
	require.NoError(t, err)
	divergence := func(p, q float64) float64 { return p*math.Log(p/q) + (1-p)*math.Log((1-p)/(1-q)) }
	var ofModel, ofConstant float64
	for row, p := range truth[rows:] {
		ofModel, ofConstant = ofModel+divergence(p, proba.At(row, 1)), ofConstant+divergence(p, mean)
	}
	t.Logf("a class of %.2g of the rows; %.3f of the gap is left", mean, ofModel/ofConstant)
	return ofModel / ofConstant
}

// Unbounded Newton steps leave this model many times worse than a constant.
func TestBoostingLearnsARareClass(t *testing.T) {
	assert.Less(t, excessLoss(t, boostedClassifier{}, 60_000, func(random *rand.Rand, row []float64) float64 {
		row[0], row[1], row[2] = random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		return 4*(row[0]+row[1]) - 18.4
	}), 0.5)
}

// A target encoding that leaked each row's own label would overfit, and stop at once.
func TestBoostingLearnsFromThousandsOfCategories(t *testing.T) {
	assert.Less(t, excessLoss(t, boostedClassifier{CategoricalFeatures: []int{0}, MaxLeafNodes: 8}, 40_000, func(random *rand.Rand, row []float64) float64 {
		row[0], row[1], row[2] = float64(random.IntN(2000)), random.NormFloat64(), random.NormFloat64()
		return 2 * math.Sin(row[0]*row[0])
	}), 0.3)
}
