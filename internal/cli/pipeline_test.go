package cli

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestAPipelineIsItsStepsInTurn(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	succeed(t, "fit StandardScaler groups.csv --select a,b,c --result scaled.csv --keep kind")
	succeed(t, "fit PCA scaled.csv --set n_components=2 --result reduced.csv --keep kind")
	succeed(t, "fit LogisticRegression reduced.csv --target kind --set C=3 --out last")
	expectText(t, succeed(t, "fit standardscaler,pca,logisticregression groups.csv --select a,b,c --target kind --set n_components=2 --set C=3 --out m"),
		"Fitted StandardScaler,PCA,LogisticRegression", "components 2", "accuracy 1.0000")
	for _, method := range []string{"predict-proba", "decision-function"} {
		expectClose(t, numbers(t, succeed(t, method+" m groups.csv")), numbers(t, succeed(t, method+" last reduced.csv"))...)
	}
	expectOutput(t, "predict m groups.csv", strings.Repeat("oak\nash\nelm\n", 10))
	expectText(t, succeed(t, "inspect m --json"), `"estimator":"StandardScaler,PCA,LogisticRegression"`, `"pca__n_components":2`)

	x, err := estimators.FromRows([][]float64{{20, 0, 0}, {0, 20, 0}})
	require.NoError(t, err)
	model, err := estimators.Load[estimators.Predictor[[]int]]("m")
	require.NoError(t, err)
	got, err := model.Predict(t.Context(), x)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 0}, got, "the library predicts the places of oak and ash among the sorted classes")
}

func TestPipelineParameters(t *testing.T) {
	workspace(t)
	succeed(t, "fit PCA,PCA,KMeans points.npy --out m --set pca-1__whiten=true --set PCA-2__n_components=1 --set n_clusters=2 --set random_state=5")
	expectText(t, succeed(t, "inspect m --json"), `"kmeans__random_state":5`, `"pca-1__n_components":2,"pca-1__whiten":true,"pca-2__n_components":1,`)
	for line, cause := range map[string]string{
		"PCA,UMAP --set n_components=2":                       "write pca__n_components or umap__n_components",
		"PCA,UMAP --set pac__whiten=true":                     `did you mean "pca__whiten"?`,
		"PCA,UMAP --set whiten=true --set pca__whiten=false":  "give it once",
		"PCA,UMAP --set umap__n_components=0":                 "UMAP: n_components is 0",
		"HDBSCAN,PCA":                                         "can only be the last step",
		"PCA,":                                                "unknown estimator",
		"PCA,NearestNeighbors --result r.csv":                 "gpuaccel kneighbors",
		strings.Repeat("PCA,", maxSteps) + "PCA":              "at most 16 steps",
		"UMAP --set init=start.npy --result ./start.npy":      "would overwrite init",
		"UMAP --set precomputed_knn=g.csv --result ./g.csv":   "would overwrite precomputed_knn",
		"StandardScaler,KMeans --target 0 --set n_clusters=2": "has no target",
	} {
		refuse(t, exitUsage, "fit "+line+" points.npy", cause)
	}
	succeed(t, "fit "+strings.Repeat("PCA,", maxSteps-1)+"PCA points.npy --out m --result r.npy")
	expectClose(t, numbers(t, succeed(t, "inverse-transform m r.npy")), 0, 0, 0, 2, 8, 6, 8, 8)
}

func TestFromEmbeddingsToAPicture(t *testing.T) {
	const rows, cols = 90, 640 // wide enough that the rows outweigh every other upload
	gputest.GPU(t)
	workspace(t)
	x, err := estimators.FromSlice(rows, cols, groupedRows(rows, cols))
	require.NoError(t, err)
	table, err := dataio.NewTable(dataio.VectorColumn("embedding", x))
	require.NoError(t, err)
	require.NoError(t, dataio.Write(t.Context(), "e.parquet", table))
	var profile accel.Profile
	const fit = "fit PCA,UMAP,HDBSCAN e.parquet --set pca__n_components=3 --set n_epochs=20 --set min_cluster_size=20 --backend gpu --result map.csv"
	var stdout strings.Builder
	require.Zero(t, run(accel.WithProfile(t.Context(), &profile), strings.Fields(fit), &stdout, os.Stderr), "the status")
	expectText(t, stdout.String(), "ran on GPU", "clusters 3", "trustworthiness 0.")
	uploaded := int64(0)
	for _, method := range profile.Methods() {
		uploaded += method.UploadBytes
	}
	const size int64 = 4 * rows * cols
	assert.GreaterOrEqual(t, uploaded, size, profile.MethodTable())
	assert.Less(t, uploaded, 2*size, profile.MethodTable())
	expectText(t, readText(t, "map.csv"), "cluster,probability,outlier_score,umap_0,umap_1")
	succeed(t, "plot map.csv --out map.svg")
	expectText(t, readText(t, "map.svg"), ">umap_0<", ">30<")
}

func groupedRows(rows, cols int) []float32 {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, rows*cols)
	for i := range values {
		if values[i] = float32(random.NormFloat64()); i%cols == i/cols%3 {
			values[i] += 50
		}
	}
	return values
}

func TestUMAPTakesLabelsAStartAndAGraph(t *testing.T) {
	workspace(t)
	writeGroups(t, "groups.csv", 30)
	const fit = "fit UMAP groups.csv --select a,b,c --backend cpu --set n_epochs=20 --result r.npy "
	layout := func(flags string) string {
		succeed(t, fit+flags)
		return readText(t, "r.npy")
	}
	plain := layout("")
	succeed(t, "fit NearestNeighbors groups.csv --select a,b,c --out index")
	succeed(t, "kneighbors index -k 14 --out graph.parquet")
	assert.Equal(t, plain, layout("--set precomputed_knn=graph.parquet"), "the graph of kneighbors gives another layout")
	writeText(t, "start.npy", plain)
	assert.NotEqual(t, plain, layout("--set init=start.npy"), "the start changed nothing")
	writeText(t, "text.csv", "label\n"+strings.Repeat("a\nb\n-1\nb\na\n", 6))
	require.NoError(t, dataio.WriteNPYLabels("numbers.npy", slices.Repeat([]int{1, 2, -1, 2, 1}, 6)))
	byText := layout("--target text.csv")
	assert.NotEqual(t, plain, byText, "the labels changed nothing")
	assert.Equal(t, byText, layout("--target numbers.npy"), "labels as text and as numbers")
	refuse(t, exitFailure, fit+"--set precomputed_knn=points.npy", "row, neighbor and distance")
}

func TestDensityResults(t *testing.T) {
	workspace(t)
	writeText(t, "line.csv", "x\n0\n1\n2\n3\n50\n51\n52\n53\n500\n")
	expectText(t, succeed(t, "fit DBSCAN line.csv --set eps=1 --set min_samples=3 --result r.csv --out m"), "clusters 2", "noise 1 row (11.1%)")
	assert.Equal(t, "cluster,core\n0,0\n0,1\n0,1\n0,0\n1,0\n1,1\n1,1\n1,0\n-1,0\n", readText(t, "r.csv"))
	refuse(t, exitUsage, "predict m line.csv", "'gpuaccel fit --result'")

	succeed(t, "fit HDBSCAN line.csv --set min_cluster_size=4 --result r.csv --out m")
	m, err := estimators.Load[*estimators.HDBSCANModel]("m")
	require.NoError(t, err)
	for column, want := range map[string][]float64{"probability": m.Probabilities(), "outlier_score": m.OutlierScores()} {
		got, err := tableIn(t, "r.csv").Floats(column)
		require.NoError(t, err)
		expectClose(t, got, want...)
	}
	succeed(t, "predict m line.csv --out labels.npy")
	expectFile(t, "labels.npy", 1, 0, 0, 0, 0, 1, 1, 1, 1, -1)
}
