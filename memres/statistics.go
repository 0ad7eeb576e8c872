package memres

import "sync"

// Statistics counts what is allocated through it, over all devices.
func Statistics(upstream Resource) *StatisticsResource {
	return &StatisticsResource{upstream: upstream}
}

// StatisticsResource is the [Resource] that [Statistics] returns.
type StatisticsResource struct {
	upstream Resource
	ledger   ledger

	mutex              sync.Mutex
	bytes, allocations Counter
}

// Counter counts bytes or allocations.
type Counter struct {
	Current int // allocated now
	Peak    int // the most that was allocated at once
	Total   int // all that was ever allocated
}

func (c *Counter) add(n int) {
	c.Current += n
	c.Peak = max(c.Peak, c.Current)
	c.Total += max(n, 0)
}

// Bytes counts the sizes of the requests that succeeded.
func (r *StatisticsResource) Bytes() Counter {
	r = orZero(r)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.bytes
}

// Allocations counts the requests that succeeded.
func (r *StatisticsResource) Allocations() Counter {
	r = orZero(r)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.allocations
}

func (r *StatisticsResource) count(bytes, allocations int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.bytes.add(bytes)
	r.allocations.add(allocations)
}

// Allocate implements [Resource].
func (r *StatisticsResource) Allocate(bytes int, stream *Stream) (Pointer, error) {
	r = orZero(r)
	s, err := checkRequest(bytes, stream)
	if err != nil {
		return 0, err
	}
	p, err := required(r.upstream, "Statistics").Allocate(bytes, stream)
	if err != nil {
		return 0, err
	}
	r.count(bytes, 1)
	r.ledger.add(p, entry{bytes: bytes, device: s.Device()})
	return p, nil
}

// Deallocate implements [Resource].
func (r *StatisticsResource) Deallocate(p Pointer, bytes int, stream *Stream) error {
	r = orZero(r)
	if _, err := r.ledger.remove(p, bytes, stream); err != nil {
		return err
	}
	r.count(-bytes, -1)
	return r.upstream.Deallocate(p, bytes, stream)
}
