package cluster_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

// checkDensityTrait holds the GPU to the CPU's bits, with the distance at which half the rows have left their clusters as eps.
// Under the cosine the rows have weights, some of them zero.
func checkDensityTrait(t *testing.T, rows [][]float64, metric data.Metric) {
	x, tree := reference.InPrecision(t, rows, true), cluster.HDBSCAN{MinClusterSize: 10, MinSamples: 4, Metric: metric}
	want := fitHDBSCAN(gputest.CPU(t), t, tree, x)
	requireSameHierarchy(t, want, fitHDBSCAN(gputest.GPU(t), t, tree, x))

	var distances []float64
	for _, edge := range want.CondensedTree() {
		if distance := 1 / edge.Lambda; distance > 0 {
			distances = append(distances, distance)
		}
	}
	slices.Sort(distances)
	flat := cluster.DBSCAN{Eps: distances[len(distances)/2], MinSamples: 4, Metric: metric}
	var options []data.FitOption
	if metric == data.Cosine {
		weights := make([]float64, len(rows))
		for i := range weights {
			weights[i] = float64(i%4) / 2
		}
		options = append(options, data.WithWeights(weights))
	}
	onCPU, onGPU := fitDBSCAN(gputest.CPU(t), t, flat, x, options...), fitDBSCAN(gputest.GPU(t), t, flat, x, options...)
	require.Equal(t, onCPU.CoreSampleIndices(), onGPU.CoreSampleIndices())
	require.Equal(t, onCPU.Labels(), onGPU.Labels())
}

func TestSmallDensityWithCellsAndCopies(t *testing.T) {
	checkDensityTrait(t, testrows.Traits[len(testrows.Traits)-1].Rows(1600, 20), data.Euclidean)
}

func TestDensityIsTheSameOnEveryTrait(t *testing.T) {
	n := 1100
	if gputest.Large(t) {
		n = 12_000
	}
	traits := slices.Clone(testrows.Traits)
	slices.Reverse(traits) // the last has several at once
	for _, trait := range gputest.QuickCases(1, traits...) {
		t.Run(trait.Name, func(t *testing.T) {
			checkDensityTrait(t, trait.Rows(n, 20), data.Euclidean)
			checkDensityTrait(t, trait.Rows(n, 20), data.Cosine)
		})
	}
}

// Rows too large for fp16: one alone, one that is a core point by its weight, two together, and two copies.
func TestDBSCANOfHugeOutliers(t *testing.T) {
	rows := blobs(3, 300, 20, 30)
	for i, col := range []int{0, 1, 2, 2, 3} {
		rows[i] = slices.Clone(rows[0])
		rows[i][col] = 1e9
	}
	rows[3][5], rows[5] = rows[3][5]+1, rows[4]
	weights := slices.Repeat([]float64{1}, len(rows))
	weights[1] = 2
	x := reference.InPrecision(t, rows, true)
	for minSamples, want := range map[int][]int{1: {0, 1, 2, 2, 3, 3}, 2: {cluster.Noise, 0, 1, 1, 2, 2}} {
		settings := cluster.DBSCAN{Eps: 6, MinSamples: minSamples}
		got := fitDBSCAN(gputest.GPU(t), t, settings, x, data.WithWeights(weights)).Labels()
		require.Equal(t, want, got[:len(want)])
		require.Equal(t, fitDBSCAN(gputest.CPU(t), t, settings, x, data.WithWeights(weights)).Labels(), got)
	}
}
