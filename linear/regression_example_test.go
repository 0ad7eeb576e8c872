package linear_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/linear"
)

// Floor area and rooms, and a price that depends mostly on the first.
var (
	houses = mat.NewDense(6, 2, []float64{50, 2, 120, 4, 80, 2, 65, 3, 140, 5, 95, 4})
	prices = []float64{161, 368, 252, 203, 431, 295}
)

func ExampleLinearRegression() {
	model, err := linear.LinearRegression{}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", model.Coef().RawRowView(0), model.Intercept())
	// Output: [3.04 -1.50] [10.96]
}

func ExampleRidge() {
	model, err := linear.Ridge{Alpha: new(10.0)}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", model.Coef().RawRowView(0), model.Intercept())
	// Output: [3.00 -0.12] [10.85]
}

func ExampleLasso() {
	model, err := linear.Lasso{}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", model.Coef().RawRowView(0), model.Intercept())
	// Output: [3.00 0.00] [10.42]
}

func ExampleElasticNet() {
	model, err := linear.ElasticNet{L1Ratio: new(0.2), Positive: true}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f %.2f\n", model.Coef().RawRowView(0), model.Intercept())
	// Output: [2.99 0.00] [10.57]
}

func ExampleRidgeCV() {
	model, err := linear.RidgeCV{CV: 3}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("alpha %g of %g\n", model.Alpha(), model.Alphas())
	// Output: alpha 10 of [0.1 1 10]
}

func ExampleLassoCV() {
	model, err := linear.LassoCV{CV: 3}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("alpha %.2f, %.2f\n", model.Alpha(), model.Coef().RawRowView(0))
	// Output: alpha 2.86, [2.99 0.00]
}

func ExampleElasticNetCV() {
	model, err := linear.ElasticNetCV{L1Ratios: []float64{0.5, 1}, CV: 3, Eps: 0.01}.Fit(context.Background(), houses, prices)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("alpha %.2f, %.2f\n", model.Alpha(), model.Coef().RawRowView(0))
	// Output: alpha 28.63, [2.97 0.00]
}

func ExampleNewRidgeModel() {
	model, err := linear.NewRidgeModel(mat.NewDense(1, 2, []float64{3, -1}), []float64{10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictRow([]float64{70, 3}))
	// Output: 217 <nil>
}
