package memres_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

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

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantError(t failer, err error, naming string) {
	t.Helper()
	if err == nil || errors.Is(err, memres.ErrOutOfMemory) || !strings.Contains(err.Error(), naming) {
		t.Fatalf("got %v, want an error that names %q and is not a lack of memory", err, naming)
	}
}

func newStream(t *testing.T, device int) *memres.Stream {
	t.Helper()
	s, err := memres.NewStream(device)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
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

func allocate(t failer, r memres.Resource, size int, s *memres.Stream) memres.Pointer {
	t.Helper()
	p, err := r.Allocate(size, s)
	must(t, err)
	if p == 0 || p%memres.Alignment != 0 {
		t.Fatalf("%d bytes were put at %#x, which is not aligned", size, p)
	}
	return p
}

// cycle allocates and frees.
func cycle(t failer, r memres.Resource, size int, s *memres.Stream) {
	t.Helper()
	must(t, r.Deallocate(allocate(t, r, size, s), size, s))
}

func refused(t failer, r memres.Resource, size int, s *memres.Stream) memres.OutOfMemoryError {
	t.Helper()
	p, err := r.Allocate(size, s)
	refusal, ok := errors.AsType[*memres.OutOfMemoryError](err)
	if p != 0 || !ok || !errors.Is(err, memres.ErrOutOfMemory) || refusal.Bytes != size || refusal.Device != s.Device() {
		t.Fatalf("asking for %d bytes gave %#x and %v, want a refusal of that request", size, p, err)
	}
	return *refusal
}

func queue(s *memres.Stream) *cuda.Stream { return (*cuda.Stream)(s) }

func hostBuffer(t failer, s *memres.Stream, size int) []byte {
	t.Helper()
	host, err := queue(s).Device().AllocPinned(size)
	must(t, err)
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
