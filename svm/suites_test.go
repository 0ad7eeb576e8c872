package svm_test

import (
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/svm"
)

var suiteCases = append([]conformance.Case{
	// Gamma is given because its rule ignores weights, as scikit-learn's does. MaxIter shortens the fits of many rows.
	{Settings: svm.SVC{Gamma: 0.5, Tol: 1e-9, MaxIter: 1000}, Lacks: []string{"PredictProba"}, Tolerance: 1e-7},
	{Settings: svm.SVC{Kernel: data.LinearKernel, C: 0.1, Tol: 1e-10, Probability: true}, Variant: "with probabilities", OrderMatters: true, Tolerance: 1e-6, Slow: true},
	{Settings: svm.SVR{Gamma: 0.5, Tol: 1e-9}, Tolerance: 1e-7, Slow: true},
}, linearCases...)

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) {
	// Calibration takes six times the driver calls, and trying a fault at each costs the square of their number.
	conformance.Faults(t, models, slices.DeleteFunc(slices.Clone(suiteCases), func(c conformance.Case) bool { return c.Variant == "with probabilities" }))
}
