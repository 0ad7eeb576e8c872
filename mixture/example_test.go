package mixture_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/mixture"
)

func ExampleGaussianMixture() {
	ctx, x := context.Background(), mat.NewDense(6, 1, []float64{9, 10, 11, 27, 30, 33})
	model, err := mixture.GaussianMixture{NComponents: 2}.Fit(ctx, x)
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range []float64{12, 18} { // the second is nearer to the narrow component, but likelier from the wide one
		component, err := model.PredictRow([]float64{value})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v: mean %.0f, variance %.2f\n", value, model.Means().At(component, 0), model.Covariances().At(component, 0))
	}
	// Output:
	// 12: mean 10, variance 0.67
	// 18: mean 30, variance 6.00
}
