package manifold_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/manifold"
)

func TestASavedModelIsTheSame(t *testing.T) {
	ctx, queries := gputest.CPU(t), normal(t, 2, 5, 3)
	rows, _ := blobs(1, 30, 3, 1, 0)
	for i, u := range []manifold.UMAP{
		{Metric: data.Cosine, RandomState: math.MaxUint64, MinDist: new(0.0), ExactNeighbors: true},
		{NNeighbors: 5, NComponents: -1, InitEmbedding: normal(t, 3, 30, 4), PrecomputedKNN: knnGraph(t, fromRows(t, rows), 6), A: 2, B: 0.7},
	} {
		model, loaded := fit(ctx, t, u, reference.InPrecision(t, rows, i == 0)), new(manifold.UMAPModel)
		file, err := model.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, loaded.UnmarshalBinary(file))
		assert.Equal(t, model.Settings(), loaded.Settings(), "model %d", i)
		assert.Equal(t, model.Placement(), loaded.Placement(), "model %d", i)
		requireSamePositions(t, model.Embedding(), loaded.Embedding(), "model %d", i)
		requireSamePositions(t, transform(ctx, t, model, queries), transform(ctx, t, loaded, queries), "model %d", i)
		assert.Error(t, loaded.UnmarshalBinary(file), "loading into a fitted model")
	}
}

func TestAFileThatMakesNoModelIsRefused(t *testing.T) {
	type file struct {
		params                map[string]any
		embedding             []float32
		rows                  []float64
		points, dims, n, cols int
	}
	good, err := fit(gputest.CPU(t), t, manifold.UMAP{NEpochs: new(3)}, normal(t, 1, 20, 3)).MarshalBinary()
	require.NoError(t, err)
	for name, corrupt := range map[string]func(*file){
		"intact":             func(*file) {},
		"no rows":            func(f *file) { f.rows = nil },
		"NaN in a row":       func(f *file) { f.rows[4] = math.NaN() },
		"a short embedding":  func(f *file) { f.embedding, f.points = f.embedding[2:], 19 },
		"NaN in a position":  func(f *file) { f.embedding[4] = float32(math.NaN()) },
		"other components":   func(f *file) { f.params["n_components"] = 3 },
		"no epochs":          func(f *file) { delete(f.params, "n_epochs") },
		"no init":            func(f *file) { delete(f.params, "init") },
		"one neighbour":      func(f *file) { f.params["n_neighbors"] = 1 },
		"too many negatives": func(f *file) { f.params["negative_sample_rate"] = 1 << 40 },
	} {
		var f file
		contents := modelfile.Contents{Estimator: "UMAP", Params: &f.params, Attributes: new(json.RawMessage), Arrays: []modelfile.Array{
			modelfile.Bind("embedding", &f.embedding, &f.points, &f.dims), modelfile.Bind("rows_float64", &f.rows, &f.n, &f.cols),
		}}
		require.NoError(t, modelfile.Decode(good, contents))
		corrupt(&f)
		encoded, err := modelfile.Encode(contents)
		require.NoError(t, err)
		model := new(manifold.UMAPModel)
		err = model.UnmarshalBinary(encoded)
		if name == "intact" {
			assert.NoError(t, err)
			assert.Equal(t, 3, model.NFeaturesIn())
			continue
		}
		assert.ErrorIs(t, err, modelfile.ErrDamaged, name)
		assert.Zero(t, model.NFeaturesIn(), "%s: the model was written to", name)
	}
}
