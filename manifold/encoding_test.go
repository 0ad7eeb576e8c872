package manifold_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func TestASavedModelIsTheSame(t *testing.T) {
	ctx, queries := gputest.CPU(t), normal(2, 5, 3)
	rows, _ := blobs(1, 30, 3, 1, 0)
	for i, u := range []manifold.UMAP{
		{Metric: data.Cosine, RandomState: math.MaxUint64, MinDist: new(0.0), ExactNeighbors: true},
		{NNeighbors: 5, InitEmbedding: normal(3, 30, 4), PrecomputedKNN: knnOf(must(data.FromRows(rows)), 6), A: 2, B: 0.7},
	} {
		model, loaded := must(u.Fit(ctx, reference.InPrecision(t, rows, i == 0))), new(manifold.UMAPModel)
		file := must(model.MarshalBinary())
		if err := loaded.UnmarshalBinary(file); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(loaded.Settings(), model.Settings()) || loaded.Placement() != model.Placement() ||
			!same(loaded.Embedding(), model.Embedding()) || !same(must(loaded.Transform(ctx, queries)), must(model.Transform(ctx, queries))) {
			t.Errorf("model %d changed in its file", i)
		}
		if loaded.UnmarshalBinary(file) == nil {
			t.Error("a fitted model was overwritten")
		}
	}
}

func TestAFileThatMakesNoModelIsRefused(t *testing.T) {
	type file struct {
		params              map[string]any
		embedding           []float32
		rows                []float64
		points, dims, n, of int
	}
	good := must(must(manifold.UMAP{NEpochs: new(3)}.Fit(gputest.CPU(t), normal(1, 20, 3))).MarshalBinary())
	for name, spoil := range map[string]func(*file){
		"":                  func(*file) {},
		"no rows":           func(f *file) { f.rows = nil },
		"NaN in a row":      func(f *file) { f.rows[4] = math.NaN() },
		"a short embedding": func(f *file) { f.embedding, f.points = f.embedding[2:], 19 },
		"NaN in a position": func(f *file) { f.embedding[4] = float32(math.NaN()) },
		"other components":  func(f *file) { f.params["n_components"] = 3 },
		"no epochs":         func(f *file) { delete(f.params, "n_epochs") },
		"no start":          func(f *file) { delete(f.params, "init") },
		"one neighbour":     func(f *file) { f.params["n_neighbors"] = 1 },
		"endless negatives": func(f *file) { f.params["negative_sample_rate"] = 1 << 40 },
	} {
		var f file
		contents := modelfile.Contents{Estimator: "UMAP", Params: &f.params, Attributes: new(json.RawMessage), Arrays: []modelfile.Array{
			modelfile.Bind("embedding", &f.embedding, &f.points, &f.dims), modelfile.Bind("rows_float64", &f.rows, &f.n, &f.of),
		}}
		if err := modelfile.Decode(good, contents); err != nil {
			t.Fatal(err)
		}
		spoil(&f)
		model := new(manifold.UMAPModel)
		if err := model.UnmarshalBinary(must(modelfile.Encode(contents))); errors.Is(err, modelfile.ErrDamaged) == (name == "") || (model.NFeaturesIn() == 0) == (name == "") {
			t.Errorf("a file with %q gives the error %v", name, err)
		}
	}
}
