package kernelridge_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/conformance"
	"github.com/gpuaccel/gpuaccel/kernelridge"
)

var suiteCases = []conformance.Case{
	{Settings: kernelridge.KernelRidge{Kernel: data.RBFKernel}, Fit: "FitMulti", Slow: true},
	{Settings: kernelridge.Nystroem{NComponents: 7}, OrderMatters: true},
}

func TestConformance(t *testing.T) { conformance.Run(t, models, suiteCases) }

func TestFaultsInEveryEstimator(t *testing.T) { conformance.Faults(t, models, suiteCases) }
