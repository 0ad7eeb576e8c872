package svm_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/svm"
)

// No line separates these classes, but the RBF kernel does.
func ExampleSVC() {
	corners := mat.NewDense(4, 2, []float64{0, 0, 0, 1, 1, 0, 1, 1})
	model, err := svm.SVC{C: 10}.Fit(context.Background(), corners, []int{0, 1, 1, 0})
	if err != nil {
		log.Fatal(err)
	}
	label, err := model.PredictRow([]float64{0.1, 0.8})
	fmt.Println(label, model.NSupport(), model.Converged(), err)
	// Output: 1 [2 2] true <nil>
}

// The flattest line that passes within Epsilon of every target rests on the two ends.
func ExampleSVR() {
	x := mat.NewDense(5, 1, []float64{0, 1, 2, 3, 4})
	model, err := svm.SVR{Kernel: data.LinearKernel, Epsilon: new(0.5)}.Fit(context.Background(), x, []float64{0, 2, 4, 6, 8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f x + %.2f, from the rows %v\n", model.Coef().At(0, 0), model.Intercept()[0], model.Support())
	// Output: 1.75 x + 0.50, from the rows [0 4]
}
