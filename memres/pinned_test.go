package memres_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"unsafe"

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
	must(t, err)
	values := buffer.Slice()
	equal(t, "zeros", slices.Equal(values, make([]float32, 1001)), true)
	equal(t, "the whole", isPinned(bytesOf(values)), true)
	equal(t, "a part", isPinned(bytesOf(values[500:])), true)
	equal(t, "nothing", isPinned(nil), false)
	equal(t, "other memory", isPinned(make([]byte, 8)), false)
	values[1000] = 5
	must(t, errors.Join(buffer.Close(), buffer.Close()))
	equal(t, "after Close", isPinned(bytesOf(values)), false)
	equal(t, "a value after Close", values[1000], 5)
}

func TestClosingPinnedDuringAnUpload(t *testing.T) {
	s, r := onGPU(t), memres.Default()
	buffer, err := memres.NewPinned[float64](3000, 0)
	must(t, err)
	for i := range buffer.Slice() {
		buffer.Slice()[i] = float64(i)
	}
	from := bytesOf(buffer.Slice())
	p, back := allocate(t, r, len(from), s), hostBuffer(t, s, len(from))
	release, _ := cuda.HoldPinned(from)
	releaseOther, _ := cuda.HoldPinned(from)
	must(t, errors.Join(queue(s).CopyToDevice(cuda.Ptr(p), from), buffer.Close()))
	releaseOther()
	releaseOther()
	must(t, errors.Join(queue(s).CopyToHost(back, cuda.Ptr(p)), s.Synchronize(), r.Deallocate(p, len(from), s)))
	release()
	equal(t, "the upload arrived", slices.Equal(back, from), true)
}

func TestPinnedHoldsRaceWithClose(t *testing.T) {
	gputest.GPU(t)
	buffer, err := memres.NewPinned[float32](8, 0)
	must(t, err)
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			for range 100 {
				isPinned(bytesOf(buffer.Slice()))
			}
			return buffer.Close()
		})
	}
	must(t, group.Wait())
	equal(t, "pinned", isPinned(bytesOf(buffer.Slice())), false)
}

func TestPinnedWithoutAGPUIsOrdinaryMemory(t *testing.T) {
	gputest.StandIn(t, standin.Machine{Version: 12000})
	buffer, err := memres.NewPinned[float64](3, 0)
	must(t, err)
	equal(t, "length", len(buffer.Slice()), 3)
	equal(t, "pinned", isPinned(bytesOf(buffer.Slice())), false)
	must(t, buffer.Close())
}

func TestPinnedErrors(t *testing.T) {
	d, _ := onStandIn(t, standin.Ordinary)
	for _, length := range []int{0, -1, math.MaxInt} {
		_, err := memres.NewPinned[float64](length, 0)
		wantError(t, err, "the length must be")
	}
	_, err := memres.NewPinned[float64](1, 2)
	wantError(t, err, "device 2")
	d.Fail("cuMemHostRegister_v2", 0, cuda.CodeOutOfMemory)
	_, err = memres.NewPinned[float64](1, 0)
	wantError(t, err, "of host memory")
}
