package cluster_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

func TestEvenlySpacedRowsHaveNoClustersInAnyOrder(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for seed := range uint64(6) {
			line := matrixOf(t, 1, reference.Numbers(rand.New(rand.NewPCG(seed, 0)).Perm(12))...)
			assert.Equal(t, slices.Repeat([]int{cluster.Noise}, 12), fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 3}, line).Labels(), "seed %d", seed)
		}
	})
}

// definedHierarchy follows the definition from the top down: at each weight it removes every edge of that weight. It
// describes each row by the lambda at which it leaves, and by the birth and rows of the cluster that it leaves.
func definedHierarchy(keys [][]float64, metric ops.Metric, minSamples, minSize int) []string {
	cores, all, described := make([]float64, len(keys)), make([]int, len(keys)), make([]string, len(keys))
	var weights []float64
	for row := range keys {
		cores[row], all[row], weights = slices.Sorted(slices.Values(keys[row]))[minSamples-1], row, append(weights, keys[row]...)
	}
	slices.Sort(weights)
	componentsBelow := func(rows []int, weight float64) (components [][]int) {
		for rest := slices.Clone(rows); len(rest) > 0; {
			component := []int{rest[0]}
			for i := 0; i < len(component); i++ {
				rest = slices.DeleteFunc(rest, func(b int) bool {
					a := component[i]
					joined := a != b && max(keys[a][b], cores[a], cores[b]) < weight
					if joined {
						component = append(component, b)
					}
					return joined || a == b
				})
			}
			components = append(components, slices.Sorted(slices.Values(component)))
		}
		return components
	}
	var descend func(rows []int, name string, weights []float64)
	descend = func(rows []int, name string, weights []float64) {
		weight := weights[len(weights)-1]
		lambda, parts := 1/metric.Distance(weight), componentsBelow(rows, weight)
		for _, row := range rows {
			described[row] = fmt.Sprint(lambda, name)
		}
		parts = slices.DeleteFunc(parts, func(part []int) bool { return len(part) < minSize })
		for _, part := range parts {
			if len(parts) > 1 {
				name = fmt.Sprint(lambda, part)
			}
			descend(part, name, weights[:len(weights)-1])
		}
	}
	descend(all, fmt.Sprint(0, all), slices.Compact(weights))
	return described
}

// describeHierarchy is definedHierarchy of a model.
func describeHierarchy(model *cluster.HDBSCANModel) (described []string) {
	n, tree := len(model.Labels()), model.CondensedTree()
	above, members := map[int]cluster.CondensedEdge{}, map[int][]int{}
	for _, edge := range tree {
		above[edge.Child] = edge
	}
	for row := range n {
		for at := row; at != n; at = above[at].Parent {
			members[above[at].Parent] = append(members[above[at].Parent], row)
		}
	}
	for _, edge := range tree[:n] {
		described = append(described, fmt.Sprint(edge.Lambda, fmt.Sprint(above[edge.Parent].Lambda, members[edge.Parent])))
	}
	return described
}

func TestEdgesOfEqualWeightMergeAtOnce(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		gputest.Check(t, 60, func(t *rapid.T) {
			random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			n, cols, side := 10+random.IntN(70), 1+random.IntN(3), 3+random.IntN(12)
			rows, order := make([][]float64, n), random.Perm(n)
			for i := range n * cols {
				rows[i/cols] = append(rows[i/cols], float64(random.IntN(side*(4-cols))))
			}
			metric := []ops.Metric{ops.Euclidean, ops.Manhattan}[random.IntN(2)]
			settings := cluster.HDBSCAN{
				MinClusterSize: 2 + random.IntN(6), MinSamples: 1 + random.IntN(6), Metric: metric.Name(),
				ClusterSelectionMethod: []cluster.SelectionMethod{cluster.ExcessOfMass, cluster.Leaf}[random.IntN(2)],
				AllowSingleCluster:     random.IntN(2) == 0, ClusterSelectionEpsilon: float64(random.IntN(3)),
			}
			x := reference.InPrecision(t, rows, false)
			model := fitHDBSCAN(ctx, t, settings, x)
			require.Equal(t, definedHierarchy(pairwiseKeys(x, metric), metric, settings.MinSamples, settings.MinClusterSize), describeHierarchy(model))

			shuffled := fitHDBSCAN(ctx, t, settings, reference.InPrecision(t, inOrder(rows, order), false))
			approx.Slices(t, inOrder(model.Probabilities(), order), shuffled.Probabilities(), approx.Tolerance{}, "probabilities")
			approx.Slices(t, inOrder(model.OutlierScores(), order), shuffled.OutlierScores(), approx.Tolerance{}, "outlier scores")
			labels, renumbered := inOrder(model.Labels(), order), map[int]int{cluster.Noise: cluster.Noise}
			for i, label := range labels {
				if _, seen := renumbered[label]; !seen {
					renumbered[label] = len(renumbered) - 1
				}
				labels[i] = renumbered[label]
			}
			require.Equal(t, labels, shuffled.Labels())
		})
	})
}

func inOrder[T any](values []T, order []int) (ordered []T) {
	for _, i := range order {
		ordered = append(ordered, values[i])
	}
	return ordered
}

func TestScoresBesideCopiesStillRankTheRows(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{}, matrixOf(t, 1, 0, 0, 0, 0, 0, 0.1, 0.2, 0.3, 10, 10, 10, 10, 10, 10.1, 10.2, 10.3, -100))
		group, tolerance := []float64{1, 1, 1, 1, 1, 1.0 / 2, 1.0 / 4, 1.0 / 6}, approx.Tolerance{Abs: 1e-12}
		approx.Slices(t, slices.Concat(group, group, []float64{0}), model.Probabilities(), tolerance, "probabilities")
		approx.Slices(t, []float64{0, 1.0 / 2, 3.0 / 4, 5.0 / 6, 1 - 0.05/100}, model.OutlierScores()[12:], tolerance, "outlier scores")
		_, predicted, err := model.ApproximatePredict(ctx, matrixOf(t, 1, 0, -0.5))
		require.NoError(t, err)
		approx.Slices(t, []float64{1, 0.1}, predicted, tolerance, "predicted probabilities")

		alone := fitHDBSCAN(ctx, t, cluster.HDBSCAN{}, matrixOf(t, 1, 3.0, 3, 3, 3, 3, 3, 9))
		approx.Slices(t, []float64{0, 0.5}, alone.OutlierScores()[5:], tolerance, "the only row that is no copy")

		var rays [][]float64
		for i := range 40 {
			rays = append(rays, []float64{0.3 * float64(i+1), 0.7 * float64(i+1)})
		}
		rays = append(rays, []float64{0.3, 0.8}, []float64{0.3, 2}, []float64{-1, 0})
		for _, float32s := range []bool{false, true} {
			scores := fitHDBSCAN(ctx, t, cluster.HDBSCAN{Metric: data.Cosine}, reference.InPrecision(t, rays, float32s)).OutlierScores()
			approx.Slices(t, append(make([]float64, 40), 0.5), scores[:41], tolerance, "multiples of a row, and the nearest other")
			assert.IsIncreasing(t, append(scores[40:], math.Nextafter(1, 0)))
		}
	})
}

func TestAllowSingleClusterAppliesToEveryMethod(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, method := range []cluster.SelectionMethod{cluster.Leaf, cluster.ExcessOfMass} {
			settings, equal := cluster.HDBSCAN{ClusterSelectionMethod: method}, matrixOf(t, 2, slices.Repeat([]float64{1, 2}, 100)...)
			assert.Zero(t, fitHDBSCAN(ctx, t, settings, equal).NClusters(), "%s without the setting", method)
			settings.AllowSingleCluster = true
			assert.Equal(t, make([]int, 100), fitHDBSCAN(ctx, t, settings, equal).Labels(), "%s of equal rows", method)
			settings.MinSamples = 2
			line := matrixOf(t, 1, 0.0, 1, 2, 3, 4, 5, 7, 50)
			assert.Equal(t, []int{0, 0, 0, 0, 0, 0, -1, -1}, fitHDBSCAN(ctx, t, settings, line).Labels(), "%s of a line", method)
			settings.ClusterSelectionEpsilon = 3
			assert.Equal(t, []int{0, 0, 0, 0, 0, 0, 0, -1}, fitHDBSCAN(ctx, t, settings, line).Labels(), "%s with an epsilon", method)
		}
	})
}
