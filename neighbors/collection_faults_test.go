package neighbors_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// lifeOfACollection changes, searches, saves and loads one. A step that fails must leave its contents as they were.
func lifeOfACollection(t *testing.T, settings neighbors.NearestNeighbors, n int) faults.Call {
	const cols = 17
	values, path := recalltest.Embeddings(1, n+14, cols, 3, 7).Float32s, filepath.Join(t.TempDir(), "vectors")
	rows := func(first, n int) *data.Matrix { return matrix(t, cols, values[first*cols:][:n*cols]...) }
	return func(ctx context.Context) (_ any, err error) {
		c, err := neighbors.NewCollection[int](settings, cols)
		require.NoError(t, err)
		defer func() { err = errors.Join(err, c.Close()) }()
		var answers []any
		search := func(filter *neighbors.Filter[int]) func() error {
			return func() error {
				hits, err := c.SearchBatch(ctx, rows(n, 2), 3, filter)
				answers = append(answers, hits)
				return err
			}
		}
		for _, step := range []func() error{
			func() error { return c.Put(ctx, 1, values[n*cols:][:cols]) },
			func() error { return c.PutBatch(ctx, count(0, n), rows(0, n)) },
			func() error { _, err := c.Delete(ctx, 2, 3); return err },
			search(nil),
			search(neighbors.FilterIDs(4, 5, 6)),
			func() error { return c.PutBatch(ctx, count(5, 8), rows(n+1, 8)) },
			func() error { return c.Compact(ctx) },
			func() error { return c.Save(ctx, path) },
			func() error {
				loaded, err := neighbors.LoadCollection[int](ctx, path)
				if err == nil {
					err, c = c.Close(), loaded
				}
				return err
			},
			search(nil),
		} {
			before := contentsOf(c)
			if err := step(); err != nil {
				if after := contentsOf(c); !errors.Is(err, data.ErrClosed) {
					require.Equal(t, before, after, "after %v", err)
				}
				return nil, err
			}
		}
		return answers, nil
	}
}

func TestFaultsInACollection(t *testing.T) {
	smallSegments(t)
	points := 20
	if gputest.Long() {
		points = 0
	}
	t.Run("exact", faults.Suite{Call: lifeOfACollection(t, neighbors.NearestNeighbors{}, 20), MaxPoints: points}.Run)
	if gputest.Long() { // a build takes the stand-in about a second
		t.Run("approximate", faults.Suite{Call: lifeOfACollection(t, neighbors.NearestNeighbors{Recall: 0.7}, 300), MaxPoints: 8}.Run)
	}
}

// gate is a memory resource that holds every allocation until it is opened, and then refuses them or not.
type gate struct {
	memres.Resource
	opened  chan struct{}
	open    func()
	refuses atomic.Bool
}

var errRefused = errors.New("the gate refuses")

func newGate(ctx context.Context, t *testing.T) (*gate, context.Context) {
	g := &gate{Resource: memres.Default(), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	t.Cleanup(g.open)
	return g, memres.WithResource(ctx, g)
}

func (g *gate) Allocate(bytes int, stream *memres.Stream) (memres.Pointer, error) {
	if <-g.opened; g.refuses.Load() {
		return 0, errRefused
	}
	return g.Resource.Allocate(bytes, stream)
}

func TestACollectionServesAndChangesWhileAMergeIsHeldUp(t *testing.T) {
	const cols = 5
	smallSegments(t)
	ctx, query := gputest.GPU(t), normal(9, cols)
	m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
	m.put(count(0, 200), normal(1, 200*cols))
	g, gated := newGate(ctx, t)
	m.ctx = gated
	m.delete(count(0, 50)...)

	m.ctx = ctx
	m.delete(60, 61)
	m.put([]int{70}, query)
	m.checkSearch(query, 200, nil, nil)
	impatient, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, m.Wait(impatient), context.DeadlineExceeded)

	g.open()
	require.NoError(t, m.Wait(ctx))
	m.checkContents()
	m.checkSearch(query, 200, nil, nil)
}

func TestChangesThatOutrunTheMergesWaitAndCanBeCancelled(t *testing.T) {
	const cols = 5
	smallSegments(t)
	ctx := gputest.GPU(t)
	m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
	g, gated := newGate(ctx, t)
	m.ctx = gated
	for batch := range 5 { // four segments, and a full buffer
		m.put(count(8*batch, 8), normal(uint64(batch), 8*cols))
	}
	impatient, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, m.Put(impatient, 0, normal(9, cols)), context.DeadlineExceeded)
	m.checkContents()
	m.checkSearch(normal(9, cols), 50, nil, nil)

	g.open()
	m.put([]int{0}, normal(9, cols))
	m.checkContents()
}

func TestAMergeThatFailsIsReportedAndTriedAgain(t *testing.T) {
	const cols = 5
	smallSegments(t)
	ctx := gputest.GPU(t)
	m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
	m.put(count(0, 40), normal(1, 40*cols))
	g, gated := newGate(ctx, t)
	g.refuses.Store(true)
	g.open()
	m.ctx = gated
	m.delete(count(0, 20)...)
	require.ErrorIs(t, m.Wait(gated), errRefused)
	require.ErrorIs(t, m.PutBatch(gated, count(15, 10), matrix(t, cols, normal(2, 10*cols)...)), errRefused)

	m.ctx = ctx
	m.checkContents()
	m.checkSearch(normal(9, cols), 50, nil, nil)
	require.NoError(t, m.Wait(ctx))
	m.checkSearch(normal(9, cols), 50, nil, nil)
}

func TestAMergedIndexThatDidNotFitBesideTheOldOneMovesToTheGPU(t *testing.T) {
	const n, cols = 3000, 64
	ctx := memres.WithResource(gputest.GPU(t), memres.Limit(memres.Default(), 9*n*cols))
	m := newMirrored[int](ctx, t, neighbors.NearestNeighbors{}, cols)
	m.put(count(0, n), normal(1, n*cols))
	m.delete(0)
	var profile accel.Profile
	require.NoError(t, m.Compact(accel.WithProfile(accel.WithMode(ctx, accel.Auto), &profile)))
	require.Equal(t, map[accel.Reason]int{accel.OutOfMemory: 1}, profile.Methods()[0].Fallbacks)
	assert.Equal(t, accel.GPU, m.Placement().Backend)
	m.checkSearch(normal(2, cols), 5, nil, nil)
}
