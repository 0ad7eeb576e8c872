package dispatch_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/sys/toggle"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
)

// spy is a call that counts its runs on each back end.
type spy struct {
	dispatch.Call
	dispatch.Paths
	onGPU, onCPU int
}

// roundTripBytes is what a spy allocates, uploads and downloads on the GPU.
const roundTripBytes = 1024

// heavy returns a call that any cost rule gives to the GPU.
func heavy() *spy {
	s := light()
	s.Work.FilterFlops = 1e16
	return s
}

// light returns a call that any cost rule keeps on the CPU.
func light() *spy {
	s := new(spy)
	s.Call = dispatch.Call{Method: "Spy.Fit", Input: matrix.OnHost(matrix.NewHost(matrix.Shape{Rows: 3, Cols: 2}))}
	s.Paths = dispatch.Paths{
		CPU: func() error { s.onCPU++; return nil },
		GPU: func(session *gpu.Session) error {
			s.onGPU++
			values := make([]byte, roundTripBytes)
			return gpu.Get(session, values, gpu.Put(session, values))
		},
	}
	return s
}

func (s *spy) run(ctx context.Context) (accel.Placement, error) {
	return dispatch.Run(ctx, s.Call, s.Paths)
}

// expectRun checks that the call succeeds on the CPU for this reason, or for none on the GPU.
func (s *spy) expectRun(ctx context.Context, t *testing.T, reason accel.Reason) accel.Placement {
	t.Helper()
	placement, err := s.run(ctx)
	ranThere := placement.Backend == accel.CPU && s.onCPU == 1 && placement.Device == "" && placement.Detail != ""
	if reason == "" {
		ranThere = placement.Backend == accel.GPU && s.onCPU == 0 && s.onGPU == 1 && placement.Device != ""
	}
	if err != nil || placement.Reason != reason || !ranThere {
		t.Fatalf("got %v and the error %v after %d GPU and %d CPU runs; want the reason %q", placement, err, s.onGPU, s.onCPU, reason)
	}
	return placement
}

func inAuto(ctx context.Context) context.Context { return accel.WithMode(ctx, accel.Auto) }

// withGPU returns a context with no mode, on a machine that has a GPU.
func withGPU(t *testing.T) context.Context {
	gputest.GPU(t)
	return t.Context()
}

// switchOff undoes the machine's own setting, and whatever the test installs.
func switchOff(t *testing.T) {
	t.Setenv(toggle.Variable, "")
	t.Cleanup(func() { toggle.Set(false) })
}

// logbook is what the library logs during a test.
type logbook struct{ bytes.Buffer }

func captureLogs(t *testing.T, level slog.Level) *logbook {
	book := new(logbook)
	dispatch.ForgetWarnings()
	accel.SetLogger(slog.New(slog.NewJSONHandler(book, &slog.HandlerOptions{Level: level})))
	t.Cleanup(func() { accel.SetLogger(nil) })
	return book
}

// take returns the records since it was last called.
func (b *logbook) take(t *testing.T) (records []map[string]any) {
	t.Helper()
	for lines := json.NewDecoder(b); lines.More(); {
		var record map[string]any
		noError(t, lines.Decode(&record))
		records = append(records, record)
	}
	return records
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
