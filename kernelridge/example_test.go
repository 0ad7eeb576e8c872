package kernelridge_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/kernelridge"
	"github.com/gpuaccel/gpuaccel/svm"
)

func ExampleKernelRidge() {
	x, squares := mat.NewDense(5, 1, []float64{-2, -1, 0, 1, 2}), []float64{4, 1, 0, 1, 4}
	model, err := kernelridge.KernelRidge{Kernel: data.PolynomialKernel, Degree: 2, Alpha: new(1e-6)}.Fit(context.Background(), x, squares)
	if err != nil {
		log.Fatal(err)
	}
	predicted, err := model.PredictRow([]float64{3})
	fmt.Printf("%.2f %v\n", predicted, err)
	// Output: 9.00 <nil>
}

func ExampleNystroem() {
	// No line parts these classes.
	ctx, x, classes := context.Background(), mat.NewDense(4, 2, []float64{1, 1, -1, -1, 1, -1, -1, 1}), []int{0, 0, 1, 1}
	model, err := estimators.PipeSupervised(kernelridge.Nystroem{}, svm.LinearSVC{}).Fit(ctx, x, classes)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Predict(ctx, x))
	// Output: [0 0 1 1] <nil>
}
