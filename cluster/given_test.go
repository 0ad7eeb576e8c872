package cluster_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

func ExampleNewKMeansModel() {
	model, err := cluster.NewKMeansModel(mat.NewDense(2, 2, []float64{0, 0, 10, 10}))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(model.PredictRow([]float64{7, 9}))
	// Output: 1 <nil>
}

func TestAModelFromCenters(t *testing.T) {
	centers, loaded := mat.NewDense(3, 1, []float64{0, 10, 4}), new(cluster.KMeansModel)
	model, err := cluster.NewKMeansModel(centers)
	require.NoError(t, err)
	centers.Zero()
	encoded, err := model.MarshalBinary()
	require.NoError(t, err)
	require.NoError(t, loaded.UnmarshalBinary(encoded))
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for name, m := range map[string]*cluster.KMeansModel{"constructed": model, "loaded": loaded} {
			require.Equal(t, []int{0, 1, 0, 2}, predict(ctx, t, m, matrixOf(t, 1, 1.0, 9, 2, 5)), name)
			assert.Zero(t, m.NIter(), name)
			assert.Empty(t, m.Labels(), name)
			assert.Equal(t, 3, m.Settings().NClusters, name)
		}
	})
	for _, bad := range []mat.Matrix{nil, new(mat.Dense), mat.NewDense(1, 1, []float64{math.NaN()})} {
		_, err := cluster.NewKMeansModel(bad)
		assert.ErrorIs(t, err, data.ErrInvalidInput, "centres %v", bad)
	}
}
