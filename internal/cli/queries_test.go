package cli

import (
	"encoding/json"
	"image/png"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

func TestKNeighbors(t *testing.T) {
	for _, backend := range []string{"cpu", "gpu"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "gpu" {
				gputest.GPU(t)
			}
			workspace(t)
			writeText(t, "line.csv", "x,y\n0,0\n1,0\n3,1\n7,1\n")
			writeText(t, "new.csv", "x\n2.5\n100\n")
			for _, estimator := range []string{"NearestNeighbors --drop y", "KNeighborsClassifier --target y", "KNeighborsRegressor --target y"} {
				succeed(t, "fit "+estimator+" line.csv --set n_neighbors=1 --out m")
				for flags, want := range map[string]string{
					"":                     "0,1,1\n1,0,1\n2,1,2\n3,2,4\n",
					"--radius 1":           "0,1,1\n1,0,1\n",
					"--radius 0":           "",
					"new.csv -k 2":         "0,2,0.5\n0,1,1.5\n1,3,93\n1,2,97\n",
					"new.csv --radius 1.5": "0,2,0.5\n0,1,1.5\n",
				} {
					expectOutput(t, "kneighbors m --backend "+backend+" "+flags, want)
				}
			}
		})
	}
}

func TestKNeighborsRefusals(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out centres")
	succeed(t, "fit NearestNeighbors points.npy --out m")
	refuse(t, exitUsage, "kneighbors centres", "has no kneighbors")
	refuse(t, exitUsage, "kneighbors m -k 1 --radius 1", "not both")
	refuse(t, exitUsage, "kneighbors m -k 0", "at least 1")
	refuse(t, exitUsage, "kneighbors m --drop 0", "need DATA")
	refuse(t, exitUsage, "kneighbors m points.npy --out points.npy", "would overwrite DATA")
	refuse(t, exitFailure, "kneighbors m -k 4", "at most 3")
	refuse(t, exitFailure, "kneighbors m", "n_neighbors is 5")
	refuse(t, exitFailure, "kneighbors m --radius 1 --out none.csv", "no row has a neighbour")
}

func expectScores(t *testing.T, line string, want map[string]float64) {
	t.Helper()
	var got map[string]float64
	require.NoError(t, json.Unmarshal([]byte(succeed(t, line+" --json")), &got))
	require.Len(t, got, len(want), line)
	for name, value := range want {
		require.Contains(t, got, name, line)
		approx.Equal(t, value, got[name], approx.Tolerance{Abs: 1e-9}, "%s: %s", line, name)
	}
}

func TestScore(t *testing.T) {
	workspace(t)
	writeText(t, "train.csv", "x,y\n0,0\n1,2\n")
	writeText(t, "test.csv", "y,w,x\n0,1,0\n4,1,1\n2,0,9\n")
	succeed(t, "fit LinearRegression train.csv --target y --out m")
	expectScores(t, "score m test.csv --weights w", map[string]float64{"r2": 0.5, "mean_squared_error": 2, "mean_absolute_error": 1})
	expectScores(t, "score m test.csv --metric mean_absolute_error", map[string]float64{"mean_absolute_error": 6})
	refuse(t, exitUsage, "score m test.csv --metric mean_square_error", `did you mean "mean_squared_error"?`)
	refuse(t, exitUsage, "score m points.npy", "lacks y")

	// The test file has one class, which must keep the number that it had in the fit.
	writeText(t, "trees.csv", trees)
	writeText(t, "oaks.csv", "height,girth,kind\n1,5,oak\n2,4,oak\n3,5,oak\n9,1,oak\n")
	succeed(t, fitTrees+"--out m")
	expectScores(t, "score m oaks.csv --metric accuracy_score,recall", map[string]float64{"accuracy": 0.75, "recall": 0.75})
	stdout, stderr := expectStatus(t, 0, "score m oaks.csv")
	expectText(t, stdout, "accuracy 0.75", "log_loss")
	expectText(t, stderr, "roc_auc is left out")
	refuse(t, exitFailure, "score m oaks.csv --metric roc_auc", "roc_auc")
	refuse(t, exitFailure, "score m trees.csv --target id", "none of the model's classes")

	succeed(t, fitPoints+"--out m")
	require.NoError(t, dataio.WriteNPYLabels("truth.npy", []int{7, 7, 3, 3}))
	expectScores(t, "score m points.npy --target truth.npy", map[string]float64{
		"inertia": 4, "adjusted_rand": 1, "silhouette": 1 - 2/(10+math.Sqrt(128)) - 2/(10+math.Sqrt(80)),
	})
	refuse(t, exitUsage, "score m points.npy --metric adjusted_rand", "needs --target")
	refuse(t, exitUsage, "score m points.npy --metric silhouette --weights truth.npy", "takes no --weights")

	writeGroups(t, "groups.csv", 30)
	succeed(t, "fit PCA groups.csv --select a,b,c --out m")
	expectScores(t, "score m groups.csv --sample-size 20", map[string]float64{"trustworthiness": 1})
	succeed(t, "fit Normalizer points.npy --out m")
	refuse(t, exitUsage, "score m points.npy", "has no score")
}

func TestPlot(t *testing.T) {
	workspace(t)
	writeText(t, "trees.csv", trees)
	succeed(t, "plot trees.csv --labels kind --title Trees --out p.svg")
	expectText(t, readText(t, "p.svg"), ">Trees<", ">ash, white<", ">girth<")

	succeed(t, fitPoints+"--result clusters.csv")
	succeed(t, "plot points.npy --labels clusters.csv --width 400 --out p.png")
	file, err := os.Open("p.png")
	require.NoError(t, err)
	defer file.Close()
	size, err := png.DecodeConfig(file)
	require.NoError(t, err)
	assert.Equal(t, []int{400, 300}, []int{size.Width, size.Height})
	writeGroups(t, "groups.csv", 9)
	refuse(t, exitFailure, "plot groups.csv --out p.png", "Choose two with --select")
	refuse(t, exitUsage, "plot points.npy", "--out is missing")
	refuse(t, exitUsage, "plot points.npy --out p.jpg", "png")
	refuse(t, exitUsage, "plot points.npy --out p.png --width 1", "--width is 1")
}

func TestKNeighborsAtARecall(t *testing.T) {
	recalltest.SmallBuilds(t)
	workspace(t)
	x, err := data.FromSlice(400, 17, recalltest.Embeddings(1, 400, 17, 3, 7).Float32s)
	require.NoError(t, err)
	require.NoError(t, dataio.WriteNPY("rows.npy", x))
	succeed(t, "fit NearestNeighbors rows.npy --set recall=0.8 --set compress=true --out m")
	assert.Regexp(t, `recall +0\.[89]\d+ at 5 neighbours`, succeed(t, "inspect m"))
	assert.Regexp(t, `"measured_recall":0\.[89]`, succeed(t, "inspect m --json"))
	assert.Equal(t, 400*5, strings.Count(succeed(t, "kneighbors m"), "\n"))
	refuse(t, exitUsage, "fit NearestNeighbors rows.npy --set recall=95 --out m", "recall")
}
