package memres_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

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
	equal(t, "Limited", refusal.Limited, true)
	equal(t, "message", refusal.Error(),
		"out of device memory: GPU 0 cannot provide 401 more bytes within the limit of 1000 bytes set by memres.Limit (600 in use)")
	cycle(t, r, 400, s)
	must(t, r.Deallocate(p, 600, s))
	cycle(t, r, 1000, s)
	refused(t, memres.Limit(memres.Default(), 0), 1, s)
}

func TestLimitIsForEachDevice(t *testing.T) {
	_, first := onStandIn(t, standin.Ordinary)
	r := memres.Limit(memres.Default(), kiB)
	p := allocate(t, r, kiB, first)
	cycle(t, r, kiB, newStream(t, 1))
	must(t, r.Deallocate(p, kiB, first))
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
	must(t, group.Wait())
	equal(t, "the peak is within the limit", counted.Bytes().Peak <= 3*kiB, true)
	equal(t, "allocations", counted.Allocations().Total, int(granted.Load()))
}

func TestBooksBalanceWhenTheDeviceIsLost(t *testing.T) {
	d := gputest.StandIn(t, standin.Ordinary)
	tracked := memres.Tracking(memres.Default())
	counted := memres.Statistics(tracked)
	r, s := memres.Limit(counted, kiB), newStream(t, 1)
	p := allocate(t, r, kiB, s)
	d.Fail("cuMemFree_v2", 0, cuda.CodeIllegalAddress)
	wantError(t, r.Deallocate(p, kiB, s), "ILLEGAL_ADDRESS")
	equal(t, "bytes", counted.Bytes().Current, 0)
	equal(t, "outstanding", len(tracked.Outstanding()), 0)
	_, err := r.Allocate(kiB, s)
	wantError(t, err, "ILLEGAL_ADDRESS")
	wantError(t, s.Close(), "ILLEGAL_ADDRESS")
}

func TestStatisticsCountWhatSucceeded(t *testing.T) {
	s, r := onGPU(t), memres.Statistics(memres.Limit(memres.Default(), kiB))
	p := allocate(t, r, 100, s)
	cycle(t, r, 50, s)
	cycle(t, r, 7, s)
	refused(t, r, kiB, s)
	equal(t, "bytes", r.Bytes(), memres.Counter{Current: 100, Peak: 150, Total: 157})
	equal(t, "allocations", r.Allocations(), memres.Counter{Current: 1, Peak: 2, Total: 3})
	must(t, r.Deallocate(p, 100, s))
}

func TestTrackingNamesTheLeakAndItsCaller(t *testing.T) {
	s, r := onGPU(t), memres.Tracking(memres.Default())
	small, large := allocate(t, r, 10, s), allocate(t, r, 20, s)
	cycle(t, r, 30, s)
	leaks := r.Outstanding()
	equal(t, "leaks", len(leaks), 2)
	equal(t, "largest", leaks[0], memres.Allocation{Pointer: large, Bytes: 20, Stack: leaks[0].Stack})
	lines := strings.Split(leaks[1].Stack, "\n")
	if !strings.HasSuffix(lines[0], ".allocate") || !strings.HasSuffix(lines[2], t.Name()) || !strings.Contains(lines[3], "adaptors_test.go:") {
		t.Errorf("the stack does not start at the caller:\n%s", leaks[1].Stack)
	}
	must(t, errors.Join(r.Deallocate(small, 10, s), r.Deallocate(large, 20, s)))
	equal(t, "leaks", len(r.Outstanding()), 0)
}

func TestLoggingRecordsEachRequest(t *testing.T) {
	s, log := onGPU(t), captureLog(t)
	r := memres.Logging(memres.Limit(memres.Default(), 10), nil)
	p := allocate(t, r, 10, s)
	refused(t, r, 5, s)
	must(t, r.Deallocate(p, 10, s))
	records := strings.Split(strings.TrimSpace(log.String()), "\n")
	equal(t, "records", len(records), 3)
	for i, want := range []string{
		fmt.Sprintf(`"gpuaccel: allocate" device=0 bytes=10 pointer=%#x stream=%#x`, p, s.Handle()),
		`error="out of device memory`,
		fmt.Sprintf(`"gpuaccel: deallocate" device=0 bytes=10 pointer=%#x`, p),
	} {
		if !strings.Contains(records[i], want) {
			t.Errorf("%s\nlacks %s", records[i], want)
		}
	}
}

func TestOnOutOfMemoryRetriesAfterRoomIsMade(t *testing.T) {
	s := onGPU(t)
	var r memres.Resource
	var cached memres.Pointer
	r = memres.OnOutOfMemory(memres.Limit(memres.Default(), kiB), 1, func(e *memres.OutOfMemoryError) bool {
		equal(t, "bytes", e.Bytes, 5)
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
		wantError(t, err, "at least 1")
		equal(t, "calls", calls, want)
	}
}
