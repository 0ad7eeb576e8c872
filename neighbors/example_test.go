package neighbors_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/neighbors"
)

var points = mat.NewDense(4, 1, []float64{0, 1, 10, 12})

func ExampleNearestNeighbors() {
	ctx := context.Background()
	model, err := neighbors.NearestNeighbors{}.Fit(ctx, points)
	if err != nil {
		log.Fatal(err)
	}
	found, err := model.KNeighbors(ctx, mat.NewDense(1, 1, []float64{9}), 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Row(0))
	// Output: [2 3] [1 3]
}

func ExampleIndex() {
	ctx := context.Background()
	index, err := neighbors.NearestNeighbors{}.Index(ctx, points)
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()
	found, err := index.TrainingRadiusNeighbors(ctx, 1)
	fmt.Println(found.Indices, found.Offsets, err)
	// Output: [1 0] [0 1 2 2 2] <nil>
}

func ExampleKNeighborsClassifier() {
	model, err := neighbors.KNeighborsClassifier{NNeighbors: 3}.Fit(context.Background(), points, []int{7, 7, 8, 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictRow([]float64{9}))
	// Output: 8 <nil>
}

func ExampleKNeighborsRegressor() {
	model, err := neighbors.KNeighborsRegressor{NNeighbors: 2}.Fit(context.Background(), points, []float64{1, 2, 3, 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictRow([]float64{9}))
	// Output: 3.5 <nil>
}

func ExampleKernelDensity() {
	ctx := context.Background()
	model, err := neighbors.KernelDensity{Bandwidth: 0.5}.Fit(ctx, mat.NewDense(3, 1, []float64{0, 1, 4}))
	if err != nil {
		log.Fatal(err)
	}
	// The second row is 1,000 bandwidths from the nearest.
	logDensities, err := model.ScoreSamples(ctx, mat.NewDense(2, 1, []float64{0.5, 504}))
	fmt.Printf("%.3f %v\n", logDensities, err)
	// Output: [-1.131 -500001.324] <nil>
}

func ExampleLocalOutlierFactor() {
	x := mat.NewDense(6, 1, []float64{0, 1, 2, 3, 4, 20})
	model, err := neighbors.LocalOutlierFactor{NNeighbors: 2, Novelty: true}.Fit(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	label, err := model.PredictRow([]float64{-9})
	fmt.Println(model.Labels(), label, err)
	// Output: [1 1 1 1 1 -1] -1 <nil>
}
