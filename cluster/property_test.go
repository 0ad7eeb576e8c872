package cluster_test

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/internal/testing/testrows"
)

func drawWeights(t *rapid.T, n int) []float64 {
	if rapid.Bool().Draw(t, "unweighted") {
		return nil
	}
	random, weights := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "weights"), 0)), make([]float64, n)
	for i := range weights {
		if i == n/2 || random.IntN(5) > 0 {
			weights[i] = math.Exp(3 * random.NormFloat64())
		}
	}
	return weights
}

func TestBackEndsAgreeToTheBit(t *testing.T) {
	gpu, cpu := gputest.GPU(t), gputest.CPU(t)
	cases := 20
	if gputest.Large(t) {
		cases = 60
	}
	gputest.Check(t, cases, func(t *rapid.T) {
		rows := testrows.Hostile(t, 300)
		x, weights := reference.InPrecision(t, rows, rapid.Bool().Draw(t, "float32")), data.WithWeights(drawWeights(t, len(rows)))
		settings := cluster.KMeans{
			NClusters: rapid.IntRange(1, min(len(rows), 40)).Draw(t, "clusters"), MaxIter: 4,
			Init:  rapid.SampledFrom([]cluster.Init{cluster.KMeansPlusPlus, cluster.Random}).Draw(t, "init"),
			NInit: rapid.IntRange(1, 2).Draw(t, "runs"), RandomState: rapid.Uint64().Draw(t, "seed"),
		}
		model := fit(cpu, t, settings, x, weights)
		requireSameModel(t, model, fit(gpu, t, settings, x, weights))
		for i, label := range model.Labels() {
			want, err := model.PredictRow(mat.Row(nil, i, x))
			require.NoError(t, err, "row %d", i)
			require.Equal(t, want, label, "row %d", i)
		}
	})
}

// Each shape, of rows, columns and clusters, reaches a different kernel or a different edge of a tile.
func TestBackEndsAgreeOnEveryKernelShape(t *testing.T) {
	shapes := gputest.QuickCases(5, [][3]int{{700, 3, 70}, {333, 33, 17}, {300, 96, 130}, {257, 128, 65}, {300, 129, 10}, {200, 200, 130}, {330, 160, 270}}...)
	if gputest.Large(t) {
		shapes = append(shapes, [][3]int{{300007, 32, 64}, {50001, 100, 2100}, {30000, 768, 1100}, {9000, 1537, 90}, {100000, 2, 5000}}...)
	}
	for _, shape := range shapes {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			x := reference.InPrecision(t, blobs(3, shape[0], shape[1], 20), shape[2]%10 == 0)
			settings := cluster.KMeans{NClusters: shape[2], MaxIter: 3}
			requireSameModel(t, fit(gputest.CPU(t), t, settings, x), fit(gputest.GPU(t), t, settings, x))
		})
	}
}

func TestCenterIsTheCorrectlyRoundedMean(t *testing.T) {
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		gputest.Check(t, 40, func(t *rapid.T) {
			values := rapid.SliceOfN(rapid.Float64Range(-1e100, 1e100), 1, 40).Draw(t, "values")
			values, weights := append(values, 1), drawWeights(t, len(values)+1)
			sum, mass := new(big.Rat), new(big.Rat)
			for i, v := range values {
				weight := big.NewRat(1, 1)
				if weights != nil {
					weight.SetFloat64(weights[i])
				}
				mass.Add(mass, weight)
				sum.Add(sum, weight.Mul(weight, new(big.Rat).SetFloat64(v)))
			}
			want, _ := sum.Quo(sum, mass).Float64()
			got := fit(ctx, t, cluster.KMeans{NClusters: 1}, matrixOf(t, 1, values...), data.WithWeights(weights)).ClusterCenters().At(0, 0)
			// A mean within 2^-100 of a tie may round either way, and products may underflow.
			approx.Equal(t, want, got, approx.Tolerance{Abs: 1e-300, Rel: 0x1p-52})
		})
	})
}

func TestIntegerWeightsEqualRepeatedRowsInAnyOrder(t *testing.T) {
	rows, random := blobs(4, 200, 5, 6), rand.New(rand.NewPCG(4, 4))
	var repeated [][]float64
	weights := make([]float64, len(rows))
	for i, row := range rows {
		weights[i] = float64(random.IntN(4))
		repeated = append(repeated, slices.Repeat([][]float64{row}, int(weights[i]))...)
	}
	random.Shuffle(len(repeated), func(i, j int) { repeated[i], repeated[j] = repeated[j], repeated[i] })
	settings := cluster.KMeans{InitCenters: reference.InPrecision(t, repeated[:6], false), Tol: new(0.0)}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		got := fit(ctx, t, settings, reference.InPrecision(t, rows, false), data.WithWeights(weights))
		want := fit(ctx, t, settings, reference.InPrecision(t, repeated, false))
		approx.Slices(t, reference.Elements(want.ClusterCenters()), reference.Elements(got.ClusterCenters()), approx.Tolerance{}, "centres")
	})
}
