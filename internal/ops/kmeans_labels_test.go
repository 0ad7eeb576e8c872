package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuaccel/gpuaccel/internal/ops"
)

func TestNarrowingKeepsTheLastCluster(t *testing.T) {
	for _, clusters := range []int{1, 1 << 8, 1<<8 + 1, 1 << 16, 1<<16 + 1} {
		wide, back := ops.LabelsOf[int32]{0, int32(clusters - 1)}, make([]int32, 2)
		narrow := ops.Narrowest(wide, clusters)
		narrow.CopyTo(back)
		assert.Equal(t, []int32(wide), back)
		assert.Equal(t, []int{0, clusters - 1}, narrow.Ints())
	}
}
