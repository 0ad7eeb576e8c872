package memres_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"GPUACCEL_MEMORY", "GPUACCEL_MEMORY_LIMIT", "GPUACCEL_ENABLED"} {
		_ = os.Unsetenv(name)
	}
	m.Run()
}

// pools makes pools that can all be released at once.
type pools []*memres.PoolResource

func (p *pools) over(upstream memres.Resource, initial, maximum int) *memres.PoolResource {
	pool := memres.Pool(upstream, initial, maximum)
	*p = append(pools{pool}, *p...)
	return pool
}

func (p *pools) release() (err error) {
	for _, pool := range *p {
		err = errors.Join(err, pool.Release())
	}
	return errors.Join(err, memres.TrimAsync())
}

func everyAdaptor(r memres.Resource) memres.Resource {
	r = memres.OnOutOfMemory(memres.Limit(r, 64*miB), 2, func(*memres.OutOfMemoryError) bool { return true })
	return memres.Logging(memres.Tracking(memres.Statistics(r)), slog.New(slog.DiscardHandler))
}

type stack struct {
	name    string
	machine *standin.Machine // nil runs on hardware too; managed memory must not
	build   func(*pools) memres.Resource
}

var stacks = []stack{
	{"Default", nil, func(*pools) memres.Resource { return memres.Default() }},
	{"Async", nil, func(*pools) memres.Resource { return memres.Async() }},
	{"Async with options", nil, func(*pools) memres.Resource {
		return memres.Async(memres.InitialSize(miB), memres.ReleaseThreshold(2*miB))
	}},
	{"Pool of Default", nil, func(p *pools) memres.Resource { return p.over(memres.Default(), 0, 0) }},
	{"Pool of Async", nil, func(p *pools) memres.Resource { return p.over(memres.Async(), 4*kiB, 32*miB) }},
	{"Pool of Pool", nil, func(p *pools) memres.Resource { return p.over(p.over(memres.Default(), 0, 0), 64*kiB, 0) }},
	{"adaptors of Async", nil, func(*pools) memres.Resource { return everyAdaptor(memres.Async()) }},
	{"adaptors around Pool", nil, func(p *pools) memres.Resource {
		return everyAdaptor(p.over(everyAdaptor(memres.Default()), 0, 0))
	}},
	{"a user's own", nil, func(*pools) memres.Resource { return capped{memres.Default(), 8 * miB} }},
	{"Async without pools", new(machineWith(standin.Device{Memory: 64 * miB, NoPools: true})),
		func(*pools) memres.Resource { return memres.Async(memres.InitialSize(miB)) }},
	{"Managed", &standin.Ordinary, func(*pools) memres.Resource { return memres.Managed(memres.ReadMostly()) }},
	{"Prefetch of Pool of Managed", &standin.Ordinary,
		func(p *pools) memres.Resource { return memres.Prefetch(p.over(memres.Managed(), 0, 0)) }},
	{"Managed without paging", new(machineWith(standin.Device{Memory: 64 * miB, NoManaged: true})),
		func(*pools) memres.Resource { return memres.Prefetch(memres.Managed()) }},
}

// eachStack runs a test on every resource. On the stand-in, gputest.GPU fails it on any leak.
func eachStack(t *testing.T, test func(*testing.T, memres.Resource, *memres.Stream)) {
	for _, c := range stacks {
		t.Run(c.name, func(t *testing.T) {
			captureLog(t)
			if c.machine != nil {
				gputest.StandIn(t, *c.machine)
			}
			s := onGPU(t)
			var p pools
			r := memres.Statistics(c.build(&p))
			test(t, r, s)
			require.Zero(t, r.Bytes().Current, "bytes not freed")
			require.NoError(t, errors.Join(s.Synchronize(), p.release()))
		})
	}
}

func TestAllocationsAreAlignedAndDisjoint(t *testing.T) {
	sizes := []int{1, 255, 256, 257, 1000, 4096, 70001, miB + 3, 7}
	eachStack(t, func(t *testing.T, r memres.Resource, s *memres.Stream) {
		host, pointers := hostBuffer(t, s, 2*miB), make([]memres.Pointer, len(sizes))
		place := func(i int) {
			pointers[i] = allocate(t, r, sizes[i], s)
			require.NoError(t, queue(s).Fill(cuda.Ptr(pointers[i]), byte(i), sizes[i]))
		}
		for i := range sizes {
			place(i)
		}
		for i := 0; i < len(sizes); i += 2 {
			require.NoError(t, r.Deallocate(pointers[i], sizes[i], s))
		}
		for i := len(sizes) - 1; i >= 0; i -= 2 {
			place(i)
		}
		for i, size := range sizes {
			require.NoError(t, holds(s, pointers[i], host[:size], byte(i)))
			require.NoError(t, r.Deallocate(pointers[i], size, s))
		}
	})
}

// There are more readers than a pool has events, so that streams take over each other's events.
func TestQueuedWorkOutlivesTheRelease(t *testing.T) {
	const size, readers = 4 * kiB, 40
	eachStack(t, func(t *testing.T, r memres.Resource, writer *memres.Stream) {
		host := hostBuffer(t, writer, readers*size)
		streams, pointers := make([]*memres.Stream, readers), make([]memres.Pointer, readers)
		for i := range streams {
			streams[i] = newStream(t, 0)
			pointers[i] = allocate(t, r, size, streams[i])
			require.NoError(t, errors.Join(queue(streams[i]).Fill(cuda.Ptr(pointers[i]), 1, size), streams[i].Synchronize()))
		}
		for i, s := range streams {
			require.NoError(t, queue(s).CopyToHost(host[i*size:][:size], cuda.Ptr(pointers[i])))
			require.NoError(t, r.Deallocate(pointers[i], size, s))
		}
		for i := range pointers {
			pointers[i] = allocate(t, r, size, writer)
			require.NoError(t, errors.Join(queue(writer).Fill(cuda.Ptr(pointers[i]), 2, size), writer.Synchronize()))
		}
		for i, s := range streams {
			require.NoError(t, errors.Join(s.Synchronize(), r.Deallocate(pointers[i], size, writer)))
		}
		require.True(t, filledWith(host, 1), "the queued reads saw the first owner's bytes")
	})
}

func TestANewAllocationIsReadyOnItsOwnStream(t *testing.T) {
	eachStack(t, func(t *testing.T, r memres.Resource, first *memres.Stream) {
		second := newStream(t, 0)
		p, q := allocate(t, r, kiB, first), allocate(t, r, kiB, second)
		require.NoError(t, errors.Join(queue(second).Fill(cuda.Ptr(q), 7, kiB), second.Synchronize(), first.Synchronize()))
		require.NoError(t, holds(second, q, hostBuffer(t, first, kiB), 7))
		require.NoError(t, errors.Join(r.Deallocate(p, kiB, second), r.Deallocate(q, kiB, first)))
	})
}

func TestConcurrentCallsWithTheirOwnStreams(t *testing.T) {
	eachStack(t, func(t *testing.T, r memres.Resource, s *memres.Stream) {
		call := func(host []byte, value byte) (err error) {
			s, err := memres.NewStream(0)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, s.Close()) }()
			p, err := r.Allocate(len(host), s)
			if err != nil {
				return err
			}
			return errors.Join(queue(s).Fill(cuda.Ptr(p), value, len(host)), holds(s, p, host, value),
				queue(s).Fill(cuda.Ptr(p), 0, len(host)), r.Deallocate(p, len(host), s))
		}
		var group errgroup.Group
		for worker := range 8 {
			host := hostBuffer(t, s, 256*kiB)
			group.Go(func() (err error) {
				for round := 0; round < 10 && err == nil; round++ {
					err = call(host[:1+(worker+1)*(round+1)*3001], byte(worker+1))
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
	})
}

func TestOutOfMemoryIsTypedAndPasses(t *testing.T) {
	eachStack(t, func(t *testing.T, r memres.Resource, s *memres.Stream) {
		refused(t, r, math.MaxInt, s)
		t.Setenv("GPUACCEL_MEMORY_LIMIT", "2MiB")
		require.True(t, refused(t, r, 3*miB, s).Limited)
		cycle(t, r, miB, s)
		cycle(t, r, 2*miB, s)
	})
}

func TestMisuseIsAnErrorAndChangesNothing(t *testing.T) {
	for _, c := range stacks {
		t.Run(c.name, func(t *testing.T) {
			captureLog(t)
			if c.machine != nil {
				gputest.StandIn(t, *c.machine)
			}
			var all pools
			s, r, closed := onGPU(t), c.build(&all), newStream(t, 0)
			require.NoError(t, closed.Close())
			p := allocate(t, r, kiB, s)
			for _, size := range []int{0, -1, math.MinInt} {
				_, err := r.Allocate(size, s)
				requireError(t, err, "at least 1")
			}
			for _, bad := range []*memres.Stream{nil, closed} {
				_, err := r.Allocate(1, bad)
				requireError(t, err, "nil or closed")
				requireError(t, r.Deallocate(p, kiB, bad), "nil or closed")
			}
			other := memres.Async()
			foreign := allocate(t, other, kiB, s)
			for _, bad := range []memres.Pointer{0, p + memres.Alignment, foreign} {
				requireError(t, r.Deallocate(bad, kiB, s), "did not come from")
			}
			requireError(t, r.Deallocate(p, kiB+1, s), "it has 1024")
			require.NoError(t, errors.Join(other.Deallocate(foreign, kiB, s), r.Deallocate(p, kiB, s)))
			requireError(t, r.Deallocate(p, kiB, s), "already free")
			require.NoError(t, errors.Join(s.Synchronize(), all.release()))
		})
	}
}

func TestMemoryStaysOnItsDevice(t *testing.T) {
	for _, c := range stacks {
		t.Run(c.name, func(t *testing.T) {
			var all pools
			_, first := onStandIn(t, standin.Ordinary)
			r, second := c.build(&all), newStream(t, 1)
			cycle(t, r, kiB, first)
			p := allocate(t, r, kiB, second)
			require.NoError(t, queue(second).Fill(cuda.Ptr(p), 1, kiB))
			requireError(t, r.Deallocate(p, kiB, first), "it is on GPU 1")
			require.NoError(t, errors.Join(r.Deallocate(p, kiB, second), all.release()))
		})
	}
}

func TestAnyDriverCallMayFail(t *testing.T) {
	// If a failure left the process's count wrong, the last allocation would not fit.
	t.Setenv("GPUACCEL_MEMORY_LIMIT", "2MiB")
	captureLog(t)
	for _, c := range stacks {
		t.Run(c.name, func(t *testing.T) {
			for _, code := range []cuda.Code{invalidValue, cuda.CodeOutOfMemory} {
				for call := 0; surviveFailure(t, c, call, code); {
					call++
				}
			}
		})
	}
}

// surviveFailure fails one driver call on a fresh machine, and reports whether that many calls were made.
func surviveFailure(t *testing.T, c stack, call int, code cuda.Code) (reached bool) {
	d := gputest.StandIn(t, *cmp.Or(c.machine, &standin.Ordinary))
	failure := fmt.Sprintf("driver call %d fails with code %d", call, code)
	first, firstErr := memres.NewStream(0)
	second, secondErr := memres.NewStream(0)
	require.NoError(t, errors.Join(firstErr, secondErr))
	var all pools
	r := c.build(&all)

	d.Fail("", call, code)
	for _, s := range []*memres.Stream{first, second} {
		if p, err := r.Allocate(kiB, s); err == nil {
			require.NoError(t, r.Deallocate(p, kiB, s), failure)
		}
	}
	_ = all.release() // it may be what fails, and is called again
	reached = d.Counts().Calls > int64(call)

	d.Fail("", -1, 0)
	cycle(t, r, 2*miB, first)
	require.NoError(t, errors.Join(first.Close(), second.Close(), all.release()), failure)
	require.Zero(t, d.Counts().Held, "held by the driver after %s", failure)
	require.Empty(t, d.Complaints(), "misuse of the driver after %s", failure)
	return reached
}

func TestBadSettingsAreErrors(t *testing.T) {
	s, plain := onGPU(t), memres.Default()
	retry := func(*memres.OutOfMemoryError) bool { return true }
	for naming, r := range map[string]memres.Resource{
		"Limit was given a nil":            memres.Limit(nil, kiB),
		"Limit was given -1":               memres.Limit(plain, -1),
		"Statistics was given a nil":       memres.Statistics(nil),
		"Tracking was given a nil":         &memres.TrackingResource{},
		"Logging was given a nil":          memres.Logging(nil, nil),
		"Prefetch was given a nil":         memres.Prefetch(nil),
		"OnOutOfMemory was given a nil up": memres.OnOutOfMemory(nil, 1, retry),
		"nil callback":                     memres.OnOutOfMemory(plain, 1, nil),
		"0 retries":                        memres.OnOutOfMemory(plain, 0, retry),
		"Pool was given a nil":             memres.Pool(nil, 0, 0),
		"initial size of -1":               memres.Pool(plain, -1, 0),
		"a maximum of 1;":                  memres.Pool(plain, 2, 1),
		"Async was given -2":               memres.Async(nil, memres.InitialSize(-2)),
		"Async was given -3":               memres.Async(memres.ReleaseThreshold(-3)),
	} {
		_, err := r.Allocate(1, s)
		requireError(t, err, naming)
		requireError(t, r.Deallocate(memres.Alignment, 1, s), "memres: ")
	}
}
