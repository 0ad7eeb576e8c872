package cluster_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
)

func ExampleDBSCAN() {
	x := mat.NewDense(7, 1, []float64{0, 1, 2, 10, 11, 12, 50})
	model, err := cluster.DBSCAN{Eps: 1, MinSamples: 3}.Fit(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Labels(), model.CoreSampleIndices())
	// Output: [0 0 0 1 1 1 -1] [1 4]
}

func ExampleHDBSCAN() {
	ctx, x := context.Background(), mat.NewDense(7, 1, []float64{0, 1, 2, 10, 11, 12, 50})
	model, err := cluster.HDBSCAN{MinClusterSize: 3}.Fit(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Labels())
	fmt.Println(model.ApproximatePredict(ctx, mat.NewDense(2, 1, []float64{15, -30})))
	// Output:
	// [0 0 0 1 1 1 -1]
	// [1 -1] [0.5 0] <nil>
}
