package memres_test

import (
	"errors"
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func bytesOf[T float32 | float64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

func isPinned(memory []byte) bool {
	release, ok := cuda.HoldPinned(memory)
	if ok {
		release()
	}
	return ok
}

func TestPinnedIsKnownUntilClosed(t *testing.T) {
	gputest.GPU(t)
	buffer, err := memres.NewPinned[float32](1001, 0)
	require.NoError(t, err)
	values := buffer.Slice()
	require.Equal(t, make([]float32, 1001), values)
	require.True(t, isPinned(bytesOf(values)), "the whole")
	require.True(t, isPinned(bytesOf(values[500:])), "a part")
	require.False(t, isPinned(nil), "nothing")
	require.False(t, isPinned(make([]byte, 8)), "other memory")
	values[1000] = 5
	require.NoError(t, errors.Join(buffer.Close(), buffer.Close()))
	require.False(t, isPinned(bytesOf(values)), "after Close")
	require.Equal(t, float32(5), values[1000], "a value after Close")
}

func TestClosingPinnedDuringAnUpload(t *testing.T) {
	s, r := onGPU(t), memres.Default()
	buffer, err := memres.NewPinned[float64](3000, 0)
	require.NoError(t, err)
	for i := range buffer.Slice() {
		buffer.Slice()[i] = float64(i)
	}
	from := bytesOf(buffer.Slice())
	p, back := allocate(t, r, len(from), s), hostBuffer(t, s, len(from))
	release, _ := cuda.HoldPinned(from)
	releaseOther, _ := cuda.HoldPinned(from)
	require.NoError(t, errors.Join(queue(s).CopyToDevice(cuda.Ptr(p), from), buffer.Close()))
	releaseOther()
	releaseOther()
	require.NoError(t, errors.Join(queue(s).CopyToHost(back, cuda.Ptr(p)), s.Synchronize(), r.Deallocate(p, len(from), s)))
	release()
	require.Equal(t, from, back, "the upload arrived")
}

func TestPinnedHoldsRaceWithClose(t *testing.T) {
	gputest.GPU(t)
	buffer, err := memres.NewPinned[float32](8, 0)
	require.NoError(t, err)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			for range 100 {
				isPinned(bytesOf(buffer.Slice()))
			}
			return buffer.Close()
		})
	}
	require.NoError(t, group.Wait())
	require.False(t, isPinned(bytesOf(buffer.Slice())))
}

func TestPinnedWithoutAGPUIsOrdinaryMemory(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12000})
	buffer, err := memres.NewPinned[float64](3, 0)
	require.NoError(t, err)
	require.Len(t, buffer.Slice(), 3)
	require.False(t, isPinned(bytesOf(buffer.Slice())))
	require.NoError(t, buffer.Close())
}

func TestPinnedErrors(t *testing.T) {
	d, _ := onStandIn(t, standin.Ordinary)
	for _, length := range []int{0, -1, math.MaxInt} {
		_, err := memres.NewPinned[float64](length, 0)
		requireError(t, err, "the length must be")
	}
	_, err := memres.NewPinned[float64](1, 2)
	requireError(t, err, "device 2")
	d.Fail("cuMemHostRegister_v2", 0, cuda.CodeOutOfMemory)
	_, err = memres.NewPinned[float64](1, 0)
	requireError(t, err, "of host memory")
}
