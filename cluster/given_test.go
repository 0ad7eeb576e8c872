package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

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
	if err != nil {
		t.Fatal(err)
	}
	centers.Zero()
	encoded, err := model.MarshalBinary()
	if err = errors.Join(err, loaded.UnmarshalBinary(encoded)); err != nil {
		t.Fatal(err)
	}
	gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
		for _, m := range []*cluster.KMeansModel{model, loaded} {
			sameSlice(t, "labels", predict(ctx, t, m, matrixOf(t, 1, 1.0, 9, 2, 5)), []int{0, 1, 0, 2})
			if m.NIter() != 0 || len(m.Labels()) != 0 || m.Settings().NClusters != 3 {
				t.Errorf("it has %d iterations, labels %v and settings %+v", m.NIter(), m.Labels(), m.Settings())
			}
		}
	})
	for _, bad := range []mat.Matrix{nil, new(mat.Dense), mat.NewDense(1, 1, []float64{math.NaN()})} {
		if _, err := cluster.NewKMeansModel(bad); !errors.Is(err, data.ErrInvalidInput) {
			t.Errorf("%v gave %v", bad, err)
		}
	}
}
