package gpu

import (
	"errors"
	"sync"
	"time"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// tracer times kernels and copies with events. A nil one only queues them.
type tracer struct {
	mutex   sync.Mutex // keeps the spans of copiers that share a stream from overlapping
	usage   *Usage
	origin  *cuda.Event
	began   time.Time // when origin was reached
	pending []pendingSpan
}

type pendingSpan struct {
	Span
	start, end *cuda.Event
}

// maxPendingSpans bounds the events that a long call holds.
const maxPendingSpans = 2048

func mark(stream *cuda.Stream) (*cuda.Event, error) {
	event, err := stream.Device().NewTimedEvent()
	if err != nil {
		return nil, err
	}
	return event, stream.Record(event)
}

func newTracer(stream *cuda.Stream, usage *Usage) (*tracer, error) {
	origin, err := mark(stream)
	if origin == nil {
		return nil, err
	}
	err = errors.Join(err, origin.Synchronize())
	return &tracer{usage: usage, origin: origin, began: time.Now()}, err
}

func (t *tracer) span(stream *cuda.Stream, name string, bytes int, queue func() error) error {
	if t == nil {
		return queue()
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	start, startErr := mark(stream)
	queueErr := queue()
	end, endErr := mark(stream)
	if err := errors.Join(startErr, queueErr, endErr); err != nil {
		return errors.Join(err, closeEvents(start, end))
	}
	if t.pending = append(t.pending, pendingSpan{Span{Name: name, Bytes: bytes}, start, end}); len(t.pending) < maxPendingSpans {
		return nil
	}
	return t.resolve(maxPendingSpans / 2)
}

// resolve turns the oldest pending spans into times.
func (t *tracer) resolve(count int) (err error) {
	for _, p := range t.pending[:count] {
		var offset time.Duration
		if err == nil {
			err = p.end.Synchronize()
		}
		if err == nil {
			offset, err = p.start.Since(t.origin)
		}
		if err == nil {
			p.Start = t.began.Add(offset)
			p.Duration, err = p.end.Since(p.start)
			t.usage.Spans = append(t.usage.Spans, p.Span)
		}
		err = errors.Join(err, closeEvents(p.start, p.end))
	}
	t.pending = t.pending[count:]
	return err
}

func (t *tracer) close() error {
	if t == nil {
		return nil
	}
	return errors.Join(t.resolve(len(t.pending)), t.origin.Close())
}

func closeEvents(events ...*cuda.Event) (err error) {
	for _, event := range events {
		if event != nil {
			err = errors.Join(err, event.Close())
		}
	}
	return err
}
