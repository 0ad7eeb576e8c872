package manifold_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestQualityOnASmallCase(t *testing.T) {
	digits := mat.DenseCopyOf(reference.Dataset(t, "digits_X.npy")).Slice(0, 250, 0, 64)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, dims := range []int{2, 5} {
			embedding := embed(ctx, t, fewerEpochs(t, manifold.UMAP{NComponents: dims}), digits)
			assert.Greater(t, trustworthiness(t, digits, embedding), 0.97, "%d dimensions", dims)
		}
	})
}

func TestSupervisionSeparatesClasses(t *testing.T) {
	rows, labels := blobs(1, 240, 10, 3, 1)
	x, partial := fromRows(t, rows), slices.Clone(labels)
	for i := range partial {
		if partial[i] = 1<<40*partial[i] - 7; i%5 == 0 {
			partial[i] = -1
		}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := fewerEpochs(t, manifold.UMAP{})
		supervised, err := u.EmbedSupervised(ctx, x, partial)
		require.NoError(t, err)
		plain := embed(ctx, t, u, x)
		assert.LessOrEqual(t, knnAccuracy(t, plain, labels, nil, labels), 0.6, "without labels")
		assert.GreaterOrEqual(t, knnAccuracy(t, supervised, labels, nil, labels), 0.8, "with most of the labels")
	})
}

func TestSupervisedWeightsMeetTheirDefinition(t *testing.T) {
	const n = 30
	x, y := normal(t, 1, n, 3), slices.Repeat([]int{0, 1, -1, 1, 0}, n/5)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		weights := func(y *[]int) *mat.Dense {
			_, edges, err := manifold.Graph(ctx, manifold.UMAP{NNeighbors: 6, TargetWeight: new(0.25)}, x, y)
			require.NoError(t, err)
			w := mat.NewDense(n, n, nil)
			for i := range n {
				for _, edge := range edges.List[edges.Offsets[i]:edges.Offsets[i+1]] {
					w.Set(i, int(edge.To), float64(edge.Weight))
				}
			}
			return w
		}
		var weakened, want mat.Dense
		weakened.Apply(func(i, j int, w float64) float64 {
			if y[i] < 0 || y[j] < 0 {
				return w * math.Exp(-1)
			}
			return w * math.Exp(-2.5/0.75*math.Abs(float64(y[i]-y[j])))
		}, weights(nil))
		want.Apply(func(i, j int, w float64) float64 {
			a, b := w/mat.Max(weakened.RowView(i)), w/mat.Max(weakened.RowView(j))
			return a + b - a*b
		}, &weakened)
		got := weights(&y)
		approx.Slices(t, reference.Elements(&want), reference.Elements(got), approx.Tolerance{Abs: 1e-6})
		assert.True(t, mat.Equal(got, got.T()), "the weights are not symmetric")
	})
}

// knnGraph returns each row's k nearest other rows.
func knnGraph(t *testing.T, x *data.Matrix, k int) *neighbors.Neighbors {
	t.Helper()
	search, err := neighbors.NearestNeighbors{}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	graph, err := search.TrainingKNeighbors(gputest.CPU(t), k)
	require.NoError(t, err)
	return &graph
}

func TestAPrecomputedGraphGivesTheSameEmbedding(t *testing.T) {
	rows, _ := blobs(1, 60, 4, 3, 50)
	x := fromRows(t, rows)
	search, err := neighbors.NearestNeighbors{}.Fit(gputest.CPU(t), x)
	require.NoError(t, err)
	withSelf, err := search.KNeighbors(gputest.CPU(t), x, 9)
	require.NoError(t, err)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := manifold.UMAP{NNeighbors: 6, NEpochs: new(12)}
		want := embed(ctx, t, u, x)
		for _, u.PrecomputedKNN = range []*neighbors.Neighbors{knnGraph(t, x, 5), &withSelf} {
			requireSamePositions(t, want, embed(ctx, t, u, x), "%d neighbours given", len(u.PrecomputedKNN.Indices)/60)
		}
	})
}

func TestTheModelKeepsItsOwnRowsAndSettings(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		original := normal(t, 1, 50, 6)
		backing := mat.DenseCopyOf(original)
		x := backing.Slice(0, 50, 1, 5)
		queries, u := mat.DenseCopyOf(x), manifold.UMAP{NEpochs: new(12), MinDist: new(0.3)}
		model := fit(ctx, t, u, x)
		assert.True(t, mat.Equal(original, backing), "the input was written to")
		requireSamePositions(t, embed(ctx, t, u, x), model.Embedding(), "Fit against Embed")
		assert.False(t, model.ApproximateNeighbors())
		assert.Equal(t, 4, model.NFeaturesIn())

		// Overwrite everything that the caller can reach.
		positions, err := data.ToSlice[float32](ctx, model.Embedding())
		require.NoError(t, err)
		backing.Zero()
		*u.MinDist, *model.Settings().MinDist, positions[0] = 0, 0, 99
		assert.Equal(t, 0.3, *model.Settings().MinDist)
		requireSamePositions(t, model.Embedding(), transform(ctx, t, model, queries), "Transform of the training rows")
		requireSamePositions(t, model.Embedding(), embed(ctx, t, model.Settings(), queries), "another fit with the model's settings")
	})
}

func TestResultsStayOnTheDevice(t *testing.T) {
	ctx, host, queries := gputest.GPU(t), normal(t, 1, 50, 4), normal(t, 2, 5, 4)
	x, err := data.ToDevice(ctx, host)
	require.NoError(t, err)
	deviceQueries, err := data.ToDevice(ctx, queries)
	require.NoError(t, err)
	defer x.Close()
	defer deviceQueries.Close()
	for _, graph := range []*neighbors.Neighbors{nil, knnGraph(t, host, 14)} {
		u := manifold.UMAP{NEpochs: new(12), PrecomputedKNN: graph}
		want, model := fit(gputest.CPU(t), t, u, host), fit(ctx, t, u, x)
		embedding, err := u.Embed(ctx, x)
		require.NoError(t, err)
		placed := transform(ctx, t, model, deviceQueries)
		assert.True(t, embedding.OnDevice(), "Embed, precomputed %v", graph != nil)
		assert.True(t, placed.OnDevice(), "Transform, precomputed %v", graph != nil)
		requireSamePositions(t, want.Embedding(), embedding, "Embed, precomputed %v", graph != nil)
		requireSamePositions(t, transform(ctx, t, want, queries), placed, "Transform, precomputed %v", graph != nil)
		assert.NoError(t, embedding.Close())
		assert.NoError(t, placed.Close())
	}
}

func TestProgress(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var stages []string
		var last data.Progress
		fit(ctx, t, manifold.UMAP{NEpochs: new(25)}, normal(t, 1, 40, 3), data.WithProgress(func(p data.Progress) {
			assert.LessOrEqual(t, p.Done, p.Total, p.Stage)
			if p.Stage == last.Stage {
				assert.Greater(t, p.Done, last.Done, p.Stage)
			}
			stages, last = append(stages, p.Stage), p
		}))
		assert.Equal(t, []string{"neighbors", "spectral", "layout"}, slices.Compact(stages))
		assert.Equal(t, 25, last.Done)
	})
}

func TestTheCPUApproximatesNeighborsWhereExactSearchIsSlow(t *testing.T) {
	gputest.RequireThorough(t)
	rows, labels := blobs(1, 17_000, 48, 5, 12)
	x, u := reference.InPrecision(t, rows, true), manifold.UMAP{Metric: data.Manhattan, NNeighbors: 8, NEpochs: new(20)}
	model := fit(gputest.CPU(t), t, u, x)
	assert.True(t, model.ApproximateNeighbors())
	assert.GreaterOrEqual(t, knnAccuracy(t, model.Embedding(), labels, nil, labels), 0.999)
	if gputest.Thorough(t) {
		u.ExactNeighbors = true
		assert.False(t, fit(gputest.CPU(t), t, u, x).ApproximateNeighbors(), "ExactNeighbors was ignored")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good := normal(t, 1, 20, 3)
	with := func(v float64) *mat.Dense { x := mat.DenseCopyOf(good); x.Set(7, 1, v); return x }
	graph := func(corrupt func(*neighbors.Neighbors)) manifold.UMAP {
		g := knnGraph(t, good, 4)
		corrupt(g)
		return manifold.UMAP{NNeighbors: 5, PrecomputedKNN: g}
	}
	var tiny mat.Dense
	tiny.Scale(1e-200, good)
	settings := map[string]manifold.UMAP{
		"NNeighbors is 1": {NNeighbors: 1}, "NComponents": {NComponents: -1}, "NComponents is 5000": {NComponents: 5000},
		"Metric": {Metric: data.InnerProduct}, "NEpochs": {NEpochs: new(-1)}, "LearningRate": {LearningRate: math.NaN()},
		"Init is": {Init: "tsne"}, "empty when": {Init: manifold.PCA, InitEmbedding: good}, "MinDist": {MinDist: new(1.5)},
		"Spread": {Spread: -1}, "SetOpMixRatio": {SetOpMixRatio: new(2.0)}, "LocalConnectivity": {LocalConnectivity: new(-1.0)},
		"RepulsionStrength": {RepulsionStrength: new(math.Inf(1))}, "NegativeSampleRate": {NegativeSampleRate: new(-1)},
		"B is 0": {A: 1}, "A is 0": {B: 1}, "A is -1": {A: -1, B: 1}, "TargetWeight": {TargetWeight: new(1.1)},
		"rows in InitEmbedding": {InitEmbedding: normal(t, 1, 19, 2)}, "columns in InitEmbedding": {InitEmbedding: good, NComponents: 2},
		"InitEmbedding has NaN at row 7": {InitEmbedding: with(math.NaN())}, "InitEmbedding at row 7": {InitEmbedding: with(1e100)},
		"rows in PrecomputedKNN": {PrecomputedKNN: new(neighbors.Neighbors)}, "calls for 14": {PrecomputedKNN: knnGraph(t, good, 4)},
		"Offsets":        graph(func(g *neighbors.Neighbors) { g.Offsets[3] = 1000 }),
		"length of Prec": graph(func(g *neighbors.Neighbors) { g.Distances = nil }),
		"lists row 20":   graph(func(g *neighbors.Neighbors) { g.Indices[5] = 20 }),
		"lists row -1":   graph(func(g *neighbors.Neighbors) { g.Indices[5] = -1 }),
		"twice":          graph(func(g *neighbors.Neighbors) { g.Indices[5] = g.Indices[7] }),
		"lists 3 other":  graph(func(g *neighbors.Neighbors) { g.Indices[5] = 1 }),
		"in order":       graph(func(g *neighbors.Neighbors) { g.Distances[5] = 100 }),
		"negative":       graph(func(g *neighbors.Neighbors) { g.Distances[4] = -1 }),
		"has NaN at row": graph(func(g *neighbors.Neighbors) { g.Distances[4] = math.NaN() }),
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		refused := func(want string) func(any, error) {
			return func(result any, err error) {
				t.Helper()
				require.ErrorIs(t, err, data.ErrInvalidInput, want)
				assert.Regexp(t, `^UMAP\.`, err.Error())
				assert.ErrorContains(t, err, want)
				assert.Nil(t, result, want)
			}
		}
		for want, u := range settings {
			refused(want)(u.Fit(ctx, good))
		}
		for _, u := range []manifold.UMAP{{}, {Init: manifold.PCA}, graph(func(*neighbors.Neighbors) {})} {
			refused("X has NaN at row 7, column 1")(u.Fit(ctx, with(math.NaN())))
		}
		u := manifold.UMAP{NEpochs: new(3)}
		refused("empty")(u.Embed(ctx, nil))
		refused("at least 2")(u.Fit(ctx, normal(t, 1, 1, 3)))
		refused("too small")(u.Fit(ctx, &tiny))
		refused("length of y")(u.FitSupervised(ctx, good, nil))
		refused("WithWeights")(u.Fit(ctx, good, data.WithWeights(make([]float64, 20))))
		refused("nil")(u.Fit(nil, good)) //nolint:staticcheck // the mistake under test
		model := fit(ctx, t, u, good)
		refused("columns")(model.Transform(ctx, normal(t, 1, 2, 4)))
		refused("X has +Inf at row 7, column 1")(model.Transform(ctx, with(math.Inf(1))))
	})
	for _, model := range []*manifold.UMAPModel{nil, {}} {
		_, err := model.MarshalBinary()
		assert.ErrorIs(t, err, data.ErrNotFitted, "nil model: %v", model == nil)
		_, err = model.Transform(t.Context(), good)
		assert.ErrorIs(t, err, data.ErrNotFitted, "nil model: %v", model == nil)
		assert.Nil(t, model.Embedding(), "nil model: %v", model == nil)
	}
}

func TestExtremeSettingsGiveFinitePositions(t *testing.T) {
	for _, u := range []manifold.UMAP{
		{LearningRate: 1e12}, {A: 1e308, B: 1e308}, {A: 5e-324, B: 5e-324}, {A: 1, B: 1e308, RepulsionStrength: new(0.0)},
		{RepulsionStrength: new(1e308)}, {Spread: 1e-12, MinDist: new(1e-12)}, {Spread: 1e12}, {NComponents: 130}, {LocalConnectivity: new(1e308)},
	} {
		u.NEpochs = new(12)
		embed(gputest.CPU(t), t, u, normal(t, 1, 150, 3))
	}
}
