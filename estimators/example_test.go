package estimators_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuaccel/gpuaccel/estimators"
)

func ExampleKMeans() {
	ctx := context.Background()
	X, err := estimators.FromRows([][]float32{{1, 2}, {1, 4}, {1, 0}, {10, 2}, {10, 4}, {10, 0}})
	if err != nil {
		log.Fatal(err)
	}
	model, err := estimators.KMeans{NClusters: 2}.Fit(ctx, X)
	if err != nil {
		log.Fatal(err)
	}
	label, err := model.PredictRow([]float64{12, 3})
	fmt.Println(model.ClusterCenters().RawRowView(label), model.Inertia(), err)
	// Output: [10 2] 16 <nil>
}

func ExampleMiniBatchKMeans() {
	ctx, settings := context.Background(), estimators.MiniBatchKMeans{NClusters: 1}
	var model *estimators.MiniBatchKMeansModel
	for _, rows := range [][][]float64{{{0}, {2}}, {{10}}} {
		batch, err := estimators.FromRows(rows)
		if err == nil {
			model, err = settings.PartialFit(ctx, model, batch)
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(model.ClusterCenters().RawRowView(0))
	}
	// Output:
	// [1]
	// [4]
}
