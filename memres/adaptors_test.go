package memres_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestLimitIsExactAndSaysSo(t *testing.T) {
	s, r := onGPU(t), memres.Limit(memres.Default(), 1000)
	p := allocate(t, r, 600, s)
	refusal := refused(t, r, 401, s)
	require.True(t, refusal.Limited)
	require.EqualError(t, &refusal,
		"out of device memory: GPU 0 cannot provide 401 more bytes within the limit of 1000 bytes set by memres.Limit (600 in use)")
	cycle(t, r, 400, s)
	require.NoError(t, r.Deallocate(p, 600, s))
	cycle(t, r, 1000, s)
	refused(t, memres.Limit(memres.Default(), 0), 1, s)
}

func TestLimitIsForEachDevice(t *testing.T) {
	_, first := onStandIn(t, standin.Ordinary)
	r := memres.Limit(memres.Default(), kiB)
	p := allocate(t, r, kiB, first)
	cycle(t, r, kiB, newStream(t, 1))
	require.NoError(t, r.Deallocate(p, kiB, first))
}

func TestLimitHoldsUnderContention(t *testing.T) {
	s, counted := onGPU(t), memres.Statistics(memres.Default())
	r := memres.Limit(counted, 3*kiB)
	var group errgroup.Group
	var granted atomic.Int64
	for range 8 {
		group.Go(func() error {
			for range 20 {
				p, err := r.Allocate(kiB, s)
				if err == nil {
					granted.Add(1)
					err = r.Deallocate(p, kiB, s)
				}
				if err != nil && !errors.Is(err, memres.ErrOutOfMemory) {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.LessOrEqual(t, counted.Bytes().Peak, 3*kiB)
	require.Equal(t, int(granted.Load()), counted.Allocations().Total)
}

func TestCountsBalanceWhenTheDeviceIsLost(t *testing.T) {
	d := gputest.StandIn(t, standin.Ordinary)
	tracked := memres.Tracking(memres.Default())
	counted := memres.Statistics(tracked)
	r, s := memres.Limit(counted, kiB), newStream(t, 1)
	p := allocate(t, r, kiB, s)
	d.Fail("cuMemFree_v2", 0, cuda.CodeIllegalAddress)
	requireError(t, r.Deallocate(p, kiB, s), "ILLEGAL_ADDRESS")
	require.Zero(t, counted.Bytes().Current)
	require.Empty(t, tracked.Outstanding())
	_, err := r.Allocate(kiB, s)
	requireError(t, err, "ILLEGAL_ADDRESS")
	requireError(t, s.Close(), "ILLEGAL_ADDRESS")
}

func TestStatisticsCountWhatSucceeded(t *testing.T) {
	s, r := onGPU(t), memres.Statistics(memres.Limit(memres.Default(), kiB))
	p := allocate(t, r, 100, s)
	cycle(t, r, 50, s)
	cycle(t, r, 7, s)
	refused(t, r, kiB, s)
	require.Equal(t, memres.Counter{Current: 100, Peak: 150, Total: 157}, r.Bytes())
	require.Equal(t, memres.Counter{Current: 1, Peak: 2, Total: 3}, r.Allocations())
	require.NoError(t, r.Deallocate(p, 100, s))
}

func TestTrackingNamesTheLeakAndItsCaller(t *testing.T) {
	s, r := onGPU(t), memres.Tracking(memres.Default())
	small, large := allocate(t, r, 10, s), allocate(t, r, 20, s)
	cycle(t, r, 30, s)
	leaks := r.Outstanding()
	require.Len(t, leaks, 2)
	require.Equal(t, memres.Allocation{Pointer: large, Bytes: 20, Stack: leaks[0].Stack}, leaks[0], "largest")
	lines := strings.Split(leaks[1].Stack, "\n")
	require.Regexp(t, `\.allocate$`, lines[0], "the stack starts at the caller:\n%s", leaks[1].Stack)
	require.Regexp(t, t.Name()+"$", lines[2])
	require.Contains(t, lines[3], "adaptors_test.go:")
	require.NoError(t, errors.Join(r.Deallocate(small, 10, s), r.Deallocate(large, 20, s)))
	require.Empty(t, r.Outstanding(), "leaks")
}

func TestLoggingRecordsEachRequest(t *testing.T) {
	s, log := onGPU(t), captureLog(t)
	r := memres.Logging(memres.Limit(memres.Default(), 10), nil)
	p := allocate(t, r, 10, s)
	refused(t, r, 5, s)
	require.NoError(t, r.Deallocate(p, 10, s))
	records := strings.Split(strings.TrimSpace(log.String()), "\n")
	require.Len(t, records, 3)
	for i, want := range []string{
		fmt.Sprintf(`"gpuaccel: allocate" device=0 bytes=10 pointer=%#x stream=%#x`, p, s.Handle()),
		`error="out of device memory`,
		fmt.Sprintf(`"gpuaccel: deallocate" device=0 bytes=10 pointer=%#x`, p),
	} {
		require.Contains(t, records[i], want)
	}
}

func TestOnOutOfMemoryRetriesAfterRoomIsMade(t *testing.T) {
	s := onGPU(t)
	var r memres.Resource
	var cached memres.Pointer
	r = memres.OnOutOfMemory(memres.Limit(memres.Default(), kiB), 1, func(e *memres.OutOfMemoryError) bool {
		require.Equal(t, 5, e.Bytes)
		return r.Deallocate(cached, kiB, s) == nil
	})
	cached = allocate(t, r, kiB, s)
	cycle(t, r, 5, s)
}

func TestOnOutOfMemoryGivesUp(t *testing.T) {
	s := onGPU(t)
	for answer, want := range map[bool]int{true: 3, false: 1} {
		calls := 0
		r := memres.OnOutOfMemory(memres.Limit(memres.Default(), 0), 3, func(*memres.OutOfMemoryError) bool { calls++; return answer })
		refused(t, r, 1, s)
		_, err := r.Allocate(-1, s)
		requireError(t, err, "at least 1")
		require.Equal(t, want, calls, "calls of a callback that answers %v", answer)
	}
}
