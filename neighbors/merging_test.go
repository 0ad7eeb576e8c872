package neighbors_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/profile"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/recalltest"
	"github.com/gpuaccel/gpuaccel/internal/testing/standin"
	"github.com/gpuaccel/gpuaccel/memres"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// client is the context of one call. It collects the call's log lines, and says when the call waits.
type client struct {
	context.Context
	waits   func()
	holding func() // if not nil, it is called while the call logs, and so keeps the index busy
	lines   []map[string]string
}

type clientKey struct{}

func (c *client) Done() <-chan struct{} {
	c.waits()
	return c.Context.Done()
}

func (c *client) Value(key any) any {
	if key == (clientKey{}) {
		return c
	}
	return c.Context.Value(key)
}

type clientHandler struct{ slog.Handler }

func (clientHandler) Enabled(ctx context.Context, _ slog.Level) bool {
	return ctx.Value(clientKey{}) != nil
}

func (clientHandler) Handle(ctx context.Context, r slog.Record) error {
	c, line := ctx.Value(clientKey{}).(*client), map[string]string{}
	r.Attrs(func(a slog.Attr) bool {
		line[a.Key] = a.Value.String()
		return true
	})
	if c.lines = append(c.lines, line); c.holding != nil {
		c.holding()
	}
	return nil
}

// whileBusy keeps an index busy with lead until each of the calls has either queued or returned. Then it calls meanwhile,
// lets them all finish, and returns the calls' log lines.
func whileBusy(ctx context.Context, t *testing.T, lead func(context.Context), meanwhile func(), calls ...func(context.Context)) (lines [][]map[string]string) {
	accel.SetLogger(slog.New(clientHandler{}))
	defer accel.SetLogger(nil)
	var running sync.WaitGroup
	release, clients := make(chan struct{}), make([]*client, len(calls))
	start := func(call func(context.Context), holds bool) *client {
		reached := make(chan struct{})
		arrive := sync.OnceFunc(func() { close(reached) })
		c := &client{Context: ctx, waits: arrive}
		if holds {
			c.waits, c.holding = func() {}, func() { arrive(); <-release }
		}
		running.Go(func() { defer arrive(); call(c) })
		<-reached
		return c
	}
	require.NotEmpty(t, start(lead, true).lines)
	for i, call := range calls {
		clients[i] = start(call, false)
	}
	meanwhile()
	close(release)
	running.Wait()
	for _, c := range clients {
		lines = append(lines, c.lines)
	}
	return lines
}

func mergeOnTheCPU(t *testing.T) {
	usual := backend.MinScanToMerge
	backend.MinScanToMerge = 1
	t.Cleanup(func() { backend.MinScanToMerge = usual })
}

const mergedCols = 32

func embeddings(t *testing.T, seed uint64, rows int) *data.Matrix {
	return matrix(t, mergedCols, recalltest.Embeddings(seed, rows, mergedCols, 4, 16).Float32s...)
}

// asking returns a call that must get what the model gives by itself.
func asking(t *testing.T, model, index searcher, queries *data.Matrix, k int) func(context.Context) {
	want := kNeighbors(gputest.CPU(t), t, model, queries, k)
	return func(ctx context.Context) {
		got, err := index.KNeighbors(ctx, queries, k)
		assert.NoError(t, err)
		assert.Equal(t, want, got, "k = %d", k)
	}
}

func batchesOf(lines [][]map[string]string) (sizes []string) {
	for _, own := range lines {
		size := ""
		for _, line := range own {
			size += fmt.Sprintf("%s of %q", line["rows"], line["batch"])
		}
		sizes = append(sizes, size)
	}
	return sizes
}

func TestMergedQueriesGetTheAnswersAndErrorsThatTheyWouldAlone(t *testing.T) {
	mergeOnTheCPU(t)
	recalltest.SmallBuilds(t)
	for recall, want := range map[float64][]string{
		0:   {`1 of "6"`, `3 of "6"`, `1 of "6"`, `1 of "6"`, `1 of ""`, `2 of ""`, ""},
		0.9: {`1 of "4"`, `3 of "4"`, `1 of ""`, `1 of ""`, `1 of ""`, `2 of ""`, ""},
	} {
		model := fit(gputest.CPU(t), t, neighbors.NearestNeighbors{Recall: recall}, embeddings(t, 1, 512))
		require.Equal(t, recall > 0, model.MeasuredRecall() < 1)
		gputest.EachBackend(t, func(ctx context.Context, t *testing.T) {
			index, err := model.Index(ctx)
			require.NoError(t, err)
			closeLater(t, index)
			ask := func(seed uint64, rows, k int) func(context.Context) {
				return asking(t, model, index, embeddings(t, seed, rows), k)
			}
			wide, spoilt := make([]float64, mergedCols), make([]float32, 2*mergedCols)
			wide[0], spoilt[mergedCols+3] = 0.1, float32(math.NaN())
			ask(2, 1, 5)(ctx)
			lines := whileBusy(ctx, t, ask(2, 1, 5), func() {},
				ask(3, 1, 5), ask(4, 3, 5), ask(5, 1, 1), ask(6, 1, 10), asking(t, model, index, matrix(t, mergedCols, wide...), 5),
				func(ctx context.Context) {
					_, err := index.KNeighbors(ctx, matrix(t, mergedCols, spoilt...), 5)
					if bad := new(data.ValueError); assert.ErrorAs(t, err, &bad) {
						assert.Equal(t, []int{1, 3}, []int{bad.Row, bad.Col})
					}
				},
				func(ctx context.Context) {
					_, err := index.KNeighbors(ctx, embeddings(t, 7, 1), 513)
					assert.ErrorContains(t, err, "at most 512")
				})
			assert.Equal(t, want, batchesOf(lines), "at a recall of %v", recall)
		})
	}
}

func TestMergedCallsAreLoggedAndProfiledAsTheirOwn(t *testing.T) {
	ctx, x, query := gputest.GPU(t), embeddings(t, 1, 64), embeddings(t, 2, 1)
	labels := make([]int, 64)
	for i := range labels {
		labels[i] = i % 16
	}
	model, err := neighbors.KNeighborsClassifier{}.Fit(ctx, x, labels)
	require.NoError(t, err)
	index, err := model.Index(ctx)
	require.NoError(t, err)
	closeLater(t, index)
	want, search := predict(gputest.CPU(t), t, model, query), asking(t, model, index, query, 5)
	var totals [2]profile.Totals
	lines := whileBusy(ctx, t, search, func() {},
		func(ctx context.Context) { search(profile.With(ctx, &totals[0])) },
		func(ctx context.Context) {
			got, err := index.Predict(profile.With(ctx, &totals[1]), query)
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		})
	assert.Equal(t, []string{`1 of "2"`, `1 of "2"`}, batchesOf(lines))
	for i, method := range []string{"Index.KNeighbors", "Index.Predict"} {
		assert.Equal(t, []string{method, "gpu"}, []string{lines[i][0]["method"], lines[i][0]["backend"]})
		rows := totals[i].Lines()
		require.Len(t, rows, 1)
		assert.Equal(t, method, rows[0].Method)
		assert.Contains(t, rows[0].File, "merging_test.go")
		assert.EqualValues(t, 1, rows[0].GPUCalls)
		assert.EqualValues(t, 4*mergedCols, rows[0].Uploads.Bytes)
	}
}

func TestCheapQueriesOnTheCPURunSideBySide(t *testing.T) {
	ctx := gputest.CPU(t)
	for _, cols := range []int{mergedCols, 2} {
		if cols == 2 {
			mergeOnTheCPU(t) // however large, a kd-tree is not merged
		}
		model := fit(ctx, t, neighbors.NearestNeighbors{}, matrix(t, cols, normal(1, 2000*cols)...))
		index, err := model.Index(ctx)
		require.NoError(t, err)
		closeLater(t, index)
		ask := asking(t, model, index, matrix(t, cols, normal(2, cols)...), 5)
		assert.Equal(t, []string{`1 of ""`, `1 of ""`}, batchesOf(whileBusy(ctx, t, ask, func() {}, ask, ask)))
	}
}

func TestCloseWaitsForQueuedQueries(t *testing.T) {
	ctx, closed := gputest.GPU(t), make(chan error)
	model := fit(ctx, t, neighbors.NearestNeighbors{}, embeddings(t, 1, 64))
	index, err := model.Index(ctx)
	require.NoError(t, err)
	ask := asking(t, model, index, embeddings(t, 2, 1), 5)
	lines := whileBusy(ctx, t, ask, func() { go func() { closed <- index.Close() }() }, ask, ask)
	assert.Equal(t, []string{`1 of "2"`, `1 of "2"`}, batchesOf(lines))
	require.NoError(t, <-closed)
}

func TestAFailedDriverCallInABatchLeavesNobodyWaiting(t *testing.T) {
	driver, resource := gputest.StandIn(t, standin.Ordinary), memres.Async()
	ctx, query := memres.WithResource(gputest.GPU(t), resource), embeddings(t, 2, 1)
	// Calls with different resources never share a queue. Otherwise the goroutine that served one round could still be there to serve
	// the next one's lead, which would then not keep the index busy.
	newRound := func() context.Context { return memres.WithResource(ctx, memres.Statistics(resource)) }
	model := fit(ctx, t, neighbors.NearestNeighbors{}, embeddings(t, 1, 64))
	index, err := model.Index(ctx)
	require.NoError(t, err)
	ask := asking(t, model, index, query, 5)
	for call, reached := 0, true; reached; call++ {
		whileBusy(newRound(), t, ask, func() { driver.Fail("", call, cuda.CodeOutOfMemory) }, ask, ask)
		reached = driver.Counts().Calls > int64(call)
	}
	driver.Fail("", -1, 0)
	fail := func(ctx context.Context) {
		_, err := index.KNeighbors(ctx, query, 5)
		assert.ErrorContains(t, err, "CUDA_ERROR_ILLEGAL_ADDRESS")
	}
	whileBusy(newRound(), t, ask, func() { driver.Fail("cuLaunchKernel", 0, cuda.CodeIllegalAddress) }, fail, fail)
	assert.Error(t, index.Close())
	driver.Reset(standin.Ordinary) // nothing can be freed once the CUDA context is lost
}
