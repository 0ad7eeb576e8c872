package svm_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/svm"
)

func ExampleLinearSVC() {
	x := mat.NewDense(4, 2, []float64{0, 0, 0, 1, 3, 0, 3, 1})
	model, err := svm.LinearSVC{}.Fit(context.Background(), x, []int{5, 5, 9, 9})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.PredictRow([]float64{2.5, 0.5}))
	// Output: 9 <nil>
}

func ExampleLinearSVR() {
	// The least absolute errors leave the stray third target aside.
	x, y := mat.NewDense(5, 1, []float64{1, 2, 3, 4, 5}), []float64{5, 9, 60, 17, 21}
	model, err := svm.LinearSVR{C: 100}.Fit(context.Background(), x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f x + %.2f\n", model.Coef().At(0, 0), model.Intercept()[0])
	// Output: 4.00 x + 1.00
}
