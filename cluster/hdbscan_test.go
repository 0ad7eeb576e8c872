package cluster_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// nested has two groups of three that split at distance 2, a third group that splits from them at 32,
// and a row that falls out at 64.
var nested = []float64{0, 0.5, 2, 4, 5.5, 6, 38, 39, 43, 107}

var singleLinkage = cluster.HDBSCAN{MinClusterSize: 3, MinSamples: 1}

func TestHDBSCANSelection(t *testing.T) {
	with := func(change func(*cluster.HDBSCAN)) cluster.HDBSCAN {
		settings := singleLinkage
		change(&settings)
		return settings
	}
	coarse, fine := []int{0, 0, 0, 0, 0, 0, 1, 1, 1, -1}, []int{0, 0, 0, 1, 1, 1, 2, 2, 2, -1}
	for settings, want := range map[cluster.HDBSCAN][]int{
		singleLinkage: coarse,
		with(func(h *cluster.HDBSCAN) { h.ClusterSelectionMethod = cluster.Leaf }):                               fine,
		with(func(h *cluster.HDBSCAN) { h.ClusterSelectionMethod, h.ClusterSelectionEpsilon = cluster.Leaf, 3 }): coarse,
		with(func(h *cluster.HDBSCAN) { h.MaxClusterSize = 5 }):                                                  fine,
		with(func(h *cluster.HDBSCAN) { h.ClusterSelectionEpsilon = 40 }):                                        coarse,
		with(func(h *cluster.HDBSCAN) { h.ClusterSelectionEpsilon, h.AllowSingleCluster = 40, true }):            {0, 0, 0, 0, 0, 0, 0, 0, 0, -1},
		with(func(h *cluster.HDBSCAN) { h.MinClusterSize = 6 }):                                                  slices.Repeat([]int{-1}, 10),
		with(func(h *cluster.HDBSCAN) { h.MinClusterSize, h.AllowSingleCluster = 6, true }):                      {0, 0, 0, 0, 0, 0, -1, -1, -1, -1},
	} {
		assert.Equal(t, want, fitHDBSCAN(gputest.CPU(t), t, settings, matrixOf(t, 1, nested...)).Labels(), "%+v", settings)
	}
}

func TestHDBSCANAlpha(t *testing.T) {
	// The groups are 8 apart and each core distance is 1, so they split at 8 / Alpha unless that is under 1.
	ctx, x := gputest.CPU(t), matrixOf(t, 1, 0, 1, 2, 10, 11, 12.0)
	model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 3, MinSamples: 2, Alpha: 2}, x)
	file, err := model.MarshalBinary()
	require.NoError(t, err)
	loaded := new(cluster.HDBSCANModel)
	require.NoError(t, loaded.UnmarshalBinary(file))
	tree := loaded.CondensedTree()
	assert.Equal(t, 2.0, loaded.Settings().Alpha)
	assert.Equal(t, 1.0, tree[0].Lambda, "a row's lambda")
	assert.Equal(t, 0.25, tree[6].Lambda, "the split's lambda")
	_, probabilities, err := loaded.ApproximatePredict(ctx, matrixOf(t, 1, 0.5, -2, -4.0))
	require.NoError(t, err)
	approx.Slices(t, []float64{1, 0.5, 0}, probabilities, approx.Tolerance{}, "probabilities")
}

func TestHDBSCANHierarchyAndPredictions(t *testing.T) {
	defer func(most int) { backend.MaxBatchResults = most }(backend.MaxBatchResults)
	backend.MaxBatchResults = 4
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fitHDBSCAN(ctx, t, singleLinkage, matrixOf(t, 1, nested...))
		require.Equal(t, []cluster.CondensedEdge{
			{Parent: 10, Child: 9, Lambda: 1.0 / 64, ChildSize: 1},
			{Parent: 10, Child: 11, Lambda: 1.0 / 32, ChildSize: 3},
			{Parent: 10, Child: 12, Lambda: 1.0 / 32, ChildSize: 6},
			{Parent: 12, Child: 13, Lambda: 0.5, ChildSize: 3},
			{Parent: 12, Child: 14, Lambda: 0.5, ChildSize: 3},
		}, model.CondensedTree()[9:], "the edges past the ninth row")
		approx.Slices(t, append(make([]float64, 9), 1-1.5/64), model.OutlierScores(), approx.Tolerance{}, "outlier scores")
		labels, probabilities, err := model.ApproximatePredict(ctx, matrixOf(t, 1, 3, -8, 51, -40, 107.0))
		require.NoError(t, err)
		require.Equal(t, []int{0, 0, 1, -1, -1}, labels, "labels")
		approx.Slices(t, []float64{1, 0.25, 0.5, 0, 0}, probabilities, approx.Tolerance{}, "probabilities")
	})
}

func TestDensityModelsSurviveAFile(t *testing.T) {
	ctx, x := gputest.CPU(t), matrixOf(t, 1, append(nested, 6, 6, 6)...)
	tree, flat := fitHDBSCAN(ctx, t, singleLinkage, x), fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: 1.5, MinSamples: 3}, x)
	treeFile, err := tree.MarshalBinary()
	require.NoError(t, err)
	flatFile, err := flat.MarshalBinary()
	require.NoError(t, err)

	loadedTree := new(cluster.HDBSCANModel)
	require.NoError(t, loadedTree.UnmarshalBinary(treeFile))
	requireSameHierarchy(t, tree, loadedTree)
	assert.Equal(t, tree.Settings(), loadedTree.Settings())
	assert.Equal(t, tree.Placement(), loadedTree.Placement())
	predicted, err := loadedTree.Predict(ctx, x)
	require.NoError(t, err)
	assert.Equal(t, tree.Labels(), predicted)
	assert.Error(t, loadedTree.UnmarshalBinary(treeFile), "loading into a fitted model")

	loadedFlat := new(cluster.DBSCANModel)
	require.NoError(t, loadedFlat.UnmarshalBinary(flatFile))
	assert.Equal(t, flat.Labels(), loadedFlat.Labels())
	assert.Equal(t, flat.CoreSampleIndices(), loadedFlat.CoreSampleIndices())
	assert.Equal(t, flat.Settings(), loadedFlat.Settings())
	assert.Equal(t, 2, loadedFlat.NClusters())
	assert.Error(t, loadedFlat.UnmarshalBinary(flatFile), "loading into a fitted model")
}

func TestAFileWithABrokenHierarchyIsRefused(t *testing.T) {
	load := func(rowClusters, parents []int32, lambdas []float64) error {
		rows := []float64{0, 1}
		encoded, err := modelfile.Encode(modelfile.Contents{
			Estimator: "HDBSCAN", Params: map[string]any{"min_cluster_size": 2, "min_samples": 1, "metric": "cosine", "cluster_selection_method": "eom"},
			Arrays: []modelfile.Array{
				modelfile.Bind("x64", &rows, new(2), new(1)), modelfile.Bind("core_keys", &rows), modelfile.Bind("row_clusters", &rowClusters),
				modelfile.Bind("row_lambdas", &lambdas), modelfile.Bind("cluster_parents", &parents), modelfile.Bind("cluster_lambdas", &rows),
			},
		})
		require.NoError(t, err)
		return new(cluster.HDBSCANModel).UnmarshalBinary(encoded)
	}
	rowClusters, parents, lambdas := []int32{0, 1}, []int32{-1, 0}, []float64{1, 2}
	require.NoError(t, load(rowClusters, parents, lambdas))
	for i, err := range []error{
		load([]int32{0, 2}, parents, lambdas), load(rowClusters[:1], parents, lambdas), load(rowClusters, []int32{-1, 1}, lambdas),
		load(rowClusters, []int32{-1, -1}, lambdas), load(rowClusters, nil, lambdas), load(rowClusters, parents, []float64{1, -2}),
	} {
		assert.ErrorIs(t, err, modelfile.ErrDamaged, "file %d", i)
	}
}
