package svm

import "testing"

// WithSigmoids returns a copy of a model that has another ProbA and ProbB.
func WithSigmoids(m *SVCModel, a, b []float64) *SVCModel {
	other := *m
	other.probA, other.probB = a, b
	return &other
}

// SetBatchSums makes queries take fewer rows at a time until the test ends.
func SetBatchSums(t testing.TB, sums int) {
	before := batchSums
	batchSums = sums
	t.Cleanup(func() { batchSums = before })
}
