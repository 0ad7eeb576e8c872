// Package faults is the suite that every estimator joins: whichever driver call fails, and whenever
// the context ends, a call gives the right answer or a clear error, and leaks nothing.
package faults

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Call is a small use of an estimator. Its answers are compared with reflect.DeepEqual, against the CPU's.
type Call func(ctx context.Context) (answer any, err error)

const codeInvalidValue cuda.Code = 1

// Run puts call through every fault. With a limit, in bytes, its device memory is held under that.
func Run(t *testing.T, limit int, call Call) {
	want, err := call(gputest.CPU(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Run("cancelled on the CPU", func(t *testing.T) { suite{call, want, limit}.cancelEverywhere(gputest.CPU(t), t) })
	RunAgainst(t, want, limit, call)
}

// RunAgainst is Run for a call that has no CPU path, given its right answer.
func RunAgainst(t *testing.T, want any, limit int, call Call) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // thousands of tiny calls, on a tiny heap
	s := suite{call, want, limit}
	t.Run("cancelled on the GPU", func(t *testing.T) { s.cancelEverywhere(gputest.GPU(t), t) })
	t.Run("refused", func(t *testing.T) { s.failEach(t, codeInvalidValue, pooled, "CUDA_ERROR_INVALID_VALUE") })
	t.Run("out of memory", func(t *testing.T) {
		s.failEach(t, cuda.CodeOutOfMemory, memres.Default, "out of (device )?memory|OUT_OF_MEMORY")
	})
	t.Run("fault", func(t *testing.T) {
		s.failEach(t, cuda.CodeIllegalAddress, memres.Default, "CUDA_ERROR_ILLEGAL_ADDRESS")
	})
}

func pooled() memres.Resource { return memres.Async() }

type suite struct {
	call  Call
	want  any
	limit int
}

// attempt makes the call, and checks a successful answer and the books of the memory resource.
func (s suite) attempt(ctx context.Context, t *testing.T, point int, resource memres.Resource) error {
	if s.limit > 0 {
		resource = memres.Limit(resource, s.limit)
	}
	books := &books{Resource: resource}
	got, err := s.call(memres.WithResource(ctx, books))
	if err == nil && !reflect.DeepEqual(got, s.want) {
		t.Fatalf("at point %d: got %v with no error, want %v", point, got, s.want)
	}
	if out := books.out.Load(); out != 0 {
		t.Fatalf("at point %d: %d allocations were not given back, after error %v", point, out, err)
	}
	return err
}

// failEach fails each driver call in turn, from a cold start, so that loading and pinning fail too.
func (s suite) failEach(t *testing.T, code cuda.Code, resource func() memres.Resource, cause string) {
	driver, ctx := gputest.StandIn(t, standin.Ordinary), gputest.GPU(t)
	stride, namesCause := 1, regexp.MustCompile(cause)
	if code == cuda.CodeIllegalAddress && !gputest.Long() {
		stride = 5 // every later call fails too, so neighbouring points differ little
	}
	for point, reached := 0, true; reached; point += stride {
		driver.Reset(standin.Ordinary)
		driver.Fail("", point, code)
		err := s.attempt(ctx, t, point, resource())
		counts := driver.Counts()
		if reached = counts.Calls > int64(point); !reached && (err != nil || point < 50) {
			t.Fatalf("with nothing failing, the call made %d driver calls and returned %v", counts.Calls, err)
		}
		if err != nil && !namesCause.MatchString(err.Error()) {
			t.Fatalf("call %d failed, and the error does not say how: %v", point, err)
		}
		if code == cuda.CodeIllegalAddress {
			continue // a lost context takes nothing back
		}
		if complaints := driver.Complaints(); complaints != "" || counts.Held != (standin.Held{}) {
			t.Fatalf("call %d failed with %v, and left %+v\n%s", point, err, counts.Held, complaints)
		}
	}
}

func (s suite) cancelEverywhere(ctx context.Context, t *testing.T) {
	for point := 0; ; point++ {
		inner, cancel := context.WithCancel(ctx)
		fuse := &fuse{Context: inner, cancel: cancel}
		fuse.left.Store(int64(point))
		err := s.attempt(fuse, t, point, memres.Default())
		burnt := inner.Err() != nil
		cancel()
		switch {
		case err != nil && !errors.Is(err, context.Canceled):
			t.Fatalf("cancelled at check %d, and got %v", point, err)
		case !burnt && (err != nil || point < 3):
			t.Fatalf("the call looked at its context %d times, and returned %v", point, err)
		case !burnt:
			return
		}
	}
}

// fuse is a context that is cancelled when it has been consulted a set number of times.
type fuse struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Err()
}

// books counts allocations that have not been offered back, whether or not the driver took them.
type books struct {
	memres.Resource
	out atomic.Int64
}

func (b *books) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	p, err := b.Resource.Allocate(bytes, stream)
	if err == nil {
		b.out.Add(1)
	}
	return p, err
}

func (b *books) Deallocate(p memres.Pointer, bytes int, stream *memres.Stream) error {
	b.out.Add(-1)
	return b.Resource.Deallocate(p, bytes, stream)
}
