package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

func TestLargeDynamicSharedMemoryIsRefusedWithoutTheOptIn(t *testing.T) {
	const withoutOptIn = 48 << 10
	driver := gputest.StandIn(t, standin.Ordinary)
	device, err := cuda.Lookup(0)
	require.NoError(t, err)
	stream, err := device.NewStream()
	require.NoError(t, err)
	// The stand-in only looks at an image's magic number. No work runs, since nothing waits for the stream.
	kernel, params := cuda.Kernel{Image: new("\x50\xed\x55\xba........"), Name: "probe_shared"}, make([]byte, 24)
	require.NoError(t, device.SkipOptIn(kernel, withoutOptIn+1))

	assert.NoError(t, stream.Launch(kernel, cuda.Grid{Blocks: 1, Threads: 32, SharedBytes: withoutOptIn}, params))
	assert.Error(t, stream.Launch(kernel, cuda.Grid{Blocks: 1, Threads: 32, SharedBytes: withoutOptIn + 1}, params))
	assert.Contains(t, driver.Complaints(), "without opting in")
	assert.NoError(t, stream.Launch(kernel, cuda.Grid{Blocks: 1, Threads: 32, SharedBytes: withoutOptIn + 2}, params))
}
