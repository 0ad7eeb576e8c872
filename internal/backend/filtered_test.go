package backend_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/internal/testing/testsearch"
	"github.com/gpuaccel/gpuaccel/memres"
)

// checkFilters searches under filters that are masked and gathered, at random and correlated with position.
func checkFilters(ctx context.Context, t *testing.T, corpus *backend.Corpus, queryRows [][]float64) {
	const k = 4
	rows, queries, random := corpus.Rows.OnHost(), reference.InPrecision(t, queryRows, true), rand.New(rand.NewPCG(1, 2))
	keys := testsearch.Keys(rows, matrix.Of(queries).OnHost(), corpus.Metric)
	median := slices.Sorted(slices.Values(keys[1]))[rows.Rows*2/5]
	for name, allows := range map[string]func(row int) bool{
		"most":             func(row int) bool { return row%7 != 0 },
		"a fifth":          func(row int) bool { return row%5 == 3 },
		"far from a query": func(row int) bool { return keys[1][row] >= median },
		"just k":           func(row int) bool { return row >= rows.Rows-k },
		"a few":            func(row int) bool { return row < k || random.IntN(40) == 0 },
	} {
		allowed, want := ops.NoRows(rows.Rows), ops.Neighbors{K: k}
		for row := range rows.Rows {
			if allows(row) {
				allowed.Add(row)
			}
		}
		for _, own := range keys {
			listed := allowed.First(rows.Rows)
			slices.SortStableFunc(listed, func(a, b int32) int { return cmp.Compare(own[a], own[b]) })
			for _, row := range listed[:k] {
				want.Rows, want.Keys = append(want.Rows, row), append(want.Keys, own[row])
			}
		}
		got, err := corpus.NearestAmong(ctx, "test", queries, k, allowed)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestSmallFilteredSearchesAgreeWithBruteForce(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		n, traits := 1500, testrows.Traits[len(testrows.Traits)-1:] // the last has cells and copies
		if gputest.Thorough(t) {
			n, traits = 9000, testrows.Traits
		}
		for _, trait := range traits {
			for i, metric := range []ops.Metric{ops.Euclidean, ops.Cosine, ops.InnerProduct, ops.Manhattan, ops.Cosine} {
				cols, queries := []int{20, 20, 20, 20, 3}[i], []int{18, 3, 3, 3, 3}[i]
				t.Run(fmt.Sprint(trait.Name, metric.Name(), cols), func(t *testing.T) {
					rows := trait.Rows(n+queries, cols)
					clear(rows[n])
					for row := 0; row < 40; row += 2 {
						// A copy of a query, but only under the cosine.
						rows[row] = floats.ScaleTo(make([]float64, cols), float64(int(1)<<(row%3)), rows[n+2])
					}
					corpus, _, err := backend.NewCorpus(matrix.Of(reference.InPrecision(t, rows[:n], true)), metric).Keep(ctx, "test")
					require.NoError(t, err)
					checkFilters(ctx, t, corpus, rows[n:])
					require.NoError(t, corpus.Close())
				})
			}
		}
	})
}

func TestAFilteredSearchStreamsRowsThatDoNotFit(t *testing.T) {
	const n, cols = 3000, 64
	rows := testrows.Traits[0].Rows(n+3, cols)
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 4*n*cols))
	checkFilters(ctx, t, backend.NewCorpus(matrix.Of(reference.InPrecision(t, rows[:n], true)), ops.Euclidean), slices.Repeat(rows[n:], 6))
}

// The gathered rows must outlast the kernels that a failed search has left in its queue.
func TestFaultsInASearchOfListedRows(t *testing.T) {
	const n, cols = 40, 17
	rows := testrows.Traits[0].Rows(n+1, cols)
	x, queries := reference.InPrecision(t, rows[:n], true), reference.InPrecision(t, rows[n:], true)
	suite := faults.Suite{Call: func(ctx context.Context) (any, error) {
		onDevice, _, err := backend.NewCorpus(matrix.Of(x), ops.Euclidean).Keep(ctx, "test")
		if err != nil {
			return nil, err
		}
		found, err := onDevice.NearestListed(ctx, "test", queries, 2, []int32{3, 5, 8, 13})
		return found, errors.Join(err, onDevice.Close())
	}}
	suite.Run(t)
}
