// Package profile records finished calls: into the totals that a program asks for, and into the
// journal that `gpuaccel run` reads. It sits below package data, whose transfers it also sees.
package profile

import (
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
)

// The values of Record.Backend.
const (
	CPU = "cpu"
	GPU = "gpu"
)

// Record is one finished call. Its JSON names are the journal's format, so they never change.
type Record struct {
	Method   string        `json:"method"`
	File     string        `json:"file,omitempty"` // of the caller; empty if unknown
	Line     int           `json:"line,omitempty"`
	Rows     int           `json:"rows"`
	Cols     int           `json:"cols"`
	Backend  string        `json:"backend,omitempty"` // empty if the call reached neither
	Reason   string        `json:"reason,omitempty"`  // why it ran on the CPU
	Failed   bool          `json:"failed,omitempty"`
	Start    int64         `json:"start"` // in Unix nanoseconds
	Duration time.Duration `json:"duration"`

	Uploads   Traffic `json:"uploads,omitzero"`
	Downloads Traffic `json:"downloads,omitzero"`
	PeakBytes int64   `json:"peak_bytes,omitempty"`
	Spans     []Span  `json:"spans,omitempty"`
}

// Traffic is the transfers in one direction.
type Traffic struct {
	Bytes int64         `json:"bytes"`
	Time  time.Duration `json:"time"`
}

// Span is one kernel or copy, as timed by the device.
type Span struct {
	Name     string        `json:"name"`
	Bytes    int64         `json:"bytes,omitempty"` // zero for a kernel
	Start    int64         `json:"start"`           // in Unix nanoseconds
	Duration time.Duration `json:"duration"`
}

func (r *Record) setUsage(usage *gpu.Usage) {
	r.Uploads = Traffic{int64(usage.Uploads.Bytes), usage.Uploads.Time}
	r.Downloads = Traffic{int64(usage.Downloads.Bytes), usage.Downloads.Time}
	r.PeakBytes = int64(usage.PeakBytes)
	for _, span := range usage.Spans {
		r.Spans = append(r.Spans, Span{span.Name, int64(span.Bytes), span.Start.UnixNano(), span.Duration})
	}
}
