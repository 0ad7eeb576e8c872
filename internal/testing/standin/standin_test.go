package standin_test

import (
	"strings"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
)

// The stand-in runs kernels from their sources, and only looks at an image's magic number.
var probe = cuda.Kernel{Image: new("\x50\xed\x55\xba........"), Name: "probe"}

func TestMisuseIsCaught(t *testing.T) {
	const probeBytes = 128
	launch := func(s *gpu.Session, out cuda.Ptr) { s.Launch(probe, 1, 32, 1.0, 1.0, out) }
	for complaint, misuse := range map[string]func(*gpu.Session){
		"wrote outside an allocation": func(s *gpu.Session) { launch(s, s.Alloc(probeBytes-4)) },
		"outside any allocation":      func(s *gpu.Session) { launch(s, s.Alloc(256).Add(256)) },
		"after its release":           func(s *gpu.Session) { p := s.Alloc(probeBytes); s.Free(p); launch(s, p) },
		"misaligned":                  func(s *gpu.Session) { launch(s, s.Alloc(256).Add(2)) },
		"24 bytes of parameters":      func(s *gpu.Session) { s.Launch(probe, 1, 32, 1.0, s.Alloc(probeBytes)) },
		"1 blocks of 64 threads":      func(s *gpu.Session) { s.Launch(probe, 1, 64, 1.0, 1.0, s.Alloc(256)) },
		"outside the device's live":   func(s *gpu.Session) { s.Fill(s.Alloc(8), 0, 9) },
	} {
		t.Run(complaint, func(t *testing.T) {
			driver := gputest.StandIn(t, standin.Ordinary)
			device, err := cuda.Lookup(0)
			if err != nil {
				t.Fatal(err)
			}
			err = gpu.Run(t.Context(), device, func(s *gpu.Session) error { misuse(s); return s.Wait() })
			if got := driver.Complaints(); err == nil || !strings.Contains(got, complaint) {
				t.Errorf("got error %v and complaints %q", err, got)
			}
		})
	}
}

func TestWorkRunsOnlyWhenWaitedForAndMemoryStartsPoisoned(t *testing.T) {
	gputest.StandIn(t, standin.Ordinary)
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	device, err := cuda.Lookup(0)
	must(err)
	stream, err := device.NewStream()
	must(err)
	p, err := device.Alloc(1)
	must(err)
	pinned, err := device.AllocPinned(1)
	must(err)
	must(stream.CopyToHost(pinned, p))
	early := pinned[0]
	must(stream.Synchronize())
	if early != 0 || pinned[0] != 0xff {
		t.Errorf("read %#x before the wait and %#x after", early, pinned[0])
	}
}
