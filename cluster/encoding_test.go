package cluster_test

import (
	"context"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

var encodingRows = mat.NewDense(5, 2, []float64{0.1, 0, 0, 1.0 / 3, 9, 9.7, 10, math.Pi, 11, 8})

// encodingVersion1 was written by a separate program from the specification. It must always load.
const encodingVersion1 = "../internal/estimator/modelfile/testdata/kmeans_v1.model"

func readVersion1(t *testing.T) []byte {
	t.Helper()
	encoded, err := os.ReadFile(encodingVersion1)
	require.NoError(t, err)
	return encoded
}

func TestEncodingRoundTrip(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, settings := range []cluster.KMeans{
			{NClusters: 2, RandomState: math.MaxUint64 - 1, Tol: new(1.0 / 3e5)},
			{NClusters: 3, Init: cluster.Random, Tol: new(0.0)},
			{InitCenters: mat.NewDense(2, 2, []float64{0, 0.1, 0.2, 0.3}), MaxIter: 1},
		} {
			fitted := fit(ctx, t, settings, encodingRows)
			encoded, err := fitted.MarshalBinary()
			require.NoError(t, err)
			loaded := new(cluster.KMeansModel)
			require.NoError(t, loaded.UnmarshalBinary(encoded))
			again, err := loaded.MarshalBinary()
			require.NoError(t, err)
			assert.Equal(t, encoded, again, "saved again, with %+v", settings)
			clear(encoded)
			assert.Equal(t, fitted, loaded)
			assert.Equal(t, fitted.Labels(), predict(gputest.CPU(t), t, loaded, encodingRows), "predictions with %+v", settings)
		}
	})
}

func TestEncodingReadsVersion1(t *testing.T) {
	var m cluster.KMeansModel
	require.NoError(t, m.UnmarshalBinary(readVersion1(t)))
	want := cluster.KMeans{NClusters: 2, Init: cluster.KMeansPlusPlus, NInit: 1, MaxIter: 300, Tol: new(1e-4), RandomState: math.MaxUint64}
	assert.Equal(t, want, m.Settings())
	assert.Equal(t, mat.NewDense(2, 2, []float64{0, 0.5, 10, 10}), m.ClusterCenters())
	assert.Equal(t, []int{0, 0, 1}, m.Labels())
	assert.Equal(t, 0.5, m.Inertia())
	assert.Equal(t, 2, m.NIter())
	assert.True(t, m.Converged())
	assert.Equal(t, accel.Placement{Backend: accel.GPU, Device: "Example"}, m.Placement())
}

func TestEncodingNeedsTheRightReceiver(t *testing.T) {
	for _, unfitted := range []*cluster.KMeansModel{nil, {}} {
		_, err := unfitted.MarshalBinary()
		assert.ErrorIs(t, err, data.ErrNotFitted, "saving %v", unfitted)
	}
	fitted := fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 3}, encodingRows)
	assert.Error(t, (*cluster.KMeansModel)(nil).UnmarshalBinary(readVersion1(t)), "loading into a nil model")
	assert.Error(t, fitted.UnmarshalBinary(readVersion1(t)), "loading into a fitted model")
	assert.Equal(t, 3, fitted.Settings().NClusters)
}

// fileParts is a file taken apart, so that a test can corrupt it and still have right checksums.
type fileParts struct {
	params, attributes map[string]any
	centers, init      []float64
	rows, cols         int
	labels             []int32
}

func (p *fileParts) contents() modelfile.Contents {
	return modelfile.Contents{Estimator: "KMeans", Params: &p.params, Attributes: &p.attributes, Arrays: []modelfile.Array{
		modelfile.Bind("cluster_centers", &p.centers, &p.rows, &p.cols),
		modelfile.Bind("init", &p.init, new(2), new(len(p.init)/2)),
		modelfile.Bind("labels", &p.labels),
	}}
}

func TestEncodingRefusesImpossibleModels(t *testing.T) {
	for cause, corrupt := range map[string]func(*fileParts){
		"NaN at row 1, column 0": func(p *fileParts) { p.centers[2] = math.NaN() },
		"+Inf at row 0":          func(p *fileParts) { p.centers[0] = math.Inf(1) },
		"0 centres":              func(p *fileParts) { p.centers = nil },
		"4 centres":              func(p *fileParts) { p.rows, p.cols = 4, 1 },
		"label 2":                func(p *fileParts) { p.labels[1] = 2 },
		"label -1":               func(p *fileParts) { p.labels[0] = -1 },
		"inertia is -1":          func(p *fileParts) { p.attributes["inertia"] = -1 },
		"301 iterations":         func(p *fileParts) { p.attributes["n_iter"] = 301 },
		"setting is missing":     func(p *fileParts) { delete(p.params, "tol") },
		"Tol is -1":              func(p *fileParts) { p.params["tol"] = -1 },
		`Init is "best"`:         func(p *fileParts) { p.params["init"] = "best" },
		"columns in InitCenters": func(p *fileParts) { p.params["init"], p.init = "", make([]float64, 6) },
		"InitCenters has NaN":    func(p *fileParts) { p.params["init"], p.init = "", []float64{0, 0, 0, math.NaN()} },
	} {
		var parts fileParts
		require.NoError(t, modelfile.Decode(readVersion1(t), parts.contents()))
		delete(parts.params, "random_state") // decoding into a map rounded it to 2^64
		corrupt(&parts)
		encoded, err := modelfile.Encode(parts.contents())
		require.NoError(t, err)
		var m cluster.KMeansModel
		err = m.UnmarshalBinary(encoded)
		assert.ErrorIs(t, err, modelfile.ErrDamaged, cause)
		assert.ErrorContains(t, err, cause)
		assert.Zero(t, m, "%s: the model was written to", cause)
	}
}
