package ops_test

import (
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestNarrowingKeepsTheLastCluster(t *testing.T) {
	for _, clusters := range []int{1, 1 << 8, 1<<8 + 1, 1 << 16, 1<<16 + 1} {
		wide, back := ops.LabelsOf[int32]{0, int32(clusters - 1)}, make([]int32, 2)
		narrow := ops.Narrowest(wide, clusters)
		if narrow.CopyTo(back); !slices.Equal(back, wide) || !slices.Equal(narrow.Ints(), []int{0, clusters - 1}) {
			t.Errorf("%d clusters: got %v", clusters, narrow)
		}
	}
}
