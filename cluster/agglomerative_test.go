package cluster_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/expect"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

var linkages = []cluster.Linkage{cluster.WardLinkage, cluster.SingleLinkage, cluster.AverageLinkage, cluster.CompleteLinkage}

func agglomerate(ctx context.Context, t rapid.TB, settings cluster.AgglomerativeClustering, x mat.Matrix) *cluster.AgglomerativeClusteringModel {
	t.Helper()
	model, err := settings.Fit(ctx, x)
	require.NoError(t, err)
	return model
}

func ExampleAgglomerativeClustering() {
	x := mat.NewDense(5, 1, []float64{0, 1, 10, 12, 30})
	model, err := cluster.AgglomerativeClustering{NClusters: 3, Linkage: cluster.AverageLinkage}.Fit(context.Background(), x)
	if err != nil {
		panic(err)
	}
	fmt.Println(model.Labels(), model.Children(), model.Distances())

	coarser, err := model.CutAt(15)
	if err != nil {
		panic(err)
	}
	fmt.Println(coarser.Labels())
	// Output:
	// [2 2 0 0 1] [[0 1] [2 3] [5 6] [4 7]] [1 2 10.5 24.25]
	// [0 0 0 0 1]
}

func TestAgglomerativeReferenceCases(t *testing.T) {
	reference.Run(t, "agglomerative.json", func(ctx context.Context, t *testing.T, c reference.Case) (reference.Results, error) {
		var params struct {
			NClusters int      `json:"n_clusters"`
			Threshold *float64 `json:"distance_threshold"`
			Linkage   cluster.Linkage
			Metric    data.Metric
		}
		c.Decode(t, &params)
		settings := cluster.AgglomerativeClustering{NClusters: params.NClusters, DistanceThreshold: params.Threshold, Linkage: params.Linkage, Metric: params.Metric}
		model, err := settings.Fit(ctx, c.Matrix(t, "X"))
		if err != nil {
			return nil, err
		}
		z := model.LinkageMatrix()
		results := reference.Results{
			"labels": reference.Numbers(model.Labels()), "n_clusters": {float64(model.NClusters())}, "distances": model.Distances(), "sizes": mat.Col(nil, 3, z),
		}
		for i, pair := range model.Children() {
			results["children"] = append(results["children"], reference.Numbers(pair[:])...)
			require.Equal(t, []float64{float64(slices.Min(pair[:])), float64(slices.Max(pair[:])), results["distances"][i]}, z.RawRowView(i)[:3])
		}
		for _, clusters := range []int{1, 2, 7, 30} {
			cut, err := model.Cut(clusters)
			require.NoError(t, err)
			results["cuts"] = append(results["cuts"], reference.Numbers(cut.Labels())...)
		}
		return results, nil
	})
}

func TestCuttingAgainIsLikeFittingAgain(t *testing.T) {
	ctx, x := gputest.CPU(t), matrixOf(t, 1, 0., 1, 10, 12, 30, 30)
	model := agglomerate(ctx, t, cluster.AgglomerativeClustering{Linkage: cluster.CompleteLinkage}, x)
	encoded := func(m *cluster.AgglomerativeClusteringModel, err error) []byte {
		require.NoError(t, err)
		file, err := m.MarshalBinary()
		require.NoError(t, err)
		return file
	}
	before := encoded(model, nil)
	for threshold, clusters := range map[float64]int{0: 6, 0.5: 5, 2: 4, 2.1: 3, 31: 1} {
		cut, err := model.CutAt(threshold)
		assert.Equal(t, encoded(cluster.AgglomerativeClustering{DistanceThreshold: &threshold, Linkage: cluster.CompleteLinkage}.Fit(ctx, x)), encoded(cut, err))
		assert.Equal(t, clusters, cut.NClusters())
		assert.Equal(t, encoded(cluster.AgglomerativeClustering{NClusters: clusters, Linkage: cluster.CompleteLinkage}.Fit(ctx, x)), encoded(cut.Cut(clusters)))
	}
	assert.Equal(t, before, encoded(model, nil))

	for _, clusters := range []int{-1, 0, 7} {
		_, err := model.Cut(clusters)
		expect.Invalid(t, err, fmt.Sprintf("NClusters is %d, but must be at ", clusters))
	}
	for _, threshold := range []float64{-1, math.NaN()} {
		_, err := model.CutAt(threshold)
		expect.Invalid(t, err, "DistanceThreshold")
	}
	_, err := (*cluster.AgglomerativeClusteringModel)(nil).Cut(2)
	assert.ErrorIs(t, err, data.ErrNotFitted)
}

func TestAgglomerativeFilesMustHoldATree(t *testing.T) {
	file, err := agglomerate(gputest.CPU(t), t, cluster.AgglomerativeClustering{}, matrixOf(t, 1, 0., 1, 10)).MarshalBinary()
	require.NoError(t, err)
	var params, attributes map[string]any
	var children []int32
	var distances []float64
	contents := func() modelfile.Contents {
		return modelfile.Contents{Estimator: "AgglomerativeClustering", Params: &params, Attributes: &attributes, Arrays: []modelfile.Array{
			modelfile.Bind("children", &children, new(len(children)/2), new(2)), modelfile.Bind("distances", &distances),
		}}
	}
	for cause, corrupt := range map[string]func(){
		"merge 0 has the child 3":  func() { children[1] = 3 },
		"merge 0 has the child -1": func() { children[0] = -1 },
		"merge 1 has the child 1":  func() { children[2] = 1 },
		"differ in length":         func() { children = children[2:] },
		"one row":                  func() { children, distances = nil, nil },
		"increasing":               func() { distances[0] = 99 },
		"finite":                   func() { distances[1] = math.NaN() },
		"NClusters is 4":           func() { params["n_clusters"] = 4 },
	} {
		require.NoError(t, modelfile.Decode(file, contents()))
		corrupt()
		damaged, err := modelfile.Encode(contents())
		require.NoError(t, err)
		err = new(cluster.AgglomerativeClusteringModel).UnmarshalBinary(damaged)
		assert.ErrorIs(t, err, modelfile.ErrDamaged, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestLinkagesOfAMatrixRefuseTooManyRows(t *testing.T) {
	x := mat.NewDense(65537, 1, nil)
	for _, linkage := range linkages[2:] {
		_, err := cluster.AgglomerativeClustering{Linkage: linkage}.Fit(gputest.CPU(t), x)
		expect.Invalid(t, err, `"ward" or "single" for 65537 rows`)
	}
	assert.Equal(t, make([]float64, 65536), agglomerate(gputest.CPU(t), t, cluster.AgglomerativeClustering{}, x).Distances())

	hostmemory.Pretend(t, 1<<30)
	_, err := cluster.AgglomerativeClustering{Linkage: cluster.AverageLinkage}.Fit(gputest.CPU(t), x.Slice(0, 20_000, 0, 1))
	assert.ErrorAs(t, err, new(*data.MemoryError))
	assert.ErrorContains(t, err, "the distances between 20000 rows")
}

// Differences between whole numbers are exact, so moving or scaling them must change no digit.
func TestLinkagesKeepTheirDigitsFarFromZero(t *testing.T) {
	rows := blobs(3, 24, 3, 2)
	moved := func(scale float64, offsets ...float64) (values []float64) {
		for _, offset := range offsets {
			for _, v := range slices.Concat(rows...) {
				values = append(values, scale*math.Round(1000*v)+offset)
			}
		}
		return values
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, linkage := range linkages {
			distances := func(values []float64) []float64 {
				return agglomerate(ctx, t, cluster.AgglomerativeClustering{Linkage: linkage}, matrixOf(t, 3, values...)).Distances()
			}
			within := 2 * (len(rows) - 1) // all the merges but that of the two groups
			approx.Slices(t, distances(moved(1, -1e5, 1e5))[:within], distances(moved(1, -4e15, 4e15))[:within], approx.Tolerance{}, linkage)
			want := distances(moved(1, 0))
			for _, scale := range []float64{0x1p-440, 0x1p440} {
				for i, d := range distances(moved(scale, 0)) {
					approx.Equal(t, want[i], d/scale, approx.Tolerance{}, "%s, scale %g", linkage, scale)
				}
			}
		}
	})
}

func TestLinkagesFallBackWhenDeviceMemoryIsScarce(t *testing.T) {
	rows := blobs(1, 200, 8, 3)
	x := onDevice(gputest.GPU(t), t, reference.InPrecision(t, rows, false))
	ctx := memres.WithResource(accel.WithMode(gputest.GPU(t), accel.Auto), memres.Limit(memres.Default(), 32<<10))
	for _, linkage := range []cluster.Linkage{cluster.WardLinkage, cluster.AverageLinkage} {
		settings := cluster.AgglomerativeClustering{Linkage: linkage}
		model := agglomerate(ctx, t, settings, x)
		assert.Equal(t, accel.OutOfMemory, model.Placement().Reason)
		requireSameTree(t, agglomerate(gputest.CPU(t), t, settings, reference.InPrecision(t, rows, false)), model)
	}
}
