package dispatch

import (
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

func TestRepeatedCallsPayForStartingTheGPU(t *testing.T) {
	defer missedSavings.Store(missedSavings.Swap(0))
	call := Call{Input: matrix.OnHost(matrix.HostOf(1, 1, 1, []float32{0})), Work: Work{Scan: 1e7, Syncs: 10}}
	c, refusals := estimate(call), 0
	for worthStarting(call) != nil && refusals < 1e4 {
		refusals++
	}
	if want := int(gpuStart / (c.cpu - c.gpu)); refusals != want || refusals == 0 {
		t.Errorf("the GPU was started after %d calls that each cost %+v, want %d", refusals, c, want)
	}
}
