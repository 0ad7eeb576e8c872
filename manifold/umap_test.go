package manifold_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

func TestQualityOnASmallCase(t *testing.T) {
	digits := mat.DenseCopyOf(reference.Dataset(t, "digits_X.npy")).Slice(0, 250, 0, 64)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, dims := range []int{2, 5} {
			if got := trust(digits, embed(ctx, t, brief(t, manifold.UMAP{NComponents: dims}), digits)); !(got > 0.97) {
				t.Errorf("in %d dimensions trustworthiness is %v", dims, got)
			}
		}
	})
}

func TestLabelsDrawClassesApart(t *testing.T) {
	rows, labels := blobs(1, 240, 10, 3, 1)
	x, partial := must(data.FromRows(rows)), slices.Clone(labels)
	for i := range partial {
		if partial[i] = 1<<40*partial[i] - 7; i%5 == 0 {
			partial[i] = -1
		}
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := brief(t, manifold.UMAP{})
		plain, taught := embed(ctx, t, u, x), must(u.EmbedSupervised(ctx, x, partial))
		if without, with := accuracy(plain, labels, nil, labels), accuracy(taught, labels, nil, labels); without > 0.6 || with < 0.8 {
			t.Errorf("accuracy is %v without labels and %v with most of them", without, with)
		}
	})
}

func TestSupervisedWeightsMeetTheirDefinition(t *testing.T) {
	const n = 30
	x, y := normal(1, n, 3), slices.Repeat([]int{0, 1, -1, 1, 0}, n/5)
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		weights := func(y *[]int) *mat.Dense {
			_, edges, err := manifold.Graph(ctx, manifold.UMAP{NNeighbors: 6, TargetWeight: new(0.25)}, x, y)
			if err != nil {
				t.Fatal(err)
			}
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
		if got := weights(&y); !mat.EqualApprox(got, &want, 1e-6) || !mat.Equal(got, got.T()) {
			t.Error("the weights are wrong, or not symmetric")
		}
	})
}

func knnOf(x *data.Matrix, k int) *neighbors.Neighbors {
	return new(must(must(neighbors.NearestNeighbors{}.Fit(onCPU(), x)).TrainingKNeighbors(onCPU(), k)))
}

func TestAPrecomputedGraphGivesTheSameEmbedding(t *testing.T) {
	rows, _ := blobs(1, 60, 4, 3, 50)
	x := must(data.FromRows(rows))
	withSelf := must(must(neighbors.NearestNeighbors{}.Fit(onCPU(), x)).KNeighbors(onCPU(), x, 9))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		u := manifold.UMAP{NNeighbors: 6, NEpochs: new(12)}
		want := embed(ctx, t, u, x)
		for _, u.PrecomputedKNN = range []*neighbors.Neighbors{knnOf(x, 5), &withSelf} {
			if !same(embed(ctx, t, u, x), want) {
				t.Errorf("with %d neighbours given, the embedding differs", len(u.PrecomputedKNN.Indices)/60)
			}
		}
	})
}

func TestTheModelKeepsItsOwnRowsAndSettings(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		original := normal(1, 50, 6)
		backing := mat.DenseCopyOf(original)
		x := backing.Slice(0, 50, 1, 5)
		queries, u := mat.DenseCopyOf(x), manifold.UMAP{NEpochs: new(12), MinDist: new(0.3)}
		model := must(u.Fit(ctx, x))
		if !same(backing, original) || !same(model.Embedding(), embed(ctx, t, u, x)) || model.ApproximateNeighbors() || model.NFeaturesIn() != 4 {
			t.Error("the input changed, or Fit and Embed differ")
		}
		backing.Zero()
		*u.MinDist, *model.Settings().MinDist, must(data.ToSlice[float32](ctx, model.Embedding()))[0] = 0, 0, 99
		if !same(must(model.Transform(ctx, queries)), model.Embedding()) || *model.Settings().MinDist != 0.3 {
			t.Error("the training rows are not placed where they were fitted, or the model changed")
		}
		if !same(embed(ctx, t, model.Settings(), queries), model.Embedding()) {
			t.Error("the model's settings give another embedding")
		}
	})
}

func TestResultsStayOnTheDevice(t *testing.T) {
	ctx, host, queries := gputest.GPU(t), normal(1, 50, 4), normal(2, 5, 4)
	x, deviceQueries := must(data.ToDevice(ctx, host)), must(data.ToDevice(ctx, queries))
	defer x.Close()
	defer deviceQueries.Close()
	for _, graph := range []*neighbors.Neighbors{nil, knnOf(host, 14)} {
		u := manifold.UMAP{NEpochs: new(12), PrecomputedKNN: graph}
		want, model := must(u.Fit(gputest.CPU(t), host)), must(u.Fit(ctx, x))
		embedding, placed := must(u.Embed(ctx, x)), must(model.Transform(ctx, deviceQueries))
		if !embedding.OnDevice() || !placed.OnDevice() || !same(embedding, want.Embedding()) || !same(placed, must(want.Transform(ctx, queries))) {
			t.Error("a result is on the host, or differs from that of host input")
		}
		if err := errors.Join(embedding.Close(), placed.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestProgress(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		var stages []string
		var last data.Progress
		must(manifold.UMAP{NEpochs: new(25)}.Fit(ctx, normal(1, 40, 3), data.WithProgress(func(p data.Progress) {
			if p.Done > p.Total || p.Stage == last.Stage && p.Done <= last.Done {
				t.Errorf("%v follows %v", p, last)
			}
			stages, last = append(stages, p.Stage), p
		})))
		if stages = slices.Compact(stages); !slices.Equal(stages, []string{"neighbors", "spectral", "layout"}) || last.Done != 25 {
			t.Errorf("the stages are %v, and the last report is %v", stages, last)
		}
	})
}

func TestTheCPUApproximatesWhereSearchIsSlow(t *testing.T) {
	rows, labels := blobs(1, 17_000, 48, 5, 12)
	x, u := reference.InPrecision(t, rows, true), manifold.UMAP{Metric: data.Manhattan, NNeighbors: 8, NEpochs: new(20)}
	model := must(u.Fit(gputest.CPU(t), x))
	if right := accuracy(model.Embedding(), labels, nil, labels); !model.ApproximateNeighbors() || right < 0.999 {
		t.Errorf("approximate is %v, and accuracy %v", model.ApproximateNeighbors(), right)
	}
	if u.ExactNeighbors = true; gputest.Thorough(t) && must(u.Fit(gputest.CPU(t), x)).ApproximateNeighbors() {
		t.Error("ExactNeighbors was ignored")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	good := normal(1, 20, 3)
	with := func(v float64) *mat.Dense { x := mat.DenseCopyOf(good); x.Set(7, 1, v); return x }
	graph := func(spoil func(*neighbors.Neighbors)) manifold.UMAP {
		g := knnOf(good, 4)
		spoil(g)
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
		"rows in InitEmbedding": {InitEmbedding: normal(1, 19, 2)}, "columns in InitEmbedding": {InitEmbedding: good, NComponents: 2},
		"InitEmbedding has NaN at row 7": {InitEmbedding: with(math.NaN())}, "InitEmbedding at row 7": {InitEmbedding: with(1e100)},
		"rows in PrecomputedKNN": {PrecomputedKNN: new(neighbors.Neighbors)}, "calls for 14": {PrecomputedKNN: knnOf(good, 4)},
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
				if !errors.Is(err, data.ErrInvalidInput) || !strings.HasPrefix(err.Error(), "UMAP.") || !strings.Contains(err.Error(), want) ||
					!reflect.ValueOf(result).IsNil() {
					t.Errorf("got error %v, want invalid input that says %q", err, want)
				}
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
		refused("at least 2")(u.Fit(ctx, normal(1, 1, 3)))
		refused("too small")(u.Fit(ctx, &tiny))
		refused("length of y")(u.FitSupervised(ctx, good, nil))
		refused("WithWeights")(u.Fit(ctx, good, data.WithWeights(make([]float64, 20))))
		refused("nil")(u.Fit(nil, good)) //nolint:staticcheck // the mistake under test
		model := must(u.Fit(ctx, good))
		refused("columns")(model.Transform(ctx, normal(1, 2, 4)))
		refused("X has +Inf at row 7, column 1")(model.Transform(ctx, with(math.Inf(1))))
	})
	for _, model := range []*manifold.UMAPModel{nil, {}} {
		_, saveErr := model.MarshalBinary()
		if _, err := model.Transform(t.Context(), good); !errors.Is(err, data.ErrNotFitted) || !errors.Is(saveErr, data.ErrNotFitted) || model.Embedding() != nil {
			t.Errorf("an unfitted model gives %v and %v", err, saveErr)
		}
	}
}

func TestExtremeSettingsGiveFinitePositions(t *testing.T) {
	for _, u := range []manifold.UMAP{
		{LearningRate: 1e12}, {A: 1e308, B: 1e308}, {A: 5e-324, B: 5e-324}, {A: 1, B: 1e308, RepulsionStrength: new(0.0)},
		{RepulsionStrength: new(1e308)}, {Spread: 1e-12, MinDist: new(1e-12)}, {Spread: 1e12}, {NComponents: 130}, {LocalConnectivity: new(1e308)},
	} {
		u.NEpochs = new(12)
		embed(gputest.CPU(t), t, u, normal(1, 150, 3))
	}
}
