package accel

import (
	"context"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/profile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// Profile adds up what ran where. Give it to [WithProfile] or [SetProfile], and read it at any time;
// a call counts once it has returned.
//
// The zero value is empty and ready. A Profile is safe for concurrent use, grows with the number of
// calling lines rather than of calls, and must not be copied.
type Profile struct{ totals profile.Totals }

// ProfileRow is the sum of the calls to one method, or of those from one line.
type ProfileRow struct {
	Method string // such as "KMeans.Fit", or "ToDevice" and "ToHost" for copies of a matrix
	File   string // of the caller, in [Profile.Lines]
	Line   int

	GPUCalls, CPUCalls int
	GPUTime, CPUTime   time.Duration  // from call to return, so with transfers
	Fallbacks          map[Reason]int // why the CPUCalls ran there
	Failures           int            // calls that ended in an error, on either back end or on neither

	UploadBytes, DownloadBytes int64
	UploadTime, DownloadTime   time.Duration // the host's wait
	PeakDeviceBytes            int64         // the most that one call held at once
}

// WithProfile returns a context whose calls add to p, as well as to the profiles that ctx already
// has and to the one from [SetProfile]. A call counts once in each.
func WithProfile(ctx context.Context, p *Profile) context.Context {
	return profile.With(ctx, p.totalsOrNil())
}

// SetProfile makes every call that starts from now on add to p, in place of the profile set before.
// Nil turns that off.
func SetProfile(p *Profile) { profile.SetProcessWide(p.totalsOrNil()) }

func (p *Profile) totalsOrNil() *profile.Totals {
	if p == nil {
		return nil
	}
	return &p.totals
}

// Methods returns a row for each method, the most time first.
func (p *Profile) Methods() []ProfileRow { return profileRows(query.OrZero(p).totals.Methods()) }

// Lines returns a row for each method and calling line, ordered by file and line. The caller is the
// first stack frame outside the library.
func (p *Profile) Lines() []ProfileRow { return profileRows(query.OrZero(p).totals.Lines()) }

// MethodTable returns [Profile.Methods] as text for people. Its layout may change.
func (p *Profile) MethodTable() string { return query.OrZero(p).totals.MethodTable() }

// LineTable returns [Profile.Lines] as text for people. Its layout may change.
func (p *Profile) LineTable() string { return query.OrZero(p).totals.LineTable() }

func profileRows(sums []profile.Row) []ProfileRow {
	rows := make([]ProfileRow, len(sums))
	for i, s := range sums {
		rows[i] = ProfileRow{
			Method: s.Method, File: s.File, Line: s.Line,
			GPUCalls: s.GPUCalls, CPUCalls: s.CPUCalls, GPUTime: s.GPUTime, CPUTime: s.CPUTime,
			Fallbacks: make(map[Reason]int, len(s.Fallbacks)), Failures: s.Failures,
			UploadBytes: s.Uploads.Bytes, DownloadBytes: s.Downloads.Bytes,
			UploadTime: s.Uploads.Time, DownloadTime: s.Downloads.Time, PeakDeviceBytes: s.PeakBytes,
		}
		for reason, count := range s.Fallbacks {
			rows[i].Fallbacks[Reason(reason)] = count
		}
	}
	return rows
}
