package metrics

import "github.com/gpuaccel/gpuaccel/data"

// AccuracyScore returns the fraction of labels that are right.
func AccuracyScore(yTrue, yPred []int, opts ...data.FitOption) (_ float64, err error) {
	defer name("AccuracyScore", &err)
	weights, err := paired(len(yTrue), "yPred", len(yPred), opts)
	if err != nil {
		return 0, err
	}
	return weightedMean(len(yTrue), weights, func(row int) float64 {
		if yTrue[row] == yPred[row] {
			return 1
		}
		return 0
	}), nil
}
