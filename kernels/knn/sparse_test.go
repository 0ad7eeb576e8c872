package knn_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

func wrapCSR(c matrix.CSR) *data.Matrix { return matrix.Wrap[data.Matrix](matrix.OnHostCSR(c)) }

// withTiles sets the rows of a tile and the values of a launch, and returns what restores them.
func withTiles(rows, values int) (restore func()) {
	oldRows, oldValues := knn.MaxTileRows, knn.LaunchValues
	knn.MaxTileRows, knn.LaunchValues = rows, values
	return func() { knn.MaxTileRows, knn.LaunchValues = oldRows, oldValues }
}

func TestSparseSearchAgreesOnHostileRows(t *testing.T) {
	ctx, cases, sizes, few := gputest.GPU(t), 40, []int{900, 20, 2}, 4
	if gputest.Large(t) {
		cases, sizes, few = 80, []int{900, 9000, 20, 2}, 12
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		defer withTiles(rapid.SampledFrom([]int{8192, 300}).Draw(t, "tile"), rapid.SampledFrom([]int{1 << 23, 1}).Draw(t, "launch"))()
		rows := testrows.HostileSparse(t, rapid.SampledFrom(sizes).Draw(t, "rows"), 0)
		queries := wrapCSR(rows.Slice(rows.Rows/2, min(few, rows.Rows/2)))
		if rapid.Bool().Draw(t, "new rows") {
			queries = wrapCSR(testrows.HostileSparse(t, few, rows.Cols))
		} else if rows.Rows <= 15*few {
			queries = nil
		}
		k := min(rapid.SampledFrom([]int{15, 1, 3, 200}).Draw(t, "k"), rows.Rows-1)
		checkSearch(ctx, t, 0, wrapCSR(rows), queries, rapid.SampledFrom(searchMetrics).Draw(t, "metric"), k)
	})
}

// Most pairs of these rows share no column, and the rarer words have fewer rows than k.
func TestSmallSparseSearchOfShortDocuments(t *testing.T) {
	ctx, rows := gputest.GPU(t), testrows.Documents(1, 10000, 1<<20, 0, 3)
	for _, metric := range searchMetrics {
		checkSearch(ctx, t, 0, wrapCSR(rows), wrapCSR(rows.Slice(100, 9)), metric, 10)
	}
}

func TestSparseSearchStreams(t *testing.T) {
	ctx, rows := gputest.GPU(t), testrows.Documents(2, 1500, 5000, 0, 40)
	onDevice, err := data.ToDevice(ctx, wrapCSR(rows))
	require.NoError(t, err)
	defer onDevice.Close()
	for i, x := range []*data.Matrix{wrapCSR(rows), onDevice} {
		checkSearch(ctx, t, 2*rows.Bytes(), x, wrapCSR(rows.Slice(7, 5)), searchMetrics[i], 4)
	}
}

// With so little memory, the radius finds more rows than a batch has room for.
func TestSparseSearchSplitsABatchThatFindsTooMuch(t *testing.T) {
	gputest.RequireThorough(t)
	rows := testrows.Documents(2, 600, 5000, 20, 40)
	checkSearch(gputest.GPU(t), t, 3*rows.Bytes(), wrapCSR(rows), wrapCSR(rows.Slice(0, 8)), ops.Manhattan, 300)
}

func TestSparseSearchInSeveralBatches(t *testing.T) {
	gputest.RequireReal(t)
	ctx, rows := gputest.GPU(t), testrows.Documents(3, 10000, 1<<20, 1, 30)
	checkSearch(ctx, t, 0, wrapCSR(rows), nil, ops.Cosine, 5)
	checkSearch(ctx, t, 3*rows.Bytes(), wrapCSR(rows), nil, ops.Manhattan, 5)
}
