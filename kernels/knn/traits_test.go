package knn_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
)

func countCells(t *testing.T, x *data.Matrix) (cells int) {
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), func(s *gpu.Session) error {
		return knn.Run(s, matrix.Of(x), ops.Euclidean, func(index ops.Index) error {
			cells = index.(*knn.Index).Cells.Count
			return nil
		})
	}))
	return cells
}

// checkTrait searches for some of the index's rows, and as many new ones.
func checkTrait(t *testing.T, trait testrows.Trait, n, cols, queryRows int, ks ...int) {
	rows := trait.Rows(n+queryRows/2, cols)
	x, queries := reference.InPrecision(t, rows[:n], true), reference.InPrecision(t, rows[n-queryRows/2:], true)
	assert.Equal(t, trait.Cells, countCells(t, x) > 1, "several cells")
	for _, metric := range []ops.Metric{ops.Euclidean, ops.Cosine} {
		for _, k := range ks {
			checkSearch(gputest.GPU(t), t, 0, x, queries, metric, k)
		}
	}
}

func TestSmallSearchesWithCellsAndCopies(t *testing.T) {
	checkTrait(t, testrows.Traits[len(testrows.Traits)-1], 3000, 20, 20, 5)
}

func TestSearchIsExactOnEveryTrait(t *testing.T) {
	n, queryRows := 4200, 12
	if gputest.Large(t) {
		n, queryRows = 60_000, 600
	}
	for _, trait := range testrows.Traits {
		t.Run(trait.Name, func(t *testing.T) {
			kerneltest.EachVariant(t, func(t *testing.T) { checkTrait(t, trait, n, 20, queryRows, 3, n/50) })
		})
	}
}

func TestCellsAndCopiesUnderOtherMetricsAndInBlocks(t *testing.T) {
	const n = 4200
	rows := testrows.Traits[len(testrows.Traits)-1].Rows(n, 20)
	x, queries := reference.InPrecision(t, rows, true), reference.InPrecision(t, rows[:6], true)
	checkSearch(gputest.GPU(t), t, 0, x, queries, ops.InnerProduct, 10)
	checkSearch(gputest.GPU(t), t, 0, x, queries, ops.Manhattan, 10)
	checkSearch(gputest.GPU(t), t, 4*20*n, x, queries, ops.Euclidean, 10)
}

// A row is left out of its own results, but its copies are not.
func TestOwnRowsFindTheirCopies(t *testing.T) {
	x := reference.InPrecision(t, testrows.Traits[len(testrows.Traits)-1].Rows(1600, 17), true)
	checkSearch(gputest.GPU(t), t, 0, x, nil, ops.Euclidean, 4)
}

// Every row is all but equally far from the origin, so a query there overflows its lists of hits, however long they are.
func TestSearchIsExactWhenHitsOverflow(t *testing.T) {
	n, queryRows := 3000, 3
	if gputest.Large(t) {
		n, queryRows = 100_000, 600
	}
	random, rows := rand.New(rand.NewPCG(4, 4)), make([][]float64, n+queryRows)
	for i := range rows {
		rows[i] = kerneltest.Normals(random, 20)
		for col, v := range rows[i] {
			if rows[i][col] = 1e-7 * v; i < n {
				rows[i][col] += float64(2*random.IntN(2) - 1)
			}
		}
	}
	checkSearch(gputest.GPU(t), t, 0, reference.InPrecision(t, rows[:n], false), reference.InPrecision(t, rows[n:], false), ops.Euclidean, 5)
}
