// Package faults is the fault-injection suite that every estimator joins: whichever driver call fails, and
// whenever the context is cancelled, a call gives the right answer or a clear error, and leaks nothing.
package faults

import (
	"cmp"
	"context"
	"fmt"
	"math"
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

// Call is a small use of an estimator.
type Call func(ctx context.Context) (answer any, err error)

// Suite repeats a call with a fault at each of its points: its calls of the driver, and its checks of the context.
type Suite struct {
	Call Call
	// Limit, if positive, caps the call's device memory, in bytes.
	Limit int
	// Compare ends the test if an answer is wrong, and says what. Nil asks for deep equality.
	Compare func(t *testing.T, want, got any, what string)
	// MaxPoints, if positive, is the most points to try for each kind of fault. They are evenly spaced.
	// Zero tries them all under GPUACCEL_TEST_LONG, and otherwise quickPoints on the stand-in.
	MaxPoints int
	// HostOnly says that the call never uses the driver, so that it can only be cancelled.
	HostOnly bool

	want any
}

const codeInvalidValue cuda.Code = 1

// quickPoints is few, since each point repeats the call up to there.
const quickPoints = 16

// Run tries the points of call, whose answer must be deeply equal to the one that it gives on the CPU.
func Run(t *testing.T, limit int, call Call) { Suite{Call: call, Limit: limit}.Run(t) }

// RunAgainst is Run for a call that has no CPU path, given its right answer.
func RunAgainst(t *testing.T, want any, limit int, call Call) {
	Suite{Call: call, Limit: limit, want: want}.onGPU(t)
}

// Run takes the call's answer on the CPU for the right one.
func (s Suite) Run(t *testing.T) {
	var err error
	s.want, err = s.Call(gputest.CPU(t))
	require.NoError(t, err)
	t.Run("cancelled on the CPU", func(t *testing.T) { s.cancelEverywhere(gputest.CPU(t), t) })
	if !s.HostOnly {
		s.onGPU(t)
	}
}

func (s Suite) onGPU(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // thousands of tiny calls, on a tiny heap
	t.Run("cancelled on the GPU", func(t *testing.T) {
		s := s
		if !gputest.Thorough(t) {
			s.MaxPoints = cmp.Or(s.MaxPoints, quickPoints)
		}
		s.cancelEverywhere(gputest.GPU(t), t)
	})
	if !gputest.Long() {
		s.MaxPoints = cmp.Or(s.MaxPoints, quickPoints)
	}
	t.Run("refused", func(t *testing.T) { s.failEach(t, codeInvalidValue, pooled, "CUDA_ERROR_INVALID_VALUE") })
	t.Run("out of memory", func(t *testing.T) {
		s.failEach(t, cuda.CodeOutOfMemory, memres.Default, "out of (device )?memory|OUT_OF_MEMORY")
	})
	t.Run("fault", func(t *testing.T) {
		s.failEach(t, cuda.CodeIllegalAddress, memres.Default, "CUDA_ERROR_ILLEGAL_ADDRESS")
	})
}

func pooled() memres.Resource { return memres.Async() }

// never is a point that no call reaches.
const never = math.MaxInt32

// tryPoints calls try with no fault, to count the points, and then with a fault at each one, or at
// fewer if MaxPoints says so. try returns how many points the call passed. That can vary with scheduling, so
// without MaxPoints the loop ends only when a call finishes short of its fault.
func (s Suite) tryPoints(t *testing.T, atLeast int, try func(point int) (passed int)) {
	points := try(never)
	require.GreaterOrEqual(t, points, atLeast, "too few points: the call did not run there, or seldom checks its context")
	point, stride := 0, 1
	if s.MaxPoints > 0 && points > s.MaxPoints {
		stride = (points + s.MaxPoints - 1) / s.MaxPoints
		point = stride / 2
		t.Logf("trying one in %d of %d points", stride, points)
	}
	for (s.MaxPoints == 0 || point < points) && try(point) > point {
		point += stride
	}
}

// attempt makes the call with a fault at the given point. If the call succeeds its answer must be right, and
// either way it must free what it allocated.
func (s Suite) attempt(ctx context.Context, t *testing.T, point int, resource memres.Resource) error {
	if s.Limit > 0 {
		resource = memres.Limit(resource, s.Limit)
	}
	counter := &countingResource{Resource: resource}
	got, err := s.Call(memres.WithResource(ctx, counter))
	if what := fmt.Sprint("a wrong answer and no error, at point ", point); err == nil && s.Compare != nil {
		s.Compare(t, s.want, got, what)
	} else if err == nil {
		require.Equal(t, s.want, got, what)
	}
	require.Zero(t, counter.live.Load(), "allocations not freed at point %d, after error %v", point, err)
	return err
}

// failEach fails each driver call in turn, and expects any error to match the pattern cause. Every attempt
// resets the driver, so that loading kernels and pinning host memory fail too.
func (s Suite) failEach(t *testing.T, code cuda.Code, resource func() memres.Resource, cause string) {
	driver, ctx := gputest.StandIn(t, standin.Ordinary), gputest.GPU(t)
	namesCause := regexp.MustCompile(cause)
	s.tryPoints(t, 50, func(point int) int {
		driver.Reset(standin.Ordinary)
		driver.Fail("", point, code)
		err := s.attempt(ctx, t, point, resource())
		counts := driver.Counts()
		if counts.Calls <= int64(point) {
			require.NoError(t, err, "with no fault in any of %d driver calls", counts.Calls)
		}
		if err != nil {
			require.Regexp(t, namesCause, err.Error(), "driver call %d failed, and the error does not say how", point)
		}
		if code != cuda.CodeIllegalAddress { // nothing can be freed once the CUDA context is lost
			require.Empty(t, driver.Complaints(), "the driver was misused after call %d failed with %v", point, err)
			require.Zero(t, counts.Held, "a leak after driver call %d failed with %v", point, err)
		}
		return int(counts.Calls)
	})
	driver.Reset(standin.Ordinary) // the last fault may have lost the context, with all that it held
}

// cancelEverywhere cancels the context at each of the call's checks of it in turn.
func (s Suite) cancelEverywhere(ctx context.Context, t *testing.T) {
	s.tryPoints(t, 3, func(point int) int {
		inner, cancel := context.WithCancel(ctx)
		defer cancel()
		countdown := &countdownContext{Context: inner, cancel: cancel}
		countdown.left.Store(int64(point))
		err := s.attempt(countdown, t, point, memres.Default())
		checks := point - int(countdown.left.Load())
		if inner.Err() == nil {
			require.NoError(t, err, "with none of %d checks of the context cancelled", checks)
		} else if err != nil {
			require.ErrorIs(t, err, context.Canceled, "cancelled at check %d", point)
		}
		return checks
	})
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
