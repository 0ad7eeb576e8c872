package boost

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func inputOf(t testing.TB, rows int) ranks.Input {
	x, err := data.FromSlice(rows, 1, make([]float32, rows))
	require.NoError(t, err)
	return ranks.Alone(x)
}

func TestEveryClassGivesItsShareToValidationAndKeepsARow(t *testing.T) {
	counts := []int{150_000, 1, 2, 150, 9_847}
	var y []int
	for class, count := range counts {
		y = append(y, slices.Repeat([]int{class}, count)...)
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(y), func(i, j int) { y[i], y[j] = y[j], y[i] })
	for size, fraction := range map[float64]float64{0.1: 0.1, 0.9: 0.9, 1600: 0.01} {
		targets, err := OfClasses(t.Context(), inputOf(t, len(y)), y, nil, ClassWeights{}, Holdout{Size: size})
		require.NoError(t, err)
		held, total := make([]int, len(counts)), 0
		for row, weight := range targets.Weights {
			if weight < 0 {
				held[y[row]]++
				total++
			}
		}
		assert.Equal(t, int(math.Round(fraction*float64(len(y)))), total)
		for class, count := range counts {
			approx.Equal(t, fraction*float64(count), float64(held[class]), approx.Tolerance{Abs: 2}, "class %d", class)
			assert.Less(t, held[class], count, "class %d", class)
		}
	}
}

func TestTheBaselineOfAQuantileLoss(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		y := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-1e100, 1e100), rapid.Just(1e12), rapid.Just(0.0)), 1, 30).Draw(rt, "y")
		quantile := float64(rapid.IntRange(1, 63).Draw(rt, "64ths")) / 64
		slices.Sort(y)
		position := quantile * float64(len(y)-1)
		lower, upper := y[int(position)], y[int(math.Ceil(position))]
		want := lower + float64((position-math.Floor(position))*(upper-lower))
		var weights []float64
		if rapid.Bool().Draw(rt, "weighted") {
			for row := range y {
				weights = append(weights, float64((row+1)%3))
			}
			want = stat.Quantile(quantile, stat.Empirical, y, weights)
		}
		sample, err := ops.NewWeights(weights, len(y))
		require.NoError(rt, err)
		targets, err := OfNumbers(t.Context(), inputOf(t, len(y)), y, sample, ops.QuantileLoss, quantile, Holdout{})
		require.NoError(rt, err)
		approx.Equal(rt, want, targets.base[0], approx.Tolerance{})
	})
}

func TestLogarithm(t *testing.T) {
	for x := 1e-300; x < 1e300; x *= 1.37 {
		approx.Equal(t, math.Log(x), logarithm(x), approx.Tolerance{Rel: 1e-15})
	}
}

// BenchmarkTargets times the host's passes over the targets of a large fit.
func BenchmarkTargets(b *testing.B) {
	const rows = 9_800_000
	in, random, labels, numbers := inputOf(b, rows), rand.New(rand.NewPCG(1, 0)), make([]int, rows), make([]float64, rows)
	for row := range rows {
		labels[row], numbers[row] = random.IntN(2), random.NormFloat64()
	}
	for name, holdout := range map[string]Holdout{"all rows": {Enabled: new(false)}, "held out": {Size: 0.1}} {
		b.Run("classes/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := OfClasses(b.Context(), in, labels, nil, ClassWeights{}, holdout)
				require.NoError(b, err)
			}
		})
		b.Run("numbers/"+name, func(b *testing.B) {
			for b.Loop() {
				_, err := OfNumbers(b.Context(), in, numbers, nil, ops.SquaredLoss, 0, holdout)
				require.NoError(b, err)
			}
		})
	}
}
