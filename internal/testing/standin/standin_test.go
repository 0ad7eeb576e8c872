package standin_test

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// The stand-in runs kernels from their sources, and only looks at an image's magic number.
var probe = cuda.Kernel{Image: new("\x50\xed\x55\xba........"), Name: "probe"}

var oneWarp = cuda.Grid{Blocks: 1, Threads: 32}

// launchProbe takes any grid and any words as parameters, which a generated launcher would not.
func launchProbe(s *gpu.Session, grid cuda.Grid, words ...cuda.Ptr) {
	s.Launch(probe, grid, unsafe.Pointer(&words[0]), uintptr(8*len(words)))
}

func TestMisuseIsCaught(t *testing.T) {
	const probeBytes = 128
	writeTo := func(s *gpu.Session, out cuda.Ptr) { launchProbe(s, oneWarp, 0, 0, out) }
	for complaint, misuse := range map[string]func(*gpu.Session){
		"wrote outside an allocation": func(s *gpu.Session) { writeTo(s, s.Alloc(probeBytes-4)) },
		"outside any allocation":      func(s *gpu.Session) { writeTo(s, s.Alloc(256).Add(256)) },
		"after its release":           func(s *gpu.Session) { p := s.Alloc(probeBytes); s.Free(p); writeTo(s, p) },
		"misaligned":                  func(s *gpu.Session) { writeTo(s, s.Alloc(256).Add(2)) },
		"24 bytes of parameters":      func(s *gpu.Session) { launchProbe(s, oneWarp, 0, s.Alloc(probeBytes)) },
		"1 blocks of 64 threads":      func(s *gpu.Session) { launchProbe(s, cuda.Grid{Blocks: 1, Threads: 64}, 0, 0, s.Alloc(256)) },
		"1 x 65536 blocks": func(s *gpu.Session) {
			launchProbe(s, cuda.Grid{Blocks: 1, BlocksY: 1 << 16, Threads: 32}, 0, 0, s.Alloc(probeBytes))
		},
		"outside the device's live": func(s *gpu.Session) { s.Fill(s.Alloc(8), 0, 9) },
	} {
		t.Run(complaint, func(t *testing.T) {
			driver := gputest.StandIn(t, standin.Ordinary)
			device, err := cuda.Lookup(0)
			require.NoError(t, err)
			assert.Error(t, gpu.Run(t.Context(), device, func(s *gpu.Session) error { misuse(s); return s.Wait() }))
			assert.Contains(t, driver.Complaints(), complaint)
		})
	}
}

func TestWorkRunsOnlyWhenWaitedForAndMemoryStartsPoisoned(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	device, err := cuda.Lookup(0)
	require.NoError(t, err)
	stream, err := device.NewStream()
	require.NoError(t, err)
	p, err := device.Alloc(1)
	require.NoError(t, err)
	pinned, err := device.AllocPinned(1)
	require.NoError(t, err)
	require.NoError(t, stream.CopyToHost(pinned, p))
	assert.Equal(t, []byte{0}, pinned, "before the wait")
	require.NoError(t, stream.Synchronize())
	assert.Equal(t, []byte{0xff}, pinned, "after the wait")
}
