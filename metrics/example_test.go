package metrics_test

import (
	"fmt"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/metrics"
)

func Example() {
	yTrue, yPred := []int{0, 1, 1, 1}, []int{0, 1, 1, 0}
	fmt.Println(metrics.AccuracyScore(yTrue, yPred))
	fmt.Println(metrics.AccuracyScore(yTrue, yPred, data.WithWeights([]float64{1, 1, 1, 3})))
	fmt.Println(metrics.F1Score(yTrue, yPred, metrics.Binary))
	// Output:
	// 0.75 <nil>
	// 0.5 <nil>
	// 0.8 <nil>
}
