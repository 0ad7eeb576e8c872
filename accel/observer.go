package accel

import (
	"context"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/profile"
)

// Call is a call that has ended, as [SetObserver] reports it.
type Call struct {
	_          [0]func()
	Method     string // such as "KMeans.Fit", or "ToDevice" and "ToHost" for copies of a matrix
	Rows, Cols int    // of its input
	// Placement has the back end, and the reason if that is the CPU. It is zero if the call reached neither.
	Placement Placement
	Start     time.Time
	Duration  time.Duration // with transfers, and any failed attempt on the GPU

	InputBytes                 int64 // the size of its input matrix
	UploadBytes, DownloadBytes int64 // copied to the GPU, and from it
	PeakDeviceBytes            int64 // the most that it held at once

	Err error
}

// SetObserver has observe called after each call that starts from now on, for metrics and traces. It replaces the observer set
// before, and nil removes that.
//
// observe runs on the goroutine of the call, before that returns, and ctx has the values of the call's context. So it must be
// quick, and safe for concurrent use. It must not use the call's matrix or collection, which may be locked. See docs/profiling.md.
func SetObserver(observe func(ctx context.Context, call Call)) {
	if observe == nil {
		profile.SetObserver(nil)
		return
	}
	profile.SetObserver(new(profile.Observer(func(ctx context.Context, r profile.Record, o profile.Observed) {
		observe(ctx, Call{
			Method: r.Method, Rows: r.Rows, Cols: r.Cols, Start: time.Unix(0, r.Start), Duration: r.Duration, Err: o.Err,
			Placement:  Placement{Backend: Backend(r.Backend), Device: o.Device, Reason: Reason(r.Reason), Detail: o.Detail},
			InputBytes: int64(o.InputBytes), UploadBytes: r.Uploads.Bytes, DownloadBytes: r.Downloads.Bytes, PeakDeviceBytes: r.PeakBytes,
		})
	})))
}
