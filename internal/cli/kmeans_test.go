package cli

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func TestKMeansFromFitToTransform(t *testing.T) {
	for backend, place := range map[string]string{"auto": "CPU (", "cpu": "CPU (disabled", "gpu": "GPU ("} {
		t.Run(backend, func(t *testing.T) {
			if backend == "gpu" {
				gputest.GPU(t)
			}
			workspace(t)
			on := " --backend " + backend
			expectText(t, succeed(t, fitPoints+"--out m --result labels.npy"+on),
				"4 rows x 2 columns", "ran on "+place, "time", "iterations 2", "converged yes", "inertia 4")
			expectFile(t, "labels.npy", 1, 0, 0, 1, 1)
			expectText(t, succeed(t, "inspect m"), "fitted on "+place, "n_clusters 2", "cluster_centers 2 x 2 array")

			writeRows(t, "new.npy", [][]float32{{8, 7}, {4, 4}, {0, 1}})
			succeed(t, "predict --out labels.npy m new.npy"+on)
			expectFile(t, "labels.npy", 1, 1, 0, 0)
			succeed(t, "transform m new.npy --out distances.npy"+on)
			expectFile(t, "distances.npy", 2, 10, 0, 5, 5, 0, 10)
			assert.True(t, readMatrix(t, "distances.npy").IsFloat32(), "float32 did not stay float32")
			for line, want := range map[string]string{
				"predict m new.npy" + on:   "1\n0\n0\n",
				"transform m new.npy" + on: "10,0\n5,5\n0,10\n",
				"inspect m --json": `{"estimator":"KMeans",` +
					`"params":{"init":[[0,0],[9,9]],"max_iter":300,"n_clusters":2,"n_init":1,"random_state":0,"tol":0.0001},` +
					`"attributes":{"cluster_centers":[[0,1],[8,7]],"inertia":4,"labels":[0,0,1,1],"n_features_in":2,"n_iter":2}}` + "\n",
			} {
				expectOutput(t, line, want)
			}
		})
	}
}

func TestKMeansParameters(t *testing.T) {
	workspace(t)
	writeText(t, "p.json", "\uFEFF"+`{"n_clusters": 3.0, "max_iter": 7, "n_init": "auto", "random_state": null}`)
	for flags, want := range map[string]string{
		"":                        `{"init":"k-means++","max_iter":7,"n_clusters":3,"n_init":1,"random_state":0,"tol":0.0001}`,
		"max_iter=1e2 tol=0":      `"max_iter":100,"n_clusters":3,"n_init":1,"random_state":0,"tol":0}`,
		"init=random n_init=auto": `{"init":"random","max_iter":7,"n_clusters":3,"n_init":10,`,
		"n_init=0 n_init=2 tol=.5 random_state=4294967295":             `"n_init":2,"random_state":4294967295,"tol":0.5}`,
		"random_state=None algorithm=elkan copy_x=False verbose=false": `"random_state":0`,
	} {
		sets := strings.Join(append([]string{""}, strings.Fields(flags)...), " --set ")
		succeed(t, "fit kMEANS points.npy --out m"+sets+" --params p.json")
		expectText(t, succeed(t, "inspect --json m"), want)
	}
	stdout, stderr := expectStatus(t, 0, fitPoints+"--set max_iter=1 --set n_init=5")
	expectText(t, stdout, "converged no", "not saved")
	expectText(t, stderr, "one run, not n_init=5")
}

func TestKMeansRefusesBadParameters(t *testing.T) {
	workspace(t)
	for _, assignment := range []string{
		"n_clusters=0", "n_clusters=2.5", "n_clusters=1e30", "n_clusters=true", "n_clusters=null", "max_iter=0", "n_init=0",
		"n_init=-1", "tol=-1", "tol=NaN", "tol=1e999", "random_state=-1", "random_state=4294967296", "init=best", "init=",
		"init=[]", "init=[1,2]", "init=[[1,2],[3]]", "init=[[1,null]]", "algorithm=full", "copy_x=2", "verbose=-1",
	} {
		name, _, _ := strings.Cut(assignment, "=")
		refuse(t, exitUsage, "fit KMeans absent.npy --set "+assignment, "gpuaccel: "+name+" is ")
	}
	writeText(t, "null.json", "null")
	writeText(t, "two.json", "{} {}")
	refuse(t, exitUsage, fitPoints+"--set k=2", `no parameter "k"; it has n_clusters, init,`)
	refuse(t, exitUsage, fitPoints+"--set tol", "name=value")
	refuse(t, exitUsage, fitPoints+"--params null.json", "must hold an object")
	refuse(t, exitUsage, fitPoints+"--params two.json", "not valid JSON")
	refuse(t, exitFailure, fitPoints+"--params absent.json", "absent.json")
	refuse(t, exitFailure, "fit KMeans points.npy", "n_clusters is 8")
	refuse(t, exitFailure, fitPoints+"--set n_clusters=3", "rows in init is 2, but must be 3")
}

func TestKMeansRefusesBadFiles(t *testing.T) {
	workspace(t)
	succeed(t, fitPoints+"--out m")
	writeText(t, "cut", readText(t, "m")[:100])
	writeRows(t, "wide.npy", [][]float64{{1, 2, 3}})
	writeRows(t, "nan.npy", [][]float64{{1, 2}, {3, math.NaN()}})
	for line, cause := range map[string]string{
		"fit KMeans absent.npy --out new":                 "absent.npy",
		"fit KMeans m --out new":                          "it is a saved model, not data",
		"fit KMeans nan.npy --set n_clusters=1 --out new": "nan.npy has NaN at row 1, column 1",
		"predict m nan.npy --out new":                     "NaN at row 1, column 1",
		"transform m wide.npy --out new":                  "is 3, but must be 2",
		"predict points.npy m":                            "points.npy: not a gpuaccel model file",
		"inspect cut":                                     "cut: the model file is truncated",
		"inspect absent":                                  "absent",
	} {
		refuse(t, exitFailure, line, cause)
	}
	refuse(t, exitUsage, "predict-proba m points.npy --out new", "has no predict-proba; use predict or transform")
	expectFileCount(t, 5)
}

func TestParametersMayBeUTF16(t *testing.T) {
	workspace(t)
	writeText(t, "p.json", "\xff\xfe"+strings.Join(strings.Split(`{"n_clusters": 2}`, ""), "\x00")+"\x00")
	succeed(t, "fit KMeans points.npy --params p.json --out m")
	expectText(t, succeed(t, "inspect m"), "n_clusters 2")
}
