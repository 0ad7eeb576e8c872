package manifold_test

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
	"github.com/gpuaccel/gpuaccel/manifold"
)

// everything fits, with labels if there are any, and returns the embedding and then the queries' positions.
func everything(ctx context.Context, u manifold.UMAP, x *data.Matrix, y []int, queries *data.Matrix) ([]float64, error) {
	var model *manifold.UMAPModel
	var err error
	if y == nil {
		model, err = u.Fit(ctx, x)
	} else {
		model, err = u.FitSupervised(ctx, x, y)
	}
	if err != nil {
		return nil, err
	}
	placed, err := model.Transform(ctx, queries)
	if err != nil {
		return nil, err
	}
	return slices.Concat(reference.Elements(model.Embedding()), reference.Elements(placed)), nil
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
		single := rapid.Bool().Draw(t, "single")
		x, queries := reference.InPrecision(t, rows[3:], single), reference.InPrecision(t, rows[:5], single)
		var y []int
		if rapid.Bool().Draw(t, "supervised") {
			y = rapid.SliceOfN(rapid.IntRange(-1, 2), len(rows)-3, len(rows)-3).Draw(t, "y")
		}
		want := must(everything(cpu, u, x, y, queries))
		if got := must(everything(gpu, u, x, y, queries)); !valid.Finite(want...) || !slices.Equal(got, want) {
			t.Fatalf("the GPU gave %v, and the CPU %v", got, want)
		}
	})
}

// hubbed is normal rows, of which every third is the origin: a few of those are everybody's neighbours.
func hubbed(n, cols int) *data.Matrix {
	rows, _ := blobs(4, n, cols, 1, 0)
	for i := 0; i < n; i += 3 {
		clear(rows[i])
	}
	return must(data.FromRows(rows))
}

func TestBackEndsAgreeOnHubs(t *testing.T) {
	n, epochs := 600, 6
	if gputest.IsReal(t) {
		n, epochs = 40_000, 30
	}
	x, queries := hubbed(n, 24), normal(5, 10, 24)
	u := manifold.UMAP{NNeighbors: 5, NEpochs: &epochs, ExactNeighbors: true}
	_, want, _ := manifold.Graph(gputest.CPU(t), u, x, nil)
	if _, got, err := manifold.Graph(gputest.GPU(t), u, x, nil); err != nil || !reflect.DeepEqual(got, want) || want.Offsets[1] < 3*ops.SumPiece {
		t.Fatalf("the graphs differ, or there is no hub: the first row has %d edges; error %v", want.Offsets[1], err)
	}
	for _, u.NComponents = range []int{2, 70} {
		if !slices.Equal(must(everything(gputest.GPU(t), u, x, nil, queries)), must(everything(gputest.CPU(t), u, x, nil, queries))) {
			t.Errorf("the positions in %d dimensions differ", u.NComponents)
		}
		u.Init = manifold.Random
	}
}

func TestAnyNumberOfWorkersGivesTheSameBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rows, y := blobs(1, 4000, 6, 5, 30)
	x, queries := must(data.FromRows(rows)), normal(2, 300, 6)
	var want []float64
	for _, workers := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(workers)
		got := must(everything(gputest.CPU(t), manifold.UMAP{NEpochs: new(12), RandomState: 3}, x, y, queries))
		if workers == 1 {
			want = got
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d workers give other positions than one", workers)
		}
	}
	if slices.Equal(want, must(everything(gputest.CPU(t), manifold.UMAP{NEpochs: new(12), RandomState: 4}, x, y, queries))) {
		t.Error("another seed gives the same positions")
	}
}
