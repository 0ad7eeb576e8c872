package cluster

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	cpukmeans "github.com/gpuaccel/gpuaccel/fallback/kmeans"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

// textbookPlusPlus is greedy k-means++ in one dimension, with a fresh draw for every candidate.
func textbookPlusPlus(points, weights []float64, clusters int, random *rand.Rand) (centers []float64) {
	potential := func(centers []float64) (cumulative []float64, total float64) {
		for i, x := range points {
			nearest := 1.0
			for j, c := range centers {
				if j == 0 || (x-c)*(x-c) < nearest {
					nearest = (x - c) * (x - c)
				}
			}
			total += weights[i] * nearest
			cumulative = append(cumulative, total)
		}
		return cumulative, total
	}
	draw := func() float64 {
		cumulative, total := potential(centers)
		i, _ := slices.BinarySearch(cumulative, (1-random.Float64())*total)
		return points[i]
	}
	for centers = []float64{draw()}; len(centers) < clusters; {
		best, least := 0.0, math.Inf(1)
		for range localTrials(clusters) {
			candidate := draw()
			if _, total := potential(append(centers, candidate)); total < least {
				best, least = candidate, total
			}
		}
		centers = append(centers, best)
	}
	return centers
}

func TestPooledSeedingHasTheTextbookDistribution(t *testing.T) {
	const clusters, draws = 4, 6000
	points, weights := []float64{0, 1, 2.5, 5, 7, 11, 12.5, 20}, []float64{1, 2, 1, 3, 0, 1, 1, 0.5}
	rows, err := cpukmeans.Open(t.Context(), matrix.OnHost(matrix.HostOf(len(points), 1, 1, points)))
	require.NoError(t, err)
	checked, err := ops.NewWeights(weights, len(points))
	require.NoError(t, err)
	p := problem{rows: rows, n: len(points), cols: 1, weights: checked, report: func(string, int, int) {}}
	random := rand.New(rand.NewPCG(1, 2))
	var got, want [clusters][8]float64
	for range draws {
		pooled, err := p.kMeansPlusPlus(clusters, random)
		require.NoError(t, err)
		for place, center := range textbookPlusPlus(points, weights, clusters, random) {
			want[place][slices.Index(points, center)]++
			got[place][slices.Index(points, pooled[place])]++
		}
	}
	for place := range clusters {
		for i, g := range got[place] {
			w := want[place][i]
			// Four standard deviations of the difference between two Poisson counts.
			approx.Equal(t, w, g, approx.Tolerance{Abs: 4 * math.Sqrt(g+w)}, "draws in which centre %d was point %v", place, points[i])
		}
	}
}
