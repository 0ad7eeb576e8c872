package main

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestWeights(t *testing.T) {
	workspace(t)
	check(t, dataio.WriteNPYLabels("w.npy", []int{3, 1, 0, 1}))
	writeRows(t, "both.npy", [][]float64{{0, 3, 0}, {0, 1, 2}, {8, 0, 6}, {8, 1, 8}})
	for _, input := range []string{"points.npy --weights w.npy", "both.npy --weights 1"} {
		succeed(t, "fit KMeans --set init=[[0,0],[9,9]] --out m "+input)
		expectText(t, succeed(t, "inspect m --json"), `"cluster_centers":[[0,0.5],[8,8]],"inertia":3,`)
	}
}

func TestBadWeights(t *testing.T) {
	workspace(t)
	check(t, dataio.WriteNPYLabels("short.npy", []int{1, 1}))
	check(t, dataio.WriteNPYLabels("negative.npy", []int{1, 1, -1, 1}))
	writeRows(t, "nan.npy", [][]float64{{1, 2, math.NaN()}})
	refuse(t, exitUsage, fitPoints+"--weights 2", "columns 0 to 1")
	refuse(t, exitUsage, fitPoints+"--weights -1", "no column -1")
	refuse(t, exitFailure, fitPoints+"--weights short.npy", "short.npy is 2 x 1")
	refuse(t, exitFailure, fitPoints+"--weights points.npy", "points.npy is 4 x 2")
	refuse(t, exitFailure, fitPoints+"--weights negative.npy", "-1 at row 2")
	refuse(t, exitFailure, "fit KMeans short.npy --weights 0", "no other column")
	refuse(t, exitFailure, "fit KMeans nan.npy --weights 0 --set n_clusters=1", "nan.npy has NaN at row 0, column 2")
}

func TestTargetAndWeightsBothLeaveX(t *testing.T) {
	workspace(t)
	writeRows(t, "x.npy", [][]float32{{1, 2, 3, 4}, {5, 6, 7, 8}})
	got := must(readTraining(t.Context(), "x.npy", "3", "1"))
	if !mat.Equal(got.x, mat.NewDense(2, 2, []float64{1, 3, 5, 7})) || !got.x.IsFloat32() ||
		!slices.Equal(got.target, []float64{4, 8}) || !slices.Equal(got.weights, []float64{2, 6}) {
		t.Errorf("got X %v, target %v and weights %v", mat.Formatted(got.x), got.target, got.weights)
	}
	if _, err := readTraining(t.Context(), "x.npy", "1", "1"); err == nil {
		t.Error("one column served as both")
	}
}
