package cli

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
)

func TestWeights(t *testing.T) {
	workspace(t)
	require.NoError(t, dataio.WriteNPYLabels("w.npy", []int{3, 1, 0, 1}))
	writeRows(t, "both.npy", [][]float64{{0, 3, 0}, {0, 1, 2}, {8, 0, 6}, {8, 1, 8}})
	for _, input := range []string{"points.npy --weights w.npy", "both.npy --weights 1"} {
		succeed(t, "fit KMeans --set init=[[0,0],[9,9]] --out m "+input)
		expectText(t, succeed(t, "inspect m --json"), `"cluster_centers":[[0,0.5],[8,8]],"inertia":3,`)
	}
}

func TestBadWeights(t *testing.T) {
	workspace(t)
	require.NoError(t, dataio.WriteNPYLabels("short.npy", []int{1, 1}))
	require.NoError(t, dataio.WriteNPYLabels("negative.npy", []int{1, 1, -1, 1}))
	writeRows(t, "nan.npy", [][]float64{{1, 2, math.NaN()}})
	refuse(t, exitUsage, fitPoints+"--weights 2", "columns 0 to 1")
	refuse(t, exitUsage, fitPoints+"--weights -1", "no column -1")
	refuse(t, exitFailure, fitPoints+"--weights short.npy", "short.npy has 2 rows, but points.npy has 4")
	refuse(t, exitFailure, fitPoints+"--weights points.npy", "gives 2 numbers for each row")
	refuse(t, exitFailure, fitPoints+"--weights negative.npy", "-1 at row 2")
	refuse(t, exitFailure, "fit KMeans short.npy --weights 0", "no other column")
	refuse(t, exitFailure, "fit KMeans nan.npy --weights 0 --set n_clusters=1", "nan.npy has NaN at row 0, column 2")
}

func TestTargetAndWeightsBothLeaveX(t *testing.T) {
	workspace(t)
	// The target is 2 x0 + 3 x2, but for the row that has no weight.
	writeRows(t, "x.npy", [][]float32{{1, 1, 0, 2}, {0, 2, 1, 3}, {1, 1, 1, 5}, {0, 1, 0, 0}, {4, 0, 4, 99}})
	succeed(t, "fit LinearRegression x.npy --target 3 --weights 1 --out m")
	expectClose(t, attribute(t, "m", "coef"), 2, 3)
	refuse(t, exitUsage, "fit LinearRegression x.npy --target 1 --weights 1", "cannot serve both --target and --weights")
}
