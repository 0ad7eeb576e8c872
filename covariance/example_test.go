package covariance_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/covariance"
)

func ExampleEmpiricalCovariance() {
	ctx := context.Background()
	model, err := covariance.EmpiricalCovariance{}.Fit(ctx, mat.NewDense(4, 2, []float64{3, 3, -3, -3, 1, -1, -1, 1}))
	if err != nil {
		log.Fatal(err)
	}
	// Both rows are as far from the mean, but the second goes against the correlation.
	distances, err := model.Mahalanobis(ctx, mat.NewDense(2, 2, []float64{3, 3, 3, -3}))
	fmt.Printf("%v %.1f %v\n", model.Covariance().RawMatrix().Data, distances, err)
	// Output: [5 4 4 5] [2.0 18.0] <nil>
}
