package memres_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/sys/logging"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

const (
	kiB = 1 << 10
	miB = 1 << 20

	invalidValue cuda.Code = 1
)

// requireError wants an error that names its cause, and that a caller will not take for a lack of memory.
func requireError(t testing.TB, err error, naming string) {
	t.Helper()
	require.ErrorContains(t, err, naming)
	require.NotErrorIs(t, err, memres.ErrOutOfMemory)
}

func newStream(t *testing.T, device int) *memres.Stream {
	t.Helper()
	s, err := memres.NewStream(device)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// onGPU returns a stream of whichever GPU the tests have.
func onGPU(t *testing.T) *memres.Stream {
	t.Helper()
	gputest.GPU(t)
	return newStream(t, 0)
}

// onStandIn returns a stream of a fresh stand-in, and skips on hardware.
func onStandIn(t *testing.T, machine standin.Machine) (*standin.Driver, *memres.Stream) {
	t.Helper()
	d := gputest.StandIn(t, machine)
	return d, onGPU(t)
}

func machineWith(device standin.Device) standin.Machine {
	device.Capability = 90
	return standin.Machine{Version: 12000, Devices: []standin.Device{device}}
}

// allocate and cycle take a rapid.TB, which both testing.T and rapid.T satisfy.
func allocate(t rapid.TB, r memres.Resource, size int, s *memres.Stream) memres.Pointer {
	t.Helper()
	p, err := r.Allocate(size, s)
	require.NoError(t, err)
	require.NotZero(t, p, "the address of %d bytes", size)
	require.Zero(t, p%memres.Alignment, "%d bytes were put at %#x, which is not aligned", size, p)
	return p
}

// cycle allocates and frees.
func cycle(t rapid.TB, r memres.Resource, size int, s *memres.Stream) {
	t.Helper()
	require.NoError(t, r.Deallocate(allocate(t, r, size, s), size, s))
}

// refused makes a request that must fail for lack of memory, and returns the error.
func refused(t testing.TB, r memres.Resource, size int, s *memres.Stream) memres.OutOfMemoryError {
	t.Helper()
	p, err := r.Allocate(size, s)
	var refusal *memres.OutOfMemoryError
	require.ErrorAs(t, err, &refusal, "a request for %d bytes", size)
	require.ErrorIs(t, err, memres.ErrOutOfMemory)
	require.Zero(t, p)
	require.Equal(t, size, refusal.Bytes)
	require.Equal(t, s.Device(), refusal.Device)
	return *refusal
}

func queue(s *memres.Stream) *cuda.Stream { return (*cuda.Stream)(s) }

func hostBuffer(t testing.TB, s *memres.Stream, size int) []byte {
	t.Helper()
	host, err := queue(s).Device().AllocPinned(size)
	require.NoError(t, err)
	return host
}

func filledWith(host []byte, value byte) bool { return bytes.Count(host, []byte{value}) == len(host) }

// holds reads len(host) bytes back, and checks each.
func holds(s *memres.Stream, p memres.Pointer, host []byte, value byte) error {
	if err := errors.Join(queue(s).CopyToHost(host, cuda.Ptr(p)), s.Synchronize()); err != nil {
		return err
	}
	if !filledWith(host, value) {
		return errors.New("an allocation lost what was written to it")
	}
	return nil
}

func captureLog(t *testing.T) *strings.Builder {
	var text strings.Builder
	logging.Set(slog.New(slog.NewTextHandler(&text, nil)))
	t.Cleanup(func() { logging.Set(nil) })
	return &text
}
