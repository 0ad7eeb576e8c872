// Package faults is the fault-injection suite that every estimator joins: whichever driver call fails, and
// whenever the context is cancelled, a call gives the right answer or a clear error, and leaks nothing.
package faults

import (
	"context"
	"regexp"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

// Call is a small use of an estimator. Its answer must be deeply equal to the one that it gives on the CPU.
type Call func(ctx context.Context) (answer any, err error)

const codeInvalidValue cuda.Code = 1

// Run repeats call once for each point at which it can fail or be cancelled. A positive limit caps its
// device memory, in bytes.
func Run(t *testing.T, limit int, call Call) {
	want, err := call(gputest.CPU(t))
	require.NoError(t, err)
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

// attempt makes the call with a fault at the given point. If the call succeeds its answer must be right, and
// either way it must free what it allocated.
func (s suite) attempt(ctx context.Context, t *testing.T, point int, resource memres.Resource) error {
	if s.limit > 0 {
		resource = memres.Limit(resource, s.limit)
	}
	counter := &countingResource{Resource: resource}
	got, err := s.call(memres.WithResource(ctx, counter))
	if err == nil {
		require.Equal(t, s.want, got, "a wrong answer and no error, at point %d", point)
	}
	require.Zero(t, counter.live.Load(), "allocations not freed at point %d, after error %v", point, err)
	return err
}

// failEach fails each driver call in turn, and expects any error to match the pattern cause. Every attempt
// resets the driver, so that loading kernels and pinning host memory fail too.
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
		if reached = counts.Calls > int64(point); !reached {
			require.NoError(t, err, "with no fault in any of %d driver calls", counts.Calls)
			require.GreaterOrEqual(t, point, 50, "too few driver calls to have run on the GPU")
		}
		if err != nil {
			require.Regexp(t, namesCause, err.Error(), "driver call %d failed, and the error does not say how", point)
		}
		if code == cuda.CodeIllegalAddress {
			continue // nothing can be freed once the CUDA context is lost
		}
		require.Empty(t, driver.Complaints(), "the driver was misused after call %d failed with %v", point, err)
		require.Zero(t, counts.Held, "a leak after driver call %d failed with %v", point, err)
	}
}

// cancelEverywhere cancels the context at each of the call's checks of it in turn.
func (s suite) cancelEverywhere(ctx context.Context, t *testing.T) {
	for point := 0; ; point++ {
		inner, cancel := context.WithCancel(ctx)
		countdown := &countdownContext{Context: inner, cancel: cancel}
		countdown.left.Store(int64(point))
		err := s.attempt(countdown, t, point, memres.Default())
		cancelled := inner.Err() != nil
		cancel()
		if !cancelled {
			require.NoError(t, err, "with none of %d checks of the context cancelled", point)
			require.GreaterOrEqual(t, point, 3, "the call checks its context too seldom")
			return
		}
		if err != nil {
			require.ErrorIs(t, err, context.Canceled, "cancelled at check %d", point)
		}
	}
}

// countdownContext is cancelled once Err has been called a set number of times.
type countdownContext struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

func (c *countdownContext) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

// countingResource counts live allocations. A call of Deallocate ends one, even if the driver fails it.
type countingResource struct {
	memres.Resource
	live atomic.Int64
}

func (r *countingResource) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	p, err := r.Resource.Allocate(bytes, stream)
	if err == nil {
		r.live.Add(1)
	}
	return p, err
}

func (r *countingResource) Deallocate(p memres.Pointer, bytes int, stream *memres.Stream) error {
	r.live.Add(-1)
	return r.Resource.Deallocate(p, bytes, stream)
}
