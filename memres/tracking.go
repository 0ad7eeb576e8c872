package memres

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// Tracking remembers who made each outstanding allocation, to find leaks.
func Tracking(upstream Resource) *TrackingResource { return &TrackingResource{upstream: upstream} }

// TrackingResource is the [Resource] that [Tracking] returns.
type TrackingResource struct {
	upstream Resource
	ledger   ledger
}

// Allocation is memory that has not been given back.
type Allocation struct {
	Pointer Pointer
	Bytes   int
	Device  int
	Stack   string // the calls that allocated it, innermost first, laid out as in a panic
}

const maxStackDepth = 64

// Outstanding lists the allocations that have not been freed, largest first.
func (r *TrackingResource) Outstanding() []Allocation {
	r = orZero(r)
	r.ledger.mutex.Lock()
	defer r.ledger.mutex.Unlock()
	var out []Allocation
	for p, e := range r.ledger.live {
		out = append(out, Allocation{Pointer: p, Bytes: e.bytes, Device: e.device.Ordinal, Stack: formatStack(e.callers)})
	}
	slices.SortFunc(out, func(a, b Allocation) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Pointer, b.Pointer))
	})
	return out
}

func formatStack(callers []uintptr) string {
	var text strings.Builder
	for frames, more := runtime.CallersFrames(callers), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		fmt.Fprintf(&text, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return text.String()
}

// Allocate implements [Resource].
func (r *TrackingResource) Allocate(bytes int, stream *Stream) (Pointer, error) {
	r = orZero(r)
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	p, err := required(r.upstream, "Tracking").Allocate(bytes, stream)
	if err != nil {
		return 0, err
	}
	const callersAndAllocate = 2
	callers := make([]uintptr, maxStackDepth)
	callers = callers[:runtime.Callers(callersAndAllocate, callers)]
	r.ledger.add(p, entry{bytes: bytes, device: s.Device(), callers: callers})
	return p, nil
}

// Deallocate implements [Resource].
func (r *TrackingResource) Deallocate(p Pointer, bytes int, stream *Stream) error {
	r = orZero(r)
	if _, err := r.ledger.remove(p, bytes, stream); err != nil {
		return err
	}
	return r.upstream.Deallocate(p, bytes, stream)
}
