package memres

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
)

// arena is a pool's memory on one device: a best-fit allocator with coalescing free lists. It never calls upstream,
// so its mutex is never held while a program's code runs.
type arena struct {
	growing sync.Mutex // held by the one goroutine that is asking upstream

	mutex  sync.Mutex
	chunks []*chunk
	fences fences
}

// chunk is one allocation from upstream. A block never crosses into another chunk, even an adjacent one.
type chunk struct {
	start Pointer
	size  int
	free  []block // in order of address, and none touching the next
}

// block is a free range of a chunk, in bytes. It may be reused once the fences in after have been reached.
type block struct {
	offset, size int
	after        fenceSet
}

func (b block) end() int { return b.offset + b.size }

func (c *chunk) idle() bool { return len(c.free) == 1 && c.free[0].size == c.size }

func (c *chunk) insert(b block) {
	from, _ := slices.BinarySearchFunc(c.free, b, func(x, y block) int { return cmp.Compare(x.offset, y.offset) })
	to := from
	if to < len(c.free) && c.free[to].offset == b.end() {
		b.size, b.after = b.size+c.free[to].size, b.after|c.free[to].after
		to++
	}
	if from > 0 && c.free[from-1].end() == b.offset {
		from--
		b = block{c.free[from].offset, c.free[from].size + b.size, c.free[from].after | b.after}
	}
	c.free = slices.Replace(c.free, from, to, b)
}

func (a *arena) size() (bytes int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, c := range a.chunks {
		bytes += c.size
	}
	return bytes
}

// take cuts from the smallest free block that is large enough, and returns 0 if there is none.
func (a *arena) take(size int, s *cuda.Stream) (Pointer, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var best *chunk
	var index int
	for _, c := range a.chunks {
		for i, b := range c.free {
			if b.size >= size && (best == nil || b.size < best.free[index].size) {
				best, index = c, i
			}
		}
	}
	if best == nil {
		return 0, nil
	}
	b := &best.free[index]
	if err := a.fences.await(s, b.after); err != nil {
		return 0, err
	}
	p := best.start + Pointer(b.offset)
	if b.offset, b.size = b.offset+size, b.size-size; b.size == 0 {
		best.free = slices.Delete(best.free, index, index+1)
	}
	return p, nil
}

// add takes in a chunk whose first bytes are already in use. If it fails, the chunk is the caller's.
func (a *arena) add(c *chunk, inUse int, s *cuda.Stream) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if inUse < c.size {
		// Upstream's memory is valid only from this point in this stream.
		after, err := a.fences.mark(s)
		if err != nil {
			return err
		}
		c.free = []block{{inUse, c.size - inUse, after}}
	}
	a.chunks = append(a.chunks, c)
	return nil
}

// put frees a block, even if it returns an error. That is safe, since it fails only when the device runs no more work.
func (a *arena) put(p Pointer, size int, s *cuda.Stream) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	after, err := a.fences.mark(s)
	for _, c := range a.chunks {
		if p >= c.start && p-c.start < Pointer(c.size) {
			c.insert(block{int(p - c.start), size, after})
		}
	}
	return err
}

// removeIdle hands over the chunks that are wholly free, once no queued work can touch them.
func (a *arena) removeIdle() ([]*chunk, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var idle []*chunk
	for _, c := range a.chunks {
		if c.idle() {
			idle = append(idle, c)
		}
	}
	if len(idle) == 0 {
		return nil, nil
	}
	a.chunks = slices.DeleteFunc(a.chunks, (*chunk).idle)
	for _, c := range a.chunks {
		for i := range c.free {
			c.free[i].after = 0
		}
	}
	return idle, a.fences.drain()
}
