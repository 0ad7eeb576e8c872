package cluster_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// Two groups of three that part at 2, a third that parts from them at 32, and a row that leaves at 64.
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
		if got := fitHDBSCAN(gputest.CPU(t), t, settings, matrixOf(t, 1, nested...)).Labels(); !slices.Equal(got, want) {
			t.Errorf("%+v: got %v, want %v", settings, got, want)
		}
	}
}

func TestHDBSCANAlpha(t *testing.T) {
	// The groups are 8 apart and each core distance is 1, so they part at 8 / Alpha unless that is under 1.
	ctx, x := gputest.CPU(t), matrixOf(t, 1, 0, 1, 2, 10, 11, 12.0)
	model := fitHDBSCAN(ctx, t, cluster.HDBSCAN{MinClusterSize: 3, MinSamples: 2, Alpha: 2}, x)
	file, err := model.MarshalBinary()
	loaded := new(cluster.HDBSCANModel)
	if err := errors.Join(err, loaded.UnmarshalBinary(file)); err != nil {
		t.Fatal(err)
	}
	tree := loaded.CondensedTree()
	sameSlice(t, "Alpha, a row's lambda and the split's", []float64{loaded.Settings().Alpha, tree[0].Lambda, tree[6].Lambda}, []float64{2, 1, 0.25})
	_, probabilities, err := loaded.ApproximatePredict(ctx, matrixOf(t, 1, 0.5, -2, -4.0))
	if err != nil {
		t.Fatal(err)
	}
	sameSlice(t, "probabilities", probabilities, []float64{1, 0.5, 0})
}

func TestHDBSCANHierarchyAndPredictions(t *testing.T) {
	defer func(most int) { backend.MaxBatchResults = most }(backend.MaxBatchResults)
	backend.MaxBatchResults = 4
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		model := fitHDBSCAN(ctx, t, singleLinkage, matrixOf(t, 1, nested...))
		sameSlice(t, "the edges past the ninth row", model.CondensedTree()[9:], []cluster.CondensedEdge{
			{Parent: 10, Child: 9, Lambda: 1.0 / 64, ChildSize: 1},
			{Parent: 10, Child: 11, Lambda: 1.0 / 32, ChildSize: 3},
			{Parent: 10, Child: 12, Lambda: 1.0 / 32, ChildSize: 6},
			{Parent: 12, Child: 13, Lambda: 0.5, ChildSize: 3},
			{Parent: 12, Child: 14, Lambda: 0.5, ChildSize: 3},
		})
		sameSlice(t, "outlier scores", model.OutlierScores(), append(make([]float64, 9), 1-1.5/64))
		labels, probabilities, err := model.ApproximatePredict(ctx, matrixOf(t, 1, 3, -8, 51, -40, 107.0))
		if err != nil {
			t.Fatal(err)
		}
		sameSlice(t, "labels", labels, []int{0, 0, 1, -1, -1})
		sameSlice(t, "probabilities", probabilities, []float64{1, 0.25, 0.5, 0, 0})
	})
}

func TestDensityModelsSurviveAFile(t *testing.T) {
	ctx, x := gputest.CPU(t), matrixOf(t, 1, append(nested, 6, 6, 6)...)
	tree, flat := fitHDBSCAN(ctx, t, singleLinkage, x), fitDBSCAN(ctx, t, cluster.DBSCAN{Eps: 1.5, MinSamples: 3}, x)
	treeFile, treeErr := tree.MarshalBinary()
	flatFile, flatErr := flat.MarshalBinary()
	loadedTree, loadedFlat := new(cluster.HDBSCANModel), new(cluster.DBSCANModel)
	if err := errors.Join(treeErr, flatErr, loadedTree.UnmarshalBinary(treeFile), loadedFlat.UnmarshalBinary(flatFile)); err != nil {
		t.Fatal(err)
	}
	sameHierarchy(t, loadedTree, tree)
	sameSlice(t, "DBSCAN's rows", append(loadedFlat.Labels(), loadedFlat.CoreSampleIndices()...), append(flat.Labels(), flat.CoreSampleIndices()...))
	sameSlice(t, "the rest", []any{loadedTree.Settings(), loadedTree.Placement(), loadedFlat.Settings(), loadedFlat.NClusters()},
		[]any{tree.Settings(), tree.Placement(), flat.Settings(), 2})
	predicted, err := loadedTree.Predict(ctx, x)
	if err != nil || loadedTree.UnmarshalBinary(treeFile) == nil || loadedFlat.UnmarshalBinary(flatFile) == nil {
		t.Fatal("a loaded model must predict, and refuse another file: ", err)
	}
	sameSlice(t, "predictions", predicted, tree.Labels())
}

func TestAFileWithABrokenHierarchyIsRefused(t *testing.T) {
	load := func(homes, parents []int32, lambdas []float64) error {
		rows := []float64{0, 1}
		encoded, err := modelfile.Encode(modelfile.Contents{
			Estimator: "HDBSCAN", Params: map[string]any{"min_cluster_size": 2, "min_samples": 1, "metric": "cosine", "cluster_selection_method": "eom"},
			Arrays: []modelfile.Array{
				modelfile.Bind("x64", &rows, new(2), new(1)), modelfile.Bind("core_keys", &rows), modelfile.Bind("row_clusters", &homes),
				modelfile.Bind("row_lambdas", &lambdas), modelfile.Bind("cluster_parents", &parents), modelfile.Bind("cluster_lambdas", &rows),
			},
		})
		return errors.Join(err, new(cluster.HDBSCANModel).UnmarshalBinary(encoded))
	}
	homes, parents, lambdas := []int32{0, 1}, []int32{-1, 0}, []float64{1, 2}
	if err := load(homes, parents, lambdas); err != nil {
		t.Fatal(err)
	}
	for i, err := range []error{
		load([]int32{0, 2}, parents, lambdas), load(homes[:1], parents, lambdas), load(homes, []int32{-1, 1}, lambdas),
		load(homes, []int32{-1, -1}, lambdas), load(homes, nil, lambdas), load(homes, parents, []float64{1, -2}),
	} {
		if !errors.Is(err, modelfile.ErrDamaged) {
			t.Errorf("file %d: got %v", i, err)
		}
	}
}
