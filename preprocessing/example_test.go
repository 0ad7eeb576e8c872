package preprocessing_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/preprocessing"
)

func ExampleStandardScaler() {
	model, err := preprocessing.StandardScaler{}.Fit(context.Background(), mat.NewDense(2, 2, []float64{1, 10, 5, 10}))
	if err != nil {
		log.Fatal(err)
	}
	row := []float64{7, 11}
	err = model.TransformRow(row, row)
	fmt.Println(model.Mean(), model.Scale(), row, err)
	// Output: [3 10] [2 1] [2 1] <nil>
}

func ExampleMinMaxScaler() {
	x := mat.NewDense(3, 1, []float64{2, 4, 10})
	_, scaled, err := preprocessing.MinMaxScaler{FeatureRange: [2]float64{-1, 1}}.FitTransform(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Col(nil, 0, scaled))
	// Output: [-1 -0.5 1]
}

func ExampleNormalizer() {
	_, unit, err := preprocessing.Normalizer{Norm: preprocessing.L1}.FitTransform(context.Background(), mat.NewDense(1, 2, []float64{1, -3}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Row(nil, 0, unit))
	// Output: [0.25 -0.75]
}
