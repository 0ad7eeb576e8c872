package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
)

// buffer is device memory that is kept from one step to the next, and grows as needed.
type buffer struct {
	start cuda.Ptr
	bytes int
}

// reserve returns room for that many bytes. What the buffer held is lost.
func (b *buffer) reserve(s *gpu.Session, bytes int) cuda.Ptr {
	if bytes > b.bytes {
		s.Free(b.start)
		b.bytes = max(bytes, 2*b.bytes)
		b.start = s.Alloc(b.bytes)
	}
	return b.start
}

// request is the small arrays of one step, which go to the device in one transfer.
type request struct {
	buffer
	host   []byte
	starts []*cuda.Ptr
}

// add appends an array. Sending the request sets *start to its address.
func add[T any](r *request, start *cuda.Ptr, values []T) {
	*start, r.starts = cuda.Ptr(len(r.host)), append(r.starts, start)
	r.host = append(r.host, gpu.Bytes(values)...)
	r.host = append(r.host, make([]byte, -len(r.host)&7)...)
}

func (r *request) send(s *gpu.Session) {
	first := r.reserve(s, len(r.host))
	s.Upload(first, gpu.Dense(r.host))
	for _, start := range r.starts {
		*start += first
	}
	r.host, r.starts = r.host[:0], r.starts[:0]
}
