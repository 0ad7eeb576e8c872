package cluster_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
)

// roundOff has no absolute part, so a distance of zero must be exactly that.
var roundOff = approx.Tolerance{Rel: 1e-12}

func distances(ctx context.Context, t rapid.TB, model *cluster.KMeansModel, x mat.Matrix) []float64 {
	result, err := model.Transform(ctx, x)
	require.NoError(t, err)
	defer result.Close()
	return reference.Elements(result)
}

// requireDenseAnswer allows round-off in the inertia, and this much in the centres.
func requireDenseAnswer(t rapid.TB, dense, sparse fitted, centers approx.Tolerance) {
	require.Equal(t, dense.Labels(), sparse.Labels())
	require.Equal(t, dense.NIter(), sparse.NIter())
	approx.Slices(t, reference.Elements(dense.ClusterCenters()), reference.Elements(sparse.ClusterCenters()), centers, "centres")
	approx.Equal(t, dense.Inertia(), sparse.Inertia(), roundOff, "inertia")
}

func TestSparseRowsGiveTheDenseAnswer(t *testing.T) {
	ctx := gputest.CPU(t)
	gputest.Check(t, 150, func(t *rapid.T) {
		c := corpus{
			rows: rapid.IntRange(1, 120).Draw(t, "rows"), cols: rapid.SampledFrom([]int{1, 3, 17, 200, 1024}).Draw(t, "cols"),
			words: rapid.IntRange(1, 40).Draw(t, "words"), seed: rapid.Uint64().Draw(t, "seed"),
			isFloat32: rapid.Bool().Draw(t, "float32"), trait: rapid.SampledFrom(traits).Draw(t, "trait"),
		}
		x, clusters := c.sparse(), rapid.IntRange(1, min(c.rows, 30)).Draw(t, "clusters")
		init, dense := rapid.SampledFrom([]cluster.Init{cluster.KMeansPlusPlus, cluster.Random}).Draw(t, "init"), densified(t, x)
		var opts []data.FitOption
		if rapid.Bool().Draw(t, "weighted") {
			opts = append(opts, unevenWeights(c.rows))
		}
		settings := cluster.KMeans{NClusters: clusters, Init: init, NInit: 1, MaxIter: 6, RandomState: c.seed}
		want, got := fit(ctx, t, settings, dense, opts...), fit(ctx, t, settings, x, opts...)
		requireDenseAnswer(t, want, got, approx.Tolerance{})
		require.Equal(t, want.Labels(), predict(ctx, t, want, x))
		require.Equal(t, want.Labels()[:1], predict(ctx, t, want, rowsFrom(x, 0, 1)))
		tolerance := roundOff
		if c.isFloat32 {
			tolerance.Rel = 0x1p-23
		}
		approx.Slices(t, distances(ctx, t, got, dense), distances(ctx, t, want, x), tolerance, "distances")

		batches := cluster.MiniBatchKMeans{NClusters: clusters, Init: init, NInit: 1, BatchSize: 20, MaxIter: 2, RandomState: c.seed}
		requireDenseAnswer(t, fitBatches(ctx, t, batches, dense, opts...), fitBatches(ctx, t, batches, x, opts...), approx.Tolerance{})
	})
}

func fitBatches(ctx context.Context, t rapid.TB, settings cluster.MiniBatchKMeans, x mat.Matrix, opts ...data.FitOption) *cluster.MiniBatchKMeansModel {
	model, err := settings.Fit(ctx, x, opts...)
	require.NoError(t, err)
	return model
}

// Here rows and centres are too long to merge, and mini-batches leave most of the centres' columns alone.
func TestWideSparseRowsGiveTheDenseAnswer(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, trait := range gputest.QuickCases(2, "signed", "timestamps", "", "copies", "long") {
		t.Run(trait, func(t *testing.T) {
			x := corpus{rows: 300, cols: 12_000, words: 150, seed: 1, trait: trait}.sparse()
			dense, settings := densified(t, x), cluster.KMeans{NClusters: 6}
			want := fit(ctx, t, settings, dense)
			requireDenseAnswer(t, want, fit(ctx, t, settings, x), approx.Tolerance{})
			approx.Slices(t, distances(ctx, t, want, dense), distances(ctx, t, want, x), roundOff, "distances")
			if trait == "timestamps" { // whose last bit in a centre shows in the inertia
				return
			}

			batches, near := cluster.MiniBatchKMeans{NClusters: 6, BatchSize: 50, MaxIter: 4, ReassignmentRatio: new(0.1)}, approx.Tolerance{Abs: 1e-14}
			fromDense, fromSparse := fitBatches(ctx, t, batches, dense), fitBatches(ctx, t, batches, x)
			requireDenseAnswer(t, fromDense, fromSparse, near)
			for i, weight := range []float64{1, 1e9, 0.25} { // the second outweighs all before it
				weights := make([]float64, 40)
				for row := range weights {
					weights[row] = weight * float64(row%3)
				}
				var errs [2]error
				fromDense, errs[0] = batches.PartialFit(ctx, fromDense, rowsFrom(dense, 40*i, 40), data.WithWeights(weights))
				fromSparse, errs[1] = batches.PartialFit(ctx, fromSparse, rowsFrom(x, 40*i, 40), data.WithWeights(weights))
				require.Zero(t, errs)
				require.Equal(t, fromDense.Labels(), fromSparse.Labels())
				approx.Slices(t, reference.Elements(fromDense.ClusterCenters()), reference.Elements(fromSparse.ClusterCenters()), near, "batch %d", i)
			}
		})
	}
}

func TestSmallSparseRowsAgreeBetweenBackEnds(t *testing.T) {
	cpu, scale := gputest.CPU(t), 1
	if gputest.Large(t) {
		scale = 20
	}
	for i, trait := range traits {
		t.Run(trait, func(t *testing.T) {
			c := corpus{rows: 40 * scale, cols: 90, words: 7, seed: 2, isFloat32: i%2 == 0, trait: trait}
			if trait == "long" || trait == "offset" {
				c.cols, c.words = 18_000, 45
			}
			ctx, x, settings := gputest.GPU(t), c.sparse(), cluster.KMeans{NClusters: 2 + 2*scale, MaxIter: 3}
			var opts []data.FitOption
			if i%3 == 1 {
				opts = append(opts, unevenWeights(c.rows))
			}
			input := x
			if i%4 == 3 {
				input = onDevice(ctx, t, x)
			}
			model := fit(cpu, t, settings, x, opts...)
			requireSameModel(t, model, fit(ctx, t, settings, input, opts...))
			approx.Slices(t, distances(cpu, t, model, x), distances(ctx, t, model, input), approx.Tolerance{}, "distances")
		})
	}
}

func TestSparseFitsAgreeWithManyCentersAndStreaming(t *testing.T) {
	cpu, x := gputest.CPU(t), corpus{rows: 600, cols: 60, words: 60, seed: 3, trait: "binary"}.sparse()
	if gputest.Large(t) {
		x = corpus{rows: 300_000, cols: 5000, words: 30, seed: 3, isFloat32: true}.sparse()
	}
	n, _ := x.Dims()
	// The first centres repeat, so clusters are empty.
	repeated := mat.DenseCopyOf(rowsFrom(x, 0, 4))
	repeated.SetRow(2, repeated.RawRowView(0))
	for name, c := range map[string]struct {
		ctx      context.Context
		settings cluster.KMeans
	}{
		"seeded":      {gputest.GPU(t), cluster.KMeans{NClusters: 30, MaxIter: 1, Tol: new(0.0)}},
		"many":        {gputest.GPU(t), cluster.KMeans{InitCenters: rowsFrom(x, 0, 270), MaxIter: 1, Tol: new(0.0)}},
		"relocated":   {gputest.GPU(t), cluster.KMeans{InitCenters: repeated, MaxIter: 2}},
		"two devices": {accel.WithDevices(gputest.GPU(t), 0, 0), cluster.KMeans{InitCenters: repeated, MaxIter: 2}},
		"streamed":    {limited(t, 100_000+60*n), cluster.KMeans{InitCenters: repeated, MaxIter: 2, Tol: new(0.0)}},
	} {
		t.Run(name, func(t *testing.T) {
			profile := new(accel.Profile)
			model := fit(accel.WithProfile(c.ctx, profile), t, c.settings, x, unevenWeights(n))
			requireSameModel(t, fit(cpu, t, c.settings, x, unevenWeights(n)), model)
			if name == "streamed" {
				require.Greater(t, int(profile.Methods()[0].UploadBytes), 2*matrix.Of(x).Shape().Bytes())
			}
		})
	}
}

func TestSmallSparseMiniBatchesAgreeBetweenBackEnds(t *testing.T) {
	for _, cols := range []int{60, 17_000} {
		t.Run(fmt.Sprint(cols), func(t *testing.T) {
			x, settings := corpus{rows: 60, cols: cols, words: 8, seed: 4}.sparse(), cluster.MiniBatchKMeans{NClusters: 4, BatchSize: 15, MaxIter: 1}
			ctx := gputest.GPU(t)
			requireSameModel(t, fitBatches(gputest.CPU(t), t, settings, x), fitBatches(ctx, t, settings, onDevice(ctx, t, x)))
		})
	}
}
