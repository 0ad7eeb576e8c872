package decomposition_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/decomposition"
)

func ExamplePCA() {
	x := mat.NewDense(4, 2, []float64{3, 3, -3, -3, 1, -1, -1, 1})
	model, scores, err := decomposition.PCA{VarianceFraction: 0.8}.FitTransform(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d component explains %.2f\n", model.NComponents(), model.ExplainedVarianceRatio())
	fmt.Printf("the first row is at %.3f\n", scores.At(0, 0))
	// Output:
	// 1 component explains [0.90]
	// the first row is at 4.243
}

func ExampleTruncatedSVD() {
	x := mat.NewDense(3, 2, []float64{3, 4, 6, 8, 6, 8})
	model, err := decomposition.TruncatedSVD{NComponents: 1}.Fit(context.Background(), x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f along %.1f\n", model.SingularValues(), model.Components().RawRowView(0))
	// Output: [15.0] along [0.6 0.8]
}

func ExampleIncrementalPCA_PartialFit() {
	var model *decomposition.IncrementalPCAModel
	for _, row := range [][]float64{{3, 3}, {-3, -3}, {1, -1}, {-1, 1}} {
		var err error
		if model, err = (decomposition.IncrementalPCA{}).PartialFit(context.Background(), model, mat.NewDense(1, 2, row)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f of %v rows\n", model.ExplainedVarianceRatio(), model.NSamplesSeen())
	// Output: [0.90 0.10] of 4 rows
}
