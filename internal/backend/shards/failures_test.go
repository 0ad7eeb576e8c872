package shards_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/testranks"
	"github.com/gpuaccel/gpuaccel/memres"
)

// allEnd checks that every rank has the same error, which matches cause and says each of the phrases.
func allEnd(t *testing.T, errs []error, cause error, phrases ...string) {
	t.Helper()
	tail := func(err error) string { _, text, _ := strings.Cut(err.Error(), "rank"); return text }
	for rank, err := range errs {
		require.Error(t, err, "rank %d of %q", rank, errs)
		if cause != nil {
			require.ErrorIs(t, err, cause, "rank %d", rank)
		}
		require.Equal(t, tail(errs[0]), tail(err), "rank %d", rank)
		for _, phrase := range phrases {
			require.ErrorContains(t, err, phrase, "rank %d", rank)
		}
	}
}

func expectReason(t *testing.T, want accel.Reason, err error, msgAndArgs ...any) {
	t.Helper()
	var unavailable *accel.UnavailableError
	require.ErrorAs(t, err, &unavailable, msgAndArgs...)
	require.Equal(t, want, unavailable.Reason, msgAndArgs...)
}

func quiet(t *testing.T) {
	accel.SetLogger(slog.New(slog.DiscardHandler))
	t.Cleanup(func() { accel.SetLogger(nil) })
}

// countdownContext is a context that is cancelled when it has been consulted a set number of times.
type countdownContext struct {
	context.Context
	left atomic.Int64
}

func (c *countdownContext) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// eachPoint calls try for 0, 1, 2 and so on, until it reports that nothing went wrong.
func eachPoint(t *testing.T, least int, try func(point int) (reached bool)) {
	t.Helper()
	point := 0
	for try(point) {
		point++
	}
	assert.GreaterOrEqual(t, point, least, "points of failure")
}

var interruptible = append([]estimator{pipeline, lasso, stranded}, few...)

func TestCancellingOneRankAnywhereEndsAll(t *testing.T) {
	for _, s := range []sample{draw(30, 2).weighted(), draw(9, 11)} {
		for _, e := range interruptible {
			if e.name == stranded.name && s.cols != 2 {
				continue
			}
			world, want := testranks.New(t, 3), e.alone(t, s)
			for _, victim := range []int{1, 2} {
				eachPoint(t, 7, func(point int) bool {
					countdown := &countdownContext{Context: onCPU()}
					countdown.left.Store(int64(point))
					contexts := []context.Context{onCPU(), onCPU(), onCPU()}
					contexts[victim] = countdown
					got, errs := e.across(world, s.cut(4, 0), contexts...)
					if errors.Join(errs...) == nil {
						e.matches(t, want, got)
						return countdown.left.Load() < 0
					}
					allEnd(t, errs, context.Canceled, fmt.Sprint("rank ", victim))
					return true
				})
			}
		}
	}
}

func TestACommunicatorThatFailsEndsTheFit(t *testing.T) {
	s, cause := draw(30, 2).weighted(), errors.New("the link is down")
	for _, e := range interruptible {
		world := testranks.New(t, 4)
		eachPoint(t, 7, func(point int) bool {
			world.Before = func(rank, collective int) error {
				if rank == 1 && collective == point {
					return cause
				}
				return nil
			}
			got, errs := e.across(world, s.cut(4, 0, 9), onCPU())
			if len(world.Traffic[0]) <= point {
				e.matches(t, e.alone(t, s), got, errs...)
				return false
			}
			for rank, err := range errs {
				require.ErrorIs(t, err, cause, "%s: collective %d, rank %d", e.name, point, rank)
				require.Len(t, world.Traffic[rank], point+1, "%s: rank %d", e.name, rank)
			}
			return true
		})
	}
}

func TestACallbackThatDoesNotReturnEndsAll(t *testing.T) {
	quiet(t)
	shards, world := draw(30, 2).cut(4), testranks.New(t, 2)
	for _, e := range interruptible {
		fit := func(point int, stop func()) []error {
			return world.Run(func(c data.Communicator) error {
				reports := 0
				_, err := e.fit(onCPU(), shards[c.Rank()], data.WithCommunicator(c), data.WithProgress(func(data.Progress) {
					if reports++; c.Rank() == 1 && reports == point+1 {
						stop()
					}
				}))
				return err
			})
		}
		eachPoint(t, 2, func(point int) bool {
			errs := fit(point, func() { panic("a bug") })
			if errors.Join(errs...) == nil {
				return false
			}
			allEnd(t, errs, nil, "rank 1: panic: a bug")
			return true
		})
		if e.name != pipeline.name {
			allEnd(t, fit(0, runtime.Goexit)[:1], nil, "rank 1: its goroutine exited")
		}
	}
}

func TestABadValueOnOneRankIsNamedOnAll(t *testing.T) {
	ctx, world := gputest.GPU(t), testranks.New(t, 3)
	for _, s := range []sample{draw(30, 2).weighted(), draw(12, 14).weighted()} {
		for input, list := range map[string][]estimator{"X": few, "weights": few, "y": {ridge, lasso, ridgeCV}} {
			for _, e := range list {
				shards := s.cut(5, 0)
				*map[string]*float64{"X": &shards[2].values[3*s.cols], "y": &shards[2].y[3], "weights": &shards[2].weights[3]}[input] = math.NaN()
				_, errs := e.across(world, shards, onCPU(), onCPU(), accel.WithDevices(ctx, 0, 0, 0))
				allEnd(t, errs, data.ErrInvalidInput, "rank 2: "+input+" has NaN at row 3")
				var bad *data.ValueError
				require.ErrorAs(t, errs[0], &bad, e.name)
				assert.Equal(t, 3, bad.Row, e.name)
				assert.True(t, math.IsNaN(bad.Value), "%s: %+v", e.name, bad)
			}
		}
	}
}

// scarce refuses allocations from one on: that one alone, or all.
type scarce struct {
	memres.Resource
	left    atomic.Int64
	forGood bool
}

func (r *scarce) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	if left := r.left.Add(-1); left == -1 || left < 0 && r.forGood {
		return memres.Limit(r.Resource, 0).Allocate(bytes, stream)
	}
	return r.Resource.Allocate(bytes, stream)
}

func TestARankThatRunsOutOfMemoryTakesAllBackToTheStart(t *testing.T) {
	quiet(t)
	ctx, s, world := gputest.GPU(t), draw(110, 2).weighted(), testranks.New(t, 3)
	list := []estimator{stranded, ridgeCV, pca}
	if gputest.IsReal(t) {
		list = interruptible
	}
	for _, e := range list {
		want, restarts := e.alone(t, s), 0
		e.across(world, s.cut(5, 0), onCPU())
		undisturbed := len(world.Traffic[0])
		eachPoint(t, 5, func(point int) bool {
			memory := &scarce{Resource: memres.Default()}
			memory.left.Store(int64(point))
			got, errs := e.across(world, s.cut(5, 0), onCPU(), onCPU(), memres.WithResource(ctx, memory))
			if e.matches(t, want, got, errs...); len(world.Traffic[0]) > undisturbed {
				restarts++
			}
			return memory.left.Load() < 0
		})
		assert.NotZero(t, restarts, e.name)
	}
}

func TestARankMayFallBackToItsCPU(t *testing.T) {
	quiet(t)
	ctx, s, world := gputest.GPU(t), draw(30, 2).weighted(), testranks.New(t, 2)
	shards := s.cut(5)
	resident, err := data.ToDevice(ctx, shards[1].x()) // which Auto leaves on the GPU, however small
	require.NoError(t, err)
	defer resident.Close()
	shards[1].given = resident
	for _, e := range []estimator{stranded, ridge, minMax} {
		eachPoint(t, 5, func(point int) bool {
			run := func(mode accel.Mode) ([]answer, []error, bool) {
				memory := &scarce{Resource: memres.Default(), forGood: true}
				memory.left.Store(int64(point))
				got, errs := e.across(world, shards, onCPU(), accel.WithMode(memres.WithResource(ctx, memory), mode))
				return got, errs, memory.left.Load() < 0
			}
			got, errs, reached := run(accel.Auto)
			if e.matches(t, e.alone(t, s), got, errs...); !reached {
				return false
			}
			require.Equal(t, accel.OutOfMemory, got[1].placement.Reason, e.name)
			_, errs, _ = run(accel.RequireGPU)
			allEnd(t, errs, memres.ErrOutOfMemory, "rank 1")
			expectReason(t, accel.OutOfMemory, errs[0], e.name)
			return true
		})
	}
}
