package memres

import "errors"

// OnOutOfMemory calls makeRoom when upstream is out of memory, and tries again if it returns true,
// up to retries times for one request. makeRoom may release memory, also to this resource, and may
// be called from several goroutines at once.
//
// The library also allocates to learn what fits, so a call here does not mean that a fit will fail.
func OnOutOfMemory(upstream Resource, retries int, makeRoom func(*OutOfMemoryError) bool) Resource {
	if makeRoom == nil {
		return misconfigured("OnOutOfMemory was given a nil callback")
	}
	if retries < 1 {
		return misconfigured("OnOutOfMemory was given %d retries; it must be at least 1", retries)
	}
	return &retrying{Resource: required(upstream, "OnOutOfMemory"), retries: retries, makeRoom: makeRoom}
}

type retrying struct {
	Resource
	retries  int
	makeRoom func(*OutOfMemoryError) bool
}

func (r *retrying) Allocate(bytes int, stream *Stream) (Pointer, error) {
	for retry := 0; ; retry++ {
		p, err := r.Resource.Allocate(bytes, stream)
		if retry == r.retries || !errors.Is(err, ErrOutOfMemory) {
			return p, err
		}
		refusal, ok := errors.AsType[*OutOfMemoryError](err)
		if !ok {
			refusal = &OutOfMemoryError{Device: stream.Device(), Bytes: bytes}
		}
		if !r.makeRoom(refusal) {
			return 0, err
		}
	}
}
