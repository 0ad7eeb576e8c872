package gputest

import (
	"sync"
	"testing"

	"github.com/gpuaccel/gpuaccel/memres"
)

// Metered counts the bytes that pass through it.
type Metered struct {
	memres.Resource
	mutex         sync.Mutex
	current, peak int
}

// Meter makes a counting resource current until the test ends.
func Meter(t testing.TB) *Metered {
	m := &Metered{Resource: memres.Current()}
	memres.SetCurrent(m)
	t.Cleanup(func() { memres.SetCurrent(nil) })
	return m
}

func (m *Metered) count(bytes int) (current, peak int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.current += bytes
	m.peak = max(m.peak, m.current)
	return m.current, m.peak
}

// Allocate implements memres.Resource.
func (m *Metered) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	p, err := m.Resource.Allocate(bytes, stream)
	if err == nil {
		m.count(bytes)
	}
	return p, err
}

// Deallocate implements memres.Resource.
func (m *Metered) Deallocate(p memres.Pointer, bytes int, stream *memres.Stream) error {
	m.count(-bytes)
	return m.Resource.Deallocate(p, bytes, stream)
}

// Current returns the bytes that are out.
func (m *Metered) Current() int { current, _ := m.count(0); return current }

// Peak returns the most bytes that have been out at once.
func (m *Metered) Peak() int { _, peak := m.count(0); return peak }
