package ivf_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/ivf"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
)

// atScale returns the context and the number of rows for a test of recall, which is too large for the stand-in.
func atScale(t *testing.T) (ctx context.Context, rows int) {
	switch {
	case gputest.Large(t):
		return gputest.GPU(t), 200_000
	case gputest.Long():
		return gputest.CPU(t), 200_000
	default:
		return gputest.CPU(t), 10_000
	}
}

func unequalNorms(h matrix.Host) {
	random := rand.New(rand.NewPCG(uint64(h.Rows), 3))
	for i := range h.Rows {
		blas32.Scal(float32(math.Exp(random.NormFloat64())), blas32.Vector{N: h.Cols, Inc: 1, Data: row(h, i)})
	}
}

func mixedUnits(h matrix.Host) {
	for i := range h.Rows {
		row(h, i)[0] = 1e5 * float32(i%3)
	}
}

// copiesOfFew makes a third of the rows copies of two.
func copiesOfFew(h matrix.Host) {
	for i := 6; i < h.Rows; i += 3 {
		copy(row(h, i), row(h, i%2))
	}
}

func fourOfEach(h matrix.Host) {
	for i := range h.Rows {
		copy(row(h, i), row(h, i%(h.Rows/4)))
	}
}

func TestNewQueriesGetTheRecallThatWasAsked(t *testing.T) {
	ctx, size := atScale(t)
	unchanged := func(matrix.Host) {}
	for name, c := range map[string]struct {
		ivf.Settings
		ofRows, ofQueries func(matrix.Host)
		isQuick           bool
	}{
		"plain":                            {ivf.Settings{Recall: 0.9}, unchanged, unchanged, true},
		"compressed":                       {ivf.Settings{Recall: 0.99, Compress: true}, unchanged, unchanged, false},
		"cosine of unequal norms":          {ivf.Settings{Recall: 0.96, Metric: ops.Cosine}, unequalNorms, unequalNorms, false},
		"inner product":                    {ivf.Settings{Recall: 0.96, Metric: ops.InnerProduct}, unchanged, unchanged, false},
		"inner product of unequal norms":   {ivf.Settings{Recall: 0.96, Metric: ops.InnerProduct}, unequalNorms, unequalNorms, false},
		"mixed units":                      {ivf.Settings{Recall: 0.96}, mixedUnits, mixedUnits, false},
		"many copies of a few rows":        {ivf.Settings{Recall: 0.96}, copiesOfFew, unchanged, false},
		"copies that the queries are none": {ivf.Settings{Recall: 0.96}, fourOfEach, unchanged, false},
	} {
		if !c.isQuick && !gputest.Thorough(t) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			rows, queries := recalltest.Embeddings(1, size, 32, 8, 49), recalltest.Embeddings(2, 4000, 32, 8, 49)
			c.ofRows(rows)
			c.ofQueries(queries)
			c.K = 10
			corpus := keep(ctx, t, rows, c.Settings)
			exact := nearest(ctx, t, backend.NewCorpus(matrix.OnHost(rows), c.Metric), wrap(queries), 40)
			recall := func(k int) float64 { return recalltest.Recall(exact, nearest(ctx, t, corpus, wrap(queries), k)) }
			assert.InDelta(t, c.Recall, corpus.File().MeasuredRecall(10), 0.01)
			assert.InDelta(t, c.Recall, recall(10), 0.01)
			for _, k := range []int{1, 4, 40} {
				assert.GreaterOrEqual(t, recall(k), c.Recall-0.01, "k = %d", k)
			}
		})
	}
}

func TestTheRecallHoldsForAKJustPastTheSizeOfTightClusters(t *testing.T) {
	if !gputest.Thorough(t) {
		t.Skip("the step shows only with more rows; set GPUACCEL_TEST_LONG")
	}
	ctx, size := atScale(t)
	const clusterRows = 12
	centers, random := recalltest.Embeddings(1, size/clusterRows, 32, 8, 49), rand.New(rand.NewPCG(1, 1))
	around := func(rows int) matrix.Host {
		h := matrix.NewHost(matrix.Shape{Rows: rows, Cols: 32, Float32: true})
		for i := range h.Float32s {
			h.Float32s[i] = centers.Float32s[i%len(centers.Float32s)] + 2*float32(random.NormFloat64())
		}
		return h
	}
	rows, queries := around(clusterRows*centers.Rows), wrap(around(2000))
	corpus := keep(ctx, t, rows, ivf.Settings{Recall: 0.97, K: 10})
	require.Len(t, corpus.File().Efforts, 3)
	exact := nearest(ctx, t, backend.NewCorpus(matrix.OnHost(rows), ops.Euclidean), queries, 24)
	for _, k := range []int{15, 18, 24} {
		assert.GreaterOrEqual(t, recalltest.Recall(exact, nearest(ctx, t, corpus, queries, k)), 0.96, "k = %d", k)
	}
}

func TestListsAreEvenWhateverTheRows(t *testing.T) {
	recalltest.SmallBuilds(t)
	rows := recalltest.Embeddings(1, 3000, 17, 3, 7)
	copiesOfFew(rows)
	sizes := keep(gputest.CPU(t), t, rows, ivf.Settings{Recall: 0.8, K: 5}).File().Rows.Sizes
	assert.Greater(t, len(sizes), 140, "a third of the 164 first centres were copies, and should have been moved")
	assert.LessOrEqual(t, int(slices.Max(sizes)), 8*(3000/140+1), "each 500 copies should have been cut up")
}

func TestOnlyCrowdedCentresGetSeveralGroups(t *testing.T) {
	recalltest.SmallBuilds(t)
	rows := recalltest.Embeddings(1, 1000, 17, 6, 7)
	groups := func() int {
		return len(keep(gputest.CPU(t), t, rows, ivf.Settings{Recall: 0.8, K: 5}).File().Groups.Sizes)
	}
	assert.Equal(t, 1, groups())
	mixedUnits(rows)
	assert.Equal(t, 3, groups())
}

func TestAQueryWhoseListsAreTooShortIsSearchedExactly(t *testing.T) {
	recalltest.SmallBuilds(t)
	cpu, rows, queries := gputest.CPU(t), recalltest.Embeddings(1, 300, 17, 3, 7), recalltest.Embeddings(2, 5, 17, 3, 7)
	file := keep(cpu, t, rows, ivf.Settings{Recall: 0.8, K: 5}).File().InvertedFile
	k := int(slices.Max(file.Rows.Sizes)) + 1
	exact := backend.NewCorpus(matrix.OnHost(rows), ops.Euclidean)
	oneList := exact.WithFile(&ops.CalibratedFile{InvertedFile: file, Efforts: []ops.Effort{{K: k, Candidates: k + 1, Budget: 1}}})
	require.Equal(t, nearest(cpu, t, exact, nil, k), nearest(cpu, t, oneList, nil, k))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		require.Equal(t, nearest(cpu, t, exact, wrap(queries), k), nearest(ctx, t, oneList, wrap(queries), k))
	})
}
