package shards_test

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/linear"
)

// Where one step ends depends on the sample that it started from.
var oneStep = classifier("one step", linear.LogisticRegression{MaxIter: 1})

func TestRanksSampleTheSameRows(t *testing.T) {
	for _, s := range []sample{draw(6000, 3), draw(6000, 3).weighted()} {
		for _, sizes := range [][]int{{3001}, {0, 1, 2, 4000}} {
			oneStep.agreesAcross(t, s, s.cut(sizes...), onCPU())
			logistic.agreesAcross(t, s, s.cut(sizes...), onCPU())
		}
	}
}

func TestDevicesSampleTheSameRows(t *testing.T) {
	oneStep.splits(accel.WithDevices(gputest.GPU(t), 0, 0), t, draw(2400, 2).weighted(), "rows: 1200 on GPU 0, 1200 on GPU 0")
}
