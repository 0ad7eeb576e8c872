package kernels

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
)

func TestProbe(t *testing.T) {
	require.NoError(t, kerneltest.InSession(gputest.GPU(t), Probe))
}

// sharedSums runs probe_shared, which stores and then sums that many words in each block.
func sharedSums(ctx context.Context, grid cuda.Grid, stored, summed int) ([]uint64, error) {
	sums := make([]uint64, grid.Blocks*max(grid.BlocksY, 1))
	return sums, kerneltest.InSession(ctx, func(s *gpu.Session) error {
		out := s.Zeroed(8 * len(sums))
		launchProbeShared(s, grid, probeSharedArgs{Stored: stored, Summed: summed, Sums: out})
		return gpu.Get(s, sums, out)
	})
}

func TestDynamicSharedMemoryOnA2DGrid(t *testing.T) {
	ctx := gputest.GPU(t)
	device, err := gpu.Chosen(ctx)
	require.NoError(t, err)
	require.GreaterOrEqual(t, device.MaxSharedBytes, 64<<10)
	// The sizes rise past the 48 KiB that needs no opt-in, and fall again.
	for i, bytes := range []int{4, 1000, 48 << 10, 48<<10 + 4, device.MaxSharedBytes, 52 << 10, 20} {
		grid, words := cuda.Grid{Blocks: 3, BlocksY: []int{5, 0, 2, 1}[i%4], Threads: 64, SharedBytes: bytes}, bytes/4
		var want []uint64
		for x := range grid.Blocks {
			for y := range max(grid.BlocksY, 1) {
				want = append(want, uint64(words)*uint64(words-1)/2+uint64(words)*uint64(1000*x+1000000*y))
			}
		}
		got, err := sharedSums(ctx, grid, words, words)
		require.NoError(t, err, "%+v", grid)
		assert.Equal(t, want, got, "%+v", grid)
	}
	_, err = sharedSums(ctx, cuda.Grid{Blocks: 1, Threads: 64, SharedBytes: device.MaxSharedBytes + 4}, 1, 1)
	assert.ErrorContains(t, err, fmt.Sprintf("dynamic shared memory, of the %d that", device.MaxSharedBytes))
}

func TestTheStandInPoisonsEachBlocksDynamicSharedMemory(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	grid := cuda.Grid{Blocks: 2, Threads: 64, SharedBytes: 8}
	_, err := sharedSums(gputest.GPU(t), grid, 2, 2)
	require.NoError(t, err)
	got, err := sharedSums(gputest.GPU(t), grid, 1, 2)
	require.NoError(t, err)
	assert.Equal(t, []uint64{math.MaxUint32, 1000 + math.MaxUint32}, got)
}

func TestTheStandInCatchesOverrunsOfDynamicSharedMemory(t *testing.T) {
	for name, c := range map[string]struct{ bytes, stored, summed int }{
		"a store into the padding": {20, 6, 0},
		"a store past the end":     {64, 17, 0},
		"a load past the end":      {64, 16, 17},
		"none asked for":           {0, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			driver := gputest.StandIn(t, standin.Ordinary)
			_, err := sharedSums(t.Context(), cuda.Grid{Blocks: 1, Threads: 64, SharedBytes: c.bytes}, c.stored, c.summed)
			assert.Error(t, err)
			assert.Contains(t, driver.Complaints(), "outside its dynamic shared memory")
		})
	}
}
