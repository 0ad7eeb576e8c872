package cli

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/dataio"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/mpitest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// writeShards writes all.csv, and its rows from each bound to the next as NAME-0.csv and so on. The classes come in
// runs, and not in sorted order, so each shard alone would number them differently.
func writeShards(t *testing.T, name string, bounds ...int) {
	const header = "a,b,price,kind\n"
	var lines []string
	for row := range 60 {
		a, b := row/20*3+row*7%5, row*row%11
		lines = append(lines, fmt.Sprintf("%d,%d,%d,%s\n", a, b, 2*a-b+row%3, []string{"pear", "fig", "apple"}[row/20]))
	}
	writeText(t, "all.csv", header+strings.Join(lines, ""))
	for rank := range len(bounds) - 1 {
		writeText(t, fmt.Sprintf("%s-%d.csv", name, rank), header+strings.Join(lines[bounds[rank]:bounds[rank+1]], ""))
	}
}

func onRanks(t *testing.T, l mpitest.Launcher, ranks int, line string) (string, error) {
	t.Helper()
	return l.Self(t, ranks, nil, slices.Concat([]string{asCommand}, strings.Fields(line+" --mpi --backend cpu"))...)
}

func succeedOnRanks(t *testing.T, l mpitest.Launcher, ranks int, line string) string {
	t.Helper()
	output, err := onRanks(t, l, ranks, line)
	require.NoError(t, err, "%s\n%s", line, output)
	require.Equal(t, 1, strings.Count(output, "Fitted"), "%s\n%s", line, output)
	return output
}

func TestRanksFitTheModelOfOneProcess(t *testing.T) {
	for _, l := range mpitest.Launchers(t) {
		t.Run(l.Name, func(t *testing.T) {
			workspace(t)
			writeShards(t, "part", 0, 7, 30, 41, 60)
			for rank := range 4 {
				table := tableIn(t, fmt.Sprintf("part-%d.csv", rank))
				require.NoError(t, dataio.Write(t.Context(), fmt.Sprintf("part-%d.parquet", rank), table))
			}
			const settings = " --select a,b --set n_clusters=3 --set max_iter=20"
			output := succeedOnRanks(t, l, 4, "fit kmeans part-{rank}.parquet --out model --result labels-{rank}.npy"+settings)
			expectText(t, output, "60 rows x 2 columns", "ranks 4")
			succeed(t, "fit kmeans all.csv --out alone --result labels.npy --backend cpu"+settings)
			expectClose(t, attribute(t, "model", "cluster_centers"), attribute(t, "alone", "cluster_centers")...)
			expectFile(t, "labels-2.npy", 1, attribute(t, "alone", "labels")[30:41]...)
		})
	}
}

func TestRanksAgreeOnClassesAndMayHaveNoRows(t *testing.T) {
	l := mpitest.Launchers(t)[0]
	workspace(t)
	writeShards(t, "part", 0, 0, 25, 60)
	for _, c := range []struct{ fit, apply string }{
		{"fit StandardScaler,LogisticRegression %s --target kind --drop price", "predict-proba"},
		{"fit Ridge %s --target price --drop kind", "predict"},
		{"fit LassoCV %s --target price --weights b --drop kind", "predict"},
	} {
		output := succeedOnRanks(t, l, 3, fmt.Sprintf(c.fit, "part-{rank}.csv")+" --out model --result out-{rank}.csv")
		expectText(t, output, "part-0.csv has no rows", "to 60 rows")
		succeed(t, fmt.Sprintf(c.fit, "all.csv")+" --out alone --backend cpu")
		expectClose(t, numbers(t, succeed(t, c.apply+" model all.csv --backend cpu")), numbers(t, succeed(t, c.apply+" alone all.csv --backend cpu"))...)
		predicted, written := succeed(t, "predict model part-2.csv --backend cpu"), readText(t, "out-2.csv")
		assert.True(t, strings.HasSuffix(written, predicted), "%s: rank 2 wrote\n%s\nand rank 0's model predicts\n%s", c.fit, written, predicted)
	}
}

func TestTroubleOnOneRankEndsTheCommand(t *testing.T) {
	l := mpitest.Launchers(t)[0]
	workspace(t)
	writeText(t, "part-0.csv", "a,b\n1,2\n3,5\n")
	writeText(t, "init-0.csv", "a,b\n1,2\n")
	writeRows(t, "rows-0.npy", [][]float64{{1, 2}, {3, 5}})
	writeRows(t, "rows-1.npy", [][]float64{{1, 2}, {3, 5}, {4, math.NaN()}})
	const good = "a,b\n0,1\n4,4\n"
	for _, c := range []struct{ second, line, want string }{
		{good, "fit PCA other-{rank}.csv", "rank 0: cannot read other-0.csv"},
		{good, "fit PCA init-{rank}.csv", "rank 1: cannot read init-1.csv"},
		{"", "fit PCA part-{rank}.csv", "rank 1: cannot read part-1.csv"},
		{good, "fit PCA rows-{rank}.npy", "rank 1: rows-1.npy"},
		{"b,a\n0,1\n", "fit PCA part-{rank}.csv", "the ranks' columns differ"},
		{good, "fit KMeans part-{rank}.csv --set init=init-{rank}.csv", "rank 1: init: cannot read init-1.csv"},
		{good, "fit PCA part-0.csv", "ranks 0 and 1 both read part-0.csv"},
		{good, "fit PCA part-{rank}.csv --result out.csv", "--result needs {rank}"},
		{good, "fit DBSCAN part-{rank}.csv", "DBSCAN cannot be fitted across ranks"},
	} {
		writeText(t, "part-1.csv", c.second)
		// A launcher may end the second rank before it has printed its error.
		output, err := onRanks(t, l, 2, c.line+" --out model")
		assert.Error(t, err, c.line)
		assert.Contains(t, output, c.want, c.line)
		assert.NoFileExists(t, "model", c.line)
	}
}

func TestWithoutALauncherTheCommandIsOneRank(t *testing.T) {
	workspace(t)
	if !cuda.Supported {
		refuse(t, exitFailure, fitPoints+"--mpi", "cannot load MPI")
		return
	}
	expectText(t, succeed(t, fitPoints+"--mpi --backend cpu --result labels-{rank}.npy"), "ranks 1")
	expectFile(t, "labels-0.npy", 1, 0, 0, 1, 1)
}

func TestRanksShareTheirMachinesDevices(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	for _, c := range []struct {
		listed      []int
		rank, ranks int
		want        []int
	}{
		{nil, 0, 1, []int{0}}, {nil, 1, 3, []int{1}}, {nil, 2, 3, []int{0}},
		{[]int{}, 0, 1, []int{0, 1}}, {[]int{4, 5, 6, 7}, 1, 2, []int{5, 7}}, {[]int{3}, 1, 2, []int{3}},
	} {
		b := backendChoice{name: "auto", devices: c.listed}
		b.shareMachine(c.rank, c.ranks)
		assert.Equal(t, c.want, b.devices, "rank %d of %d, given %v", c.rank, c.ranks, c.listed)
	}
}

func TestDevices(t *testing.T) {
	workspace(t)
	refuse(t, exitUsage, fitPoints+"--devices 0,x", "use all, or IDs")
	refuse(t, exitUsage, fitPoints+"--devices 0 --backend cpu", "--backend cpu uses none")
	gputest.GPU(t)
	refuse(t, exitFailure, fitPoints+"--backend gpu --devices 0,99", "device 99")
	for _, devices := range []string{"0,0", "all"} {
		succeed(t, fitPoints+"--backend gpu --out model --devices "+devices)
		expectClose(t, attribute(t, "model", "cluster_centers"), 0, 1, 8, 7)
	}
}
