package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// writeClumps writes one column, with as many normal values about each centre as its count says.
func writeClumps(t *testing.T, path string, centres []float64, counts []int) {
	random, text := rand.New(rand.NewPCG(1, 2)), new(strings.Builder)
	text.WriteString("x\n")
	for i, centre := range centres {
		for range counts[i] {
			fmt.Fprintln(text, centre+random.NormFloat64())
		}
	}
	writeText(t, path, text.String())
}

func silhouetteOf(t *testing.T, line string) float64 {
	var scores map[string]float64
	require.NoError(t, json.Unmarshal([]byte(succeed(t, line+" --metric silhouette --json")), &scores))
	return scores["silhouette"]
}

func TestTheSilhouetteOfASampleMissesNoCluster(t *testing.T) {
	for _, backend := range []string{"cpu", "gpu"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "gpu" {
				gputest.GPU(t)
			}
			workspace(t)
			writeClumps(t, "far.csv", []float64{0, 1e6}, []int{40_000, 1})
			succeed(t, "fit KMeans far.csv --set n_clusters=2 --backend cpu --out m")
			approx.Equal(t, 1, silhouetteOf(t, "score m far.csv --sample-size 300 --backend "+backend), approx.Tolerance{Abs: 1e-4})

			// Only the three rows at 8 keep the first clump's silhouette from being near 1.
			writeClumps(t, "centres.csv", []float64{0, 8, 1000}, []int{50, 50, 50})
			writeClumps(t, "near.csv", []float64{0, 8, 1000}, []int{2000, 3, 1000})
			succeed(t, "fit KMeans centres.csv --set n_clusters=3 --backend cpu --out m")
			whole := silhouetteOf(t, "score m near.csv --backend cpu")
			require.Less(t, whole, 0.93)
			approx.Equal(t, whole, silhouetteOf(t, "score m near.csv --sample-size 200 --backend "+backend), approx.Tolerance{Abs: 0.02})
		})
	}
}

func TestASampleOfClustersStandsForEveryRowButNoise(t *testing.T) {
	labels := slices.Concat(slices.Repeat([]int{cluster.Noise}, 5000), slices.Repeat([]int{0}, 900), slices.Repeat([]int{1}, 3), []int{2})
	for size, want := range map[int]int{1: 5, 5: 5, 100: 100, 904: 904, 5000: 904} {
		rows, weights := sampleOfClusters(labels, size)
		assert.Len(t, rows, want, "a size of %d", size)
		totals := make([]float64, 3)
		for i, row := range rows {
			totals[labels[row]] += weights[i]
		}
		approx.Slices(t, []float64{900, 3, 1}, totals, approx.Tolerance{Rel: 1e-12}, "a size of %d", size)
		assert.GreaterOrEqual(t, floats.Min(weights), 1.0)
	}
}
