package shards_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

// manyClasses splits each group into enough classes for ops.Softmax. A GPU's answer then agrees to the fit's tolerance.
func manyClasses() (estimator, sample) {
	e, s := classifier("many classes", linear.LogisticRegression{C: 0.01}), draw(800, 3).weighted()
	for row := range s.labels {
		s.labels[row] = 100*s.labels[row] + row%30
	}
	e.tolerance = 1e-3
	return e, s
}

func TestRanksOfMixedBackEndsFitManyClasses(t *testing.T) {
	e, s := manyClasses()
	e.agreesAcross(t, s, s.cut(0, 301, 200), onCPU(), gputest.GPU(t))
}

func TestDevicesFitManyClasses(t *testing.T) {
	e, s := manyClasses()
	e.splits(accel.WithDevices(gputest.GPU(t), 0, 0), t, s, "rows: 400 on GPU 0, 400 on GPU 0")
}
