package memres_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
)

func TestPoolMergesNeighboursInAnyOrder(t *testing.T) {
	s, upstream := onGPU(t), memres.Statistics(memres.Default())
	pool := memres.Pool(upstream, 3*kiB, 3*kiB)
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}, {0, 2, 1}, {1, 0, 2}} {
		thirds := []memres.Pointer{allocate(t, pool, kiB, s), allocate(t, pool, kiB, s), allocate(t, pool, kiB, s)}
		require.True(t, refused(t, pool, 1, s).Limited)
		for _, i := range order {
			require.NoError(t, pool.Deallocate(thirds[i], kiB, s))
		}
		cycle(t, pool, 3*kiB, s)
	}
	require.NoError(t, pool.Release())
	require.Equal(t, memres.Counter{Peak: 3 * kiB, Total: 3 * kiB}, upstream.Bytes())
}

func TestPoolTradesIdleChunksForALargerOne(t *testing.T) {
	s := onGPU(t)
	for _, pool := range []*memres.PoolResource{
		memres.Pool(memres.Default(), kiB, 4*kiB),
		memres.Pool(memres.Limit(memres.Default(), 4*kiB), miB, 0),
	} {
		cycle(t, pool, kiB, s)
		cycle(t, pool, 2*kiB, s)
		cycle(t, pool, 4*kiB, s)
		refused(t, pool, 4*kiB+1, s)
		require.NoError(t, pool.Release())
	}
}

func TestPoolReleaseSparesChunksInUse(t *testing.T) {
	s, upstream := onGPU(t), memres.Statistics(memres.Default())
	pool := memres.Pool(upstream, 2*kiB, 0)
	p := allocate(t, pool, kiB, s)
	require.NoError(t, queue(s).Fill(cuda.Ptr(p), 3, kiB))
	q := allocate(t, pool, 4*kiB, s)
	require.NoError(t, errors.Join(queue(s).Fill(cuda.Ptr(q), 4, 4*kiB), pool.Deallocate(q, 4*kiB, s), pool.Release()))
	require.Equal(t, 2*kiB, upstream.Bytes().Current, "held")
	cycle(t, pool, kiB, newStream(t, 0))
	require.NoError(t, errors.Join(holds(s, p, hostBuffer(t, s, kiB), 3), pool.Deallocate(p, kiB, s), pool.Release()))
	require.Zero(t, upstream.Bytes().Current, "held")
}

func TestPoolLetsACallbackBelowItMakeRoom(t *testing.T) {
	s := onGPU(t)
	var pool *memres.PoolResource
	var cached memres.Pointer
	pool = memres.Pool(memres.OnOutOfMemory(memres.Limit(memres.Default(), kiB), 1, func(*memres.OutOfMemoryError) bool {
		return pool.Deallocate(cached, kiB, s) == nil && pool.Release() == nil
	}), kiB, 0)
	cached = allocate(t, pool, kiB, s)
	cycle(t, pool, kiB, s)
	require.NoError(t, pool.Release())
}

func TestPoolKeepsFewEventsAndNeverWaitsOnTheHost(t *testing.T) {
	d, _ := onStandIn(t, standin.Ordinary)
	pool := memres.Pool(memres.Default(), 0, 0)
	d.Fail("cuStreamSynchronize", -1, 0)
	for range 100 {
		cycle(t, pool, kiB, newStream(t, 0))
	}
	require.Zero(t, d.Counts().Calls, "waits")
	require.Equal(t, int64(16), d.Counts().Events)
	require.NoError(t, pool.Release())
}

func TestPoolAgainstAModel(t *testing.T) {
	const maximum, largest = 64 * kiB, 12 * kiB
	type allocation struct {
		p      memres.Pointer
		size   int
		value  byte
		stream int
	}
	host, async := hostBuffer(t, onGPU(t), largest), memres.Async()
	gputest.Check(t, 60, func(t *rapid.T) {
		upstream := memres.Statistics(async)
		pool := memres.Pool(upstream, rapid.IntRange(0, maximum).Draw(t, "initial"), maximum)
		var streams [3]*memres.Stream
		renew := func(i int) {
			err := streams[i].Close()
			require.NoError(t, err)
			streams[i], err = memres.NewStream(0)
			require.NoError(t, err)
		}
		for i := range streams {
			renew(i)
		}
		var live []allocation
		var value byte
		free := func(i int) {
			a, s := live[i], streams[live[i].stream]
			live = slices.Delete(live, i, i+1)
			// The last write stays queued, and overwrites the next owner's bytes unless that owner's stream waits for it.
			require.NoError(t, errors.Join(holds(s, a.p, host[:a.size], a.value), queue(s).Fill(cuda.Ptr(a.p), 0, a.size), pool.Deallocate(a.p, a.size, s)))
		}
		anyStream := rapid.IntRange(0, len(streams)-1)
		t.Repeat(map[string]func(*rapid.T){
			"allocate": func(t *rapid.T) {
				value = value%250 + 1
				a := allocation{size: rapid.IntRange(1, largest).Draw(t, "size"), value: value, stream: anyStream.Draw(t, "stream")}
				var err error
				if a.p, err = pool.Allocate(a.size, streams[a.stream]); errors.Is(err, memres.ErrOutOfMemory) && len(live) > 0 {
					return
				}
				require.NoError(t, err)
				require.Zero(t, a.p%memres.Alignment, "misalignment")
				for _, b := range live {
					require.False(t, a.p < b.p+memres.Pointer(b.size) && b.p < a.p+memres.Pointer(a.size), "overlap")
				}
				require.NoError(t, errors.Join(queue(streams[a.stream]).Fill(cuda.Ptr(a.p), a.value, a.size), streams[a.stream].Synchronize()))
				live = append(live, a)
			},
			"free": func(t *rapid.T) {
				if len(live) > 0 {
					free(rapid.IntRange(0, len(live)-1).Draw(t, "which"))
				}
			},
			"renew a stream": func(t *rapid.T) { renew(anyStream.Draw(t, "stream")) },
			"release":        func(t *rapid.T) { require.NoError(t, pool.Release()) },
			"":               func(t *rapid.T) { require.LessOrEqual(t, upstream.Bytes().Peak, maximum) },
		})
		for len(live) > 0 {
			free(0)
		}
		cycle(t, pool, maximum, streams[0])
		require.NoError(t, errors.Join(pool.Release(), streams[0].Close(), streams[1].Close(), streams[2].Close()))
		require.Zero(t, upstream.Bytes().Current, "held")
	})
}
