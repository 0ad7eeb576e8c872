package calibrate

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func probability(logP, _ float64) float64 { return math.Exp(logP) }

// With two scores, the curve passes through the mean target of each. Four rows of each kind have the targets 1/6 and 5/6.
func TestSigmoidIgnoresTheUnitsAndOffsetOfScores(t *testing.T) {
	for _, scores := range [][2]float64{{-1, 1}, {0, 1e-100}, {-1e100, 1e100}, {1e6, 1e6 + 1}, {3, -3}} {
		low, high := scores[0], scores[1]
		curve := FitSigmoid([]Sample{{low, 3, false}, {low, 1, true}, {high, 1, false}, {high, 3, true}})
		got := []float64{probability(curve.Logs(low)), probability(curve.Logs(high))}
		approx.Slices(t, []float64{1.0 / 3, 2.0 / 3}, got, approx.Tolerance{Abs: 1e-9}, scores)
	}
}

func TestSigmoidOfOneScoreOrOneClassIsLevel(t *testing.T) {
	approx.Equal(t, (3*0.8+1.0/3)/4, probability(FitSigmoid([]Sample{{7, 3, true}, {7, 1, false}}).Logs(-50)), approx.Tolerance{Abs: 1e-9})
	approx.Equal(t, 0.25, probability(FitSigmoid([]Sample{{1, 1, false}, {2, 1, false}}).Logs(9)), approx.Tolerance{Abs: 1e-9})
}

func TestIsotonicPoolsTiesAndViolators(t *testing.T) {
	curve := FitIsotonic([]Sample{{4, 1, true}, {0, 1, false}, {1, 1, true}, {2, 2, false}, {1, 1, false}})
	assert.Equal(t, Isotonic{0, 1, 2, 4, 0, 0.25, 0.25, 1}, curve)
	assert.True(t, curve.IsValid())
	for score, want := range map[float64]float64{-9: 0, 0.5: 0.125, 1.5: 0.25, 3: 0.625, 4: 1, math.Inf(1): 1} {
		approx.Equal(t, want, probability(curve.Logs(score)), approx.Tolerance{Abs: 1e-15}, score)
	}
}
