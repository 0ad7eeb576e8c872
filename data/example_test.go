package data_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/gpuaccel/gpuaccel/data"
)

// columnMeans is an estimator from outside the library. Its model is the weighted mean of each column.
type columnMeans struct{}

func (columnMeans) Fit(ctx context.Context, x mat.Matrix, opts ...data.FitOption) ([]float64, error) {
	options := data.Options(opts...)
	if options.Communicator != nil { // refuse an option rather than ignore it
		return nil, errors.New("columnMeans fits in one process only")
	}
	rows, cols := x.Dims()
	if options.Weights != nil && len(options.Weights) != rows {
		return nil, &data.ShapeError{What: "number of weights", Got: len(options.Weights), Want: rows}
	}
	means := make([]float64, cols)
	for col := range means {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		means[col] = stat.Mean(mat.Col(nil, col, x), options.Weights)
		options.Report("averaging", col+1, cols)
	}
	return means, nil
}

// An estimator of your own takes the same options as the library's.
func ExampleOptions() {
	x := mat.NewDense(2, 2, []float64{0, 10, 4, 30})
	means, err := columnMeans{}.Fit(context.Background(), x,
		data.WithWeights([]float64{3, 1}),
		data.WithProgress(func(p data.Progress) { fmt.Println(p.Stage, p.Done, "of", p.Total) }))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(means)
	// Output:
	// averaging 1 of 2
	// averaging 2 of 2
	// [1 15]
}
