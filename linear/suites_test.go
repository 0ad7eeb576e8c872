package linear_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/linear"
)

// An estimator that has no case here runs with its zero settings.
var suiteCases = []conformance.Case{
	{Settings: linear.Ridge{Positive: true}},
	{Settings: linear.Ridge{NoIntercept: true}, Variant: "several targets", Fit: "FitMulti"},
	{Settings: linear.Lasso{Alpha: new(0.01), Tol: new(1e-12)}, Unfinished: linear.Lasso{Alpha: new(0.01), MaxIter: 1}},
	{Settings: linear.ElasticNet{Tol: new(1e-12)}, Fit: "FitMulti", Unfinished: linear.ElasticNet{Alpha: new(0.01), MaxIter: 1}},
	{Settings: linear.RidgeCV{}, OrderMatters: true},
	{Settings: linear.RidgeCV{LeaveOneOut: true}, Variant: "leave one out", OrderMatters: true}, // a repeated row is left out singly
	{Settings: linear.LassoCV{NAlphas: 5}, Unfinished: linear.LassoCV{NAlphas: 2, MaxIter: 1}, OrderMatters: true},
	{Settings: linear.ElasticNetCV{NAlphas: 5}, Unfinished: linear.ElasticNetCV{NAlphas: 2, MaxIter: 1}, OrderMatters: true, Slow: true},
	{Settings: linear.LogisticRegression{}, Unfinished: linear.LogisticRegression{MaxIter: 1}, Slow: true},
	{Settings: linear.LogisticRegression{ClassWeight: map[int]float64{9: 0}}, Variant: "binary", Unfinished: linear.LogisticRegression{MaxIter: 1}},
	{
		Settings: linear.LogisticRegression{L1Ratio: 1, Balanced: true}, Variant: "sparse",
		Unfinished: linear.LogisticRegression{L1Ratio: 1, MaxIter: 1}, Tolerance: 1e-7, Slow: true,
	},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
