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

func ExamplePipeSupervised() {
	ctx := context.Background()
	X, _ := estimators.FromRows([][]float64{{1, 900}, {2, 700}, {8, 800}, {9, 600}})
	model, err := estimators.PipeSupervised(estimators.StandardScaler{}, estimators.LogisticRegression{}).Fit(ctx, X, []int{0, 0, 1, 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Predict(ctx, X))
	// Output: [0 0 1 1] <nil>
}

func ExampleGridSearch() {
	X, _ := estimators.FromSlice(10, 1, []float64{0, 5, 1, 6, 2, 7, 3, 8, 4, 9})
	y := []float64{1, 11, 3, 13, 5, 15, 7, 17, 9, 19}
	candidates := []estimators.Ridge{{Alpha: new(100.0)}, {Alpha: new(0.01)}}
	result, err := estimators.GridSearch(context.Background(), candidates, X, y, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("alpha %v, slope %.2f\n", *candidates[result.BestIndex].Alpha, result.BestModel.Coef().At(0, 0))
	// Output: alpha 0.01, slope 2.00
}

func ExampleToSlice() {
	ctx := context.Background()
	X, _ := estimators.FromRows([][]float32{{3, 4}, {0, 2}})
	_, unit, err := estimators.Normalizer{}.FitTransform(ctx, X)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(estimators.ToSlice[float32](ctx, unit))
	// Output: [0.6 0.8 0 1] <nil>
}
