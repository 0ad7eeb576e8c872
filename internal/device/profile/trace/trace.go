// Package trace writes calls as a timeline in Chrome's trace format, which Perfetto opens.
package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/profile"
)

// Writer writes each call as it is added, so a long run takes no more memory than a short one.
type Writer struct {
	out       *bufio.Writer // its first error sticks, for Close to return
	origin    int64
	separator string
	groups    map[group]*lanes
	tracks    int
}

// group is a set of tracks: a process's calls, or the copies or kernels of one track of calls.
type group struct {
	process profile.Process
	name    string
}

type event struct {
	Name     string         `json:"name"`
	Category string         `json:"cat,omitempty"`
	Phase    string         `json:"ph"`
	PID      int            `json:"pid"`
	Track    int            `json:"tid"`
	Start    float64        `json:"ts"` // in microseconds, as is Duration
	Duration float64        `json:"dur"`
	Args     map[string]any `json:"args,omitempty"`
}

// NewWriter starts a timeline whose zero is origin.
func NewWriter(w io.Writer, origin time.Time) *Writer {
	t := &Writer{out: bufio.NewWriter(w), origin: origin.UnixNano(), separator: "\n", groups: map[group]*lanes{}}
	_, _ = t.out.WriteString(`{"displayTimeUnit":"ms","traceEvents":[`)
	return t
}

// Add writes a call, with its copies and kernels.
func (t *Writer) Add(process profile.Process, call profile.Record) {
	calls := group{process, "calls"}
	if t.groups[calls] == nil {
		t.write(event{Name: "process_name", Phase: "M", PID: process.PID, Args: map[string]any{"name": process.Program}})
	}
	callTrack := t.slice(calls, call.Start, call.Duration, event{Name: call.Method, Category: "call", Args: describe(call)})
	byStart := func(a, b profile.Span) int { return cmp.Compare(a.Start, b.Start) }
	for _, span := range slices.SortedStableFunc(slices.Values(call.Spans), byStart) {
		kind, e := "kernels", event{Name: span.Name, Category: "kernel", Args: map[string]any{"call": call.Method}}
		if span.Bytes > 0 {
			kind, e.Category, e.Args["bytes"] = "copies", "copy", span.Bytes
		}
		t.slice(group{process, callTrack + ": " + kind}, span.Start, span.Duration, e)
	}
}

// Close ends the timeline, and returns the first error in writing it.
func (t *Writer) Close() error {
	_, _ = t.out.WriteString("\n]}\n")
	return t.out.Flush()
}

// slice writes e on a track of the group that is free for its time, and returns that track's name.
func (t *Writer) slice(g group, start int64, duration time.Duration, e event) string {
	if t.groups[g] == nil {
		t.groups[g] = new(lanes)
	}
	duration = max(duration, 0)
	l := t.groups[g].take(start, start+int64(duration))
	if l.track == 0 {
		t.tracks++
		l.track, l.name = t.tracks, fmt.Sprintf("%s %d", g.name, len(*t.groups[g]))
		t.write(event{Name: "thread_name", Phase: "M", PID: g.process.PID, Track: l.track, Args: map[string]any{"name": l.name}})
	}
	e.Phase, e.PID, e.Track = "X", g.process.PID, l.track
	e.Start, e.Duration = float64(start-t.origin)/1e3, float64(duration)/1e3
	t.write(e)
	return l.name
}

func (t *Writer) write(e event) {
	text, _ := json.Marshal(e) // strings and finite numbers cannot fail
	_, _ = t.out.WriteString(t.separator)
	_, _ = t.out.Write(text)
	t.separator = ",\n"
}

func describe(call profile.Record) map[string]any {
	args := map[string]any{"rows": call.Rows, "cols": call.Cols, "backend": call.Backend, "failed": call.Failed}
	if call.Reason != "" {
		args["reason"] = call.Reason
	}
	if call.File != "" {
		args["caller"] = fmt.Sprintf("%s:%d", call.File, call.Line)
	}
	if call.PeakBytes > 0 {
		args["peak_bytes"] = call.PeakBytes
	}
	return args
}
