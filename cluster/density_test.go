package cluster_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func fitDBSCAN(ctx context.Context, t rapid.TB, settings cluster.DBSCAN, x mat.Matrix, opts ...data.FitOption) *cluster.DBSCANModel {
	t.Helper()
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

func fitHDBSCAN(ctx context.Context, t rapid.TB, settings cluster.HDBSCAN, x mat.Matrix) *cluster.HDBSCANModel {
	t.Helper()
	model, err := settings.Fit(ctx, x)
	require.NoError(t, err)
	return model
}

func requireSameHierarchy(t rapid.TB, want, got *cluster.HDBSCANModel) {
	t.Helper()
	require.Equal(t, want.CondensedTree(), got.CondensedTree(), "the condensed tree")
	require.Equal(t, want.Labels(), got.Labels(), "labels")
	approx.Slices(t, want.Probabilities(), got.Probabilities(), approx.Tolerance{}, "probabilities")
	approx.Slices(t, want.OutlierScores(), got.OutlierScores(), approx.Tolerance{}, "outlier scores")
}

func TestDBSCANReferenceCases(t *testing.T) {
	reference.Run(t, "dbscan.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			Eps        float64
			MinSamples int `json:"min_samples"`
			Metric     data.Metric
			Algorithm  string // which changes no answer
		}
		c.Decode(t, &p)
		model := fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: p.Eps, MinSamples: p.MinSamples, Metric: p.Metric}, c.Matrix(t, "X"), data.WithWeights(c.SampleWeight))
		if key := "core_sample_indices"; len(c.Expected[key].([]any)) == 0 { // reference.Rule fails any empty result
			require.Empty(t, model.CoreSampleIndices())
			delete(c.Tolerance, key)
			delete(c.Tolerance32, key)
		}
		return reference.Results{
			"labels": reference.Numbers(model.Labels()), "core_sample_indices": reference.Numbers(model.CoreSampleIndices()),
			"n_clusters": {float64(model.NClusters())},
		}, nil
	})
}

func TestHDBSCANReferenceCases(t *testing.T) {
	reference.Run(t, "hdbscan.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var p struct {
			MinClusterSize          int     `json:"min_cluster_size"`
			MinSamples              int     `json:"min_samples"`
			ClusterSelectionEpsilon float64 `json:"cluster_selection_epsilon"`
			MaxClusterSize          int     `json:"max_cluster_size"`
			Metric                  data.Metric
			Alpha                   float64
			ClusterSelectionMethod  cluster.SelectionMethod `json:"cluster_selection_method"`
			AllowSingleCluster      bool                    `json:"allow_single_cluster"`
		}
		c.Decode(t, &p)
		model, err := cluster.HDBSCAN(p).Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		return reference.Results{"labels": reference.Numbers(model.Labels()), "probabilities": model.Probabilities(), "n_clusters": {float64(model.NClusters())}}, nil
	})
}

func uniform(n, cols int) []float32 {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float32, n*cols)
	for i := range values {
		values[i] = random.Float32()
	}
	return values
}

func TestDensityHardInputs(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		n := 50000
		if path.Base(t.Name()) == "gpu" && !gputest.Thorough(t) {
			n = 1500
		}
		for cols, eps := range map[int]float64{2: 2, 20: 5} {
			model := fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: eps}, matrixOf(t, cols, uniform(n, cols)...))
			require.Equal(t, make([]int, n), model.Labels(), "rows of %d columns that are all within Eps", cols)
		}

		line := matrixOf(t, 1, reference.Numbers(rand.New(rand.NewPCG(2, 2)).Perm(1000))...)
		chain := fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: 1, MinSamples: 3}, line)
		require.Equal(t, make([]int, 1000), chain.Labels(), "a shuffled line")
		require.Len(t, chain.CoreSampleIndices(), 998, "every point of the line but its ends is a core point")

		thirds := fitDBSCAN(ctx, t, cluster.DBSCAN{MinSamples: 1}, matrixOf(t, 1, 0.0, 0, 0, 9, 9, 20, 30),
			data.WithWeights([]float64{1.0 / 3, 1.0 / 3, 1.0 / 3, 0.5, 0.5 - 1e-15, 1e300, 0}))
		require.Equal(t, []int{0, 0, 0, -1, -1, 1, -1}, thirds.Labels(), "weights at the threshold")

		fours := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 4}, matrixOf(t, 1, 0.0, 1, 2, 3, 50, 51, 52, 53))
		require.Equal(t, []int{0, 0, 0, 0, 1, 1, 1, 1}, fours.Labels(), "rows that count themselves")

		copies, want := make([]float32, n), make([]int, n)
		for i := range copies {
			copies[i], want[i] = float32(i%3), i%3
		}
		duplicates := fitHDBSCAN(ctx, t, cluster.HDBSCAN{}, matrixOf(t, 1, copies...))
		require.Equal(t, want, duplicates.Labels(), "many duplicates")
		approx.Slices(t, make([]float64, n), duplicates.OutlierScores(), approx.Tolerance{}, "their outlier scores")
	})
}

func TestDensityIsTheSameForAnyWorkersAndBackEnd(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cols := range gputest.QuickCases(2, 3, 40, 8, 100, 150) {
		eps := map[int]float64{3: 0.4, 8: 1.7, 40: 7.5, 100: 13, 150: 16.3}[cols]
		n, onGPU := 6000/(1+cols/20), 900
		if gputest.Large(t) {
			onGPU = 5 * n
		}
		rows := blobs(3, max(n, onGPU), cols, 30)
		fit := func(ctx context.Context, x *data.Matrix) (*cluster.HDBSCANModel, []int) {
			return fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 10, MinSamples: 4}, x), fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: eps}, x).Labels()
		}
		compare := func(ctx context.Context, x, given *data.Matrix, referenceWorkers int) {
			runtime.GOMAXPROCS(referenceWorkers)
			tree, labels := fit(gputest.CPU(t), x)
			require.GreaterOrEqual(t, tree.NClusters(), 2, "%d columns give HDBSCAN too few clusters to compare", cols)
			require.NotEqual(t, slices.Min(labels), slices.Max(labels), "%d columns give DBSCAN too few clusters to compare", cols)
			runtime.GOMAXPROCS(8)
			gotTree, gotLabels := fit(ctx, given)
			requireSameHierarchy(t, tree, gotTree)
			require.Equal(t, labels, gotLabels, "DBSCAN's labels for %d columns", cols)
		}
		x, forGPU := reference.InPrecision(t, rows[:n], true), reference.InPrecision(t, rows[:onGPU], true)
		compare(gputest.CPU(t), x, x, 1)
		compare(gputest.GPU(t), forGPU, onDevice(gputest.GPU(t), t, forGPU), 16)
	}
}

func TestDensityFallsBackWhenTheRowsDoNotFit(t *testing.T) {
	x := matrixOf(t, 20, uniform(1000, 20)...)
	ctx := memres.WithResource(accel.WithMode(gputest.GPU(t), accel.Auto), memres.Limit(memres.Default(), 16<<10))
	model := fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: 1.1}, onDevice(gputest.GPU(t), t, x))
	require.Equal(t, accel.OutOfMemory, model.Placement().Reason)
	require.Equal(t, fitDBSCAN(gputest.CPU(t), t, cluster.DBSCAN{Eps: 1.1}, x).Labels(), model.Labels(), "labels")
}

func TestDensityFaults(t *testing.T) {
	for _, cols := range []int{1, 17} {
		values := make([]float64, 12*cols)
		for i, v := range []float64{0, 1, 2, 3, 4, 5, 50, 51, 52, 53, 54, 55} {
			values[i*cols] = v
		}
		x := matrixOf(t, cols, values...)
		t.Run(fmt.Sprint("DBSCAN/", cols), func(t *testing.T) {
			faults.Run(t, 0, func(ctx context.Context) (any, error) {
				model, err := cluster.DBSCAN{Eps: 1, MinSamples: 3}.Fit(ctx, x)
				if err != nil {
					return nil, err
				}
				return model.Labels(), nil
			})
		})
		t.Run(fmt.Sprint("HDBSCAN/", cols), func(t *testing.T) {
			faults.Run(t, 0, func(ctx context.Context) (any, error) {
				model, err := cluster.HDBSCAN{MinClusterSize: 2}.Fit(ctx, x)
				if err != nil {
					return nil, err
				}
				return model.CondensedTree(), nil
			})
		})
	}
}

func TestDensityRefusesBadInput(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		x, wide := matrixOf(t, 1, 0.0, 1, 2, 3, 4), make([]float64, 5*20)
		wide[41] = math.Inf(-1)
		assertInvalidPrefix := func(err error, prefix string) {
			t.Helper()
			require.ErrorIs(t, err, data.ErrInvalidInput, prefix)
			assert.True(t, strings.HasPrefix(err.Error(), prefix), "%q does not start with %q", err, prefix)
		}
		_, err := cluster.DBSCAN{Eps: -1}.Fit(ctx, x)
		assertInvalidPrefix(err, "DBSCAN.Fit: Eps is -1")
		_, err = cluster.DBSCAN{Eps: math.NaN()}.Fit(ctx, x)
		assertInvalidPrefix(err, "DBSCAN.Fit: Eps is NaN")
		_, err = cluster.DBSCAN{Metric: data.InnerProduct}.Fit(ctx, x)
		assertInvalidPrefix(err, `DBSCAN.Fit: Metric is "inner_product"`)
		_, err = cluster.DBSCAN{}.Fit(ctx, x, data.WithWeights([]float64{1, 1, 1, 1, -1}))
		assertInvalidPrefix(err, "DBSCAN.Fit: weights has -1 at row 4")
		_, err = cluster.DBSCAN{}.Fit(ctx, matrixOf(t, 1, 0, math.NaN()))
		assertInvalidPrefix(err, "DBSCAN.Fit: X has NaN at row 1")
		_, err = cluster.DBSCAN{}.Fit(ctx, matrixOf(t, 20, wide...))
		assertInvalidPrefix(err, "DBSCAN.Fit: X has -Inf at row 2, column 1")
		_, err = cluster.HDBSCAN{}.Fit(ctx, matrixOf(t, 20, wide...))
		assertInvalidPrefix(err, "HDBSCAN.Fit: X has -Inf at row 2, column 1")
		_, err = cluster.DBSCAN{}.Fit(ctx, matrixOf(t, 1, 0, 1e-200))
		assertInvalidPrefix(err, "DBSCAN.Fit: invalid input: the largest")
		_, err = cluster.HDBSCAN{MinClusterSize: 1}.Fit(ctx, x)
		assertInvalidPrefix(err, "HDBSCAN.Fit: MinClusterSize is 1")
		_, err = cluster.HDBSCAN{Alpha: -1}.Fit(ctx, x)
		assertInvalidPrefix(err, "HDBSCAN.Fit: Alpha is -1")
		_, err = cluster.HDBSCAN{MinClusterSize: 6}.Fit(ctx, x)
		assertInvalidPrefix(err, "HDBSCAN.Fit: MinSamples is 6")
		_, err = cluster.HDBSCAN{MaxClusterSize: 9, ClusterSelectionMethod: cluster.Leaf}.Fit(ctx, x)
		assertInvalidPrefix(err, "HDBSCAN.Fit: MaxClusterSize is 9")
		_, err = cluster.HDBSCAN{}.Fit(ctx, x, data.WithWeights(slices.Repeat([]float64{1}, 5)))
		assertInvalidPrefix(err, "HDBSCAN.Fit: invalid input: it does not")
		_, err = cluster.HDBSCAN{}.Fit(ctx, nil)
		assertInvalidPrefix(err, "HDBSCAN.Fit: the matrix is empty")
		_, err = fitHDBSCAN(ctx, t, cluster.HDBSCAN{}, x).Predict(ctx, matrixOf(t, 20, wide...))
		assertInvalidPrefix(err, "HDBSCAN.Predict: the number of columns in X ")
		_, err = (*cluster.HDBSCANModel)(nil).Predict(ctx, x)
		assert.ErrorIs(t, err, data.ErrNotFitted)
	})
}
