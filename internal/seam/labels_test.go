package seam_test

import (
	"slices"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/seam"
)

func TestNarrowingKeepsTheLastCluster(t *testing.T) {
	for _, clusters := range []int{1, 1 << 8, 1<<8 + 1, 1 << 16, 1<<16 + 1} {
		wide, back := seam.LabelsOf[int32]{0, int32(clusters - 1)}, make([]int32, 2)
		narrow := seam.Narrowest(wide, clusters)
		if narrow.CopyTo(back); !slices.Equal(back, wide) || !slices.Equal(narrow.Ints(), []int{0, clusters - 1}) {
			t.Errorf("%d clusters: got %v", clusters, narrow)
		}
	}
}
