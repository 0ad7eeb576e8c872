package profile

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
)

type totalsKey struct{}

var processWide atomic.Pointer[Totals]

// SetProcessWide makes every call that begins from now on add to t; nil stops that.
func SetProcessWide(t *Totals) { processWide.Store(t) }

// With makes calls under the returned context add to t, as well as to those that ctx has.
func With(ctx context.Context, t *Totals) context.Context {
	outer, _ := ctx.Value(totalsKey{}).([]*Totals)
	return context.WithValue(ctx, totalsKey{}, including(outer, t))
}

// including never lists t twice, nor writes to a list that contexts share.
func including(totals []*Totals, t *Totals) []*Totals {
	if t == nil || slices.Contains(totals, t) {
		return totals
	}
	return append(slices.Clip(totals), t)
}

// Watch follows one call.
type Watch struct {
	// Usage belongs on the context that the call gives to gpu.Run.
	Usage gpu.Usage

	totals  []*Totals
	journal *journal
	start   time.Time
}

// Begin starts to follow a call. It returns nil, and allocates nothing, when no profile is on.
func Begin(ctx context.Context) *Watch {
	scoped, _ := ctx.Value(totalsKey{}).([]*Totals)
	totals, journal := including(scoped, processWide.Load()), processJournal()
	if len(totals) == 0 && journal == nil {
		return nil
	}
	return &Watch{Usage: gpu.Usage{Tracing: journal != nil && journal.wantsSpans}, totals: totals, journal: journal, start: time.Now()}
}

// End adds the caller, the time and the usage to record, and adds it to the totals and the journal. It must be called on the
// goroutine of the call.
func (w *Watch) End(record Record) {
	record.Start, record.Duration = w.start.UnixNano(), time.Since(w.start)
	record.File, record.Line = caller()
	record.setUsage(&w.Usage)
	for _, t := range w.totals {
		t.Add(record)
	}
	if w.journal != nil {
		w.journal.append(record)
	}
}

// Transfer runs move, which copies a matrix and does not go through the dispatcher, as a call on the GPU.
func Transfer(ctx context.Context, method string, rows, cols int, move func(context.Context) error) error {
	w := Begin(ctx)
	if w == nil {
		return move(ctx)
	}
	err := move(gpu.WithUsage(ctx, &w.Usage))
	w.End(Record{Method: method, Rows: rows, Cols: cols, Backend: GPU, Failed: err != nil})
	return err
}
