package manifold_test

import (
	"context"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// fitAndTransform fits, with labels if there are any, and returns the embedding and then the queries' positions.
func fitAndTransform(ctx context.Context, t rapid.TB, u manifold.UMAP, x *data.Matrix, y []int, queries *data.Matrix) []float64 {
	t.Helper()
	var model *manifold.UMAPModel
	var err error
	if y == nil {
		model, err = u.Fit(ctx, x)
	} else {
		model, err = u.FitSupervised(ctx, x, y)
	}
	require.NoError(t, err)
	return slices.Concat(reference.Elements(model.Embedding()), reference.Elements(transform(ctx, t, model, queries)))
}

func TestBackEndsAgreeOnHostileRows(t *testing.T) {
	cpu, gpu := gputest.CPU(t), gputest.GPU(t)
	gputest.Check(t, 40, func(t *rapid.T) {
		rows := testrows.Hostile(t, 70)
		if len(rows) < 5 {
			rows = slices.Repeat(rows, 5)
		}
		u := manifold.UMAP{
			NNeighbors:         rapid.SampledFrom([]int{2, 3, 5, 15, 40}).Draw(t, "k"),
			NComponents:        rapid.SampledFrom([]int{2, 1, 3, 5, 17}).Draw(t, "dims"),
			Metric:             rapid.SampledFrom([]data.Metric{data.Euclidean, data.Cosine, data.Manhattan}).Draw(t, "metric"),
			Init:               rapid.SampledFrom([]manifold.Init{manifold.Spectral, manifold.Random}).Draw(t, "init"),
			SetOpMixRatio:      new(rapid.SampledFrom([]float64{1, 0.3, 0}).Draw(t, "mix")),
			LocalConnectivity:  new(rapid.SampledFrom([]float64{1, 0, 0.5, 2.5, 100}).Draw(t, "connectivity")),
			NegativeSampleRate: new(rapid.SampledFrom([]int{5, 0, 2, 7}).Draw(t, "negatives")),
			TargetWeight:       new(rapid.SampledFrom([]float64{0.5, 0, 1}).Draw(t, "target")),
			NEpochs:            new(9), RandomState: rapid.Uint64().Draw(t, "seed"),
		}
		isFloat32 := rapid.Bool().Draw(t, "float32")
		x, queries := reference.InPrecision(t, rows[3:], isFloat32), reference.InPrecision(t, rows[:5], isFloat32)
		var y []int
		if rapid.Bool().Draw(t, "supervised") {
			y = rapid.SliceOfN(rapid.IntRange(-1, 2), len(rows)-3, len(rows)-3).Draw(t, "y")
		}
		want := fitAndTransform(cpu, t, u, x, y, queries)
		require.True(t, valid.Finite(want...), "the CPU gave %v", want)
		approx.Slices(t, want, fitAndTransform(gpu, t, u, x, y, queries), approx.Tolerance{})
	})
}

// withHubs returns normal rows with every third at the origin. The first few of those are hubs: neighbours of every row.
func withHubs(t *testing.T, n, cols int) *data.Matrix {
	rows, _ := blobs(4, n, cols, 1, 0)
	for i := 0; i < n; i += 3 {
		clear(rows[i])
	}
	return fromRows(t, rows)
}

func TestBackEndsAgreeOnHubs(t *testing.T) {
	n, epochs := 600, 6
	if gputest.Large(t) {
		n, epochs = 40_000, 30
	}
	x, queries := withHubs(t, n, 24), normal(t, 5, 10, 24)
	u := manifold.UMAP{NNeighbors: 5, NEpochs: &epochs, ExactNeighbors: true}
	_, want, err := manifold.Graph(gputest.CPU(t), u, x, nil)
	require.NoError(t, err)
	require.GreaterOrEqual(t, int(want.Offsets[1]), 3*ops.SumPiece, "the first row has too few edges to be a hub")
	_, got, err := manifold.Graph(gputest.GPU(t), u, x, nil)
	require.NoError(t, err)
	require.Equal(t, want, got)
	for _, u.NComponents = range []int{2, 70} {
		approx.Slices(t, fitAndTransform(gputest.CPU(t), t, u, x, nil, queries), fitAndTransform(gputest.GPU(t), t, u, x, nil, queries),
			approx.Tolerance{}, "positions in %d dimensions", u.NComponents)
		u.Init = manifold.Random
	}
}

func TestAnyNumberOfWorkersGivesTheSameBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rows, y := blobs(1, 4000, 6, 5, 30)
	x, queries := fromRows(t, rows), normal(t, 2, 300, 6)
	var want []float64
	for _, workers := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(workers)
		got := fitAndTransform(gputest.CPU(t), t, manifold.UMAP{NEpochs: new(12), RandomState: 3}, x, y, queries)
		if workers == 1 {
			want = got
		}
		approx.Slices(t, want, got, approx.Tolerance{}, "%d workers", workers)
	}
	assert.NotEqual(t, want, fitAndTransform(gputest.CPU(t), t, manifold.UMAP{NEpochs: new(12), RandomState: 4}, x, y, queries), "another seed")
}
