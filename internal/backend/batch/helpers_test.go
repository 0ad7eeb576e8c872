package batch

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// rig is a merger whose searches echo their queries, of one column, when the test lets them.
// Its clock moves only when the test moves it.
type rig struct {
	Merger[string, []float64]
	elapsed, step atomic.Int64
	searches      chan *pending
}

// pending is a search that has begun. It ends by calling what it is sent.
type pending struct {
	ctx    context.Context
	values []float64
	k      int
	end    chan func() error
}

func (p *pending) succeed() { p.end <- func() error { return nil } }

// answer is how a call ended.
type answer struct {
	values   []float64
	err      error
	panicked any
}

func newRig() *rig {
	r := &rig{searches: make(chan *pending)}
	r.clock = func() time.Time { return time.Unix(0, r.elapsed.Add(r.step.Load())) }
	return r
}

func column[T matrix.Float](values ...T) *data.Matrix {
	return matrix.Wrap[data.Matrix](matrix.OnHost(matrix.HostOf(len(values), 1, 1, values)))
}

func (r *rig) search(ctx context.Context, queries *data.Matrix, k int) ([]float64, error) {
	p := &pending{ctx, matrix.Of(queries).OnHost().GatherColumns([]int{0}), k, make(chan func() error)}
	r.searches <- p
	return p.values, (<-p.end)()
}

func (r *rig) do(ctx context.Context, call Call[string]) (a answer) {
	defer func() { a.panicked = recover() }()
	all, first, err := r.Do(ctx, call, r.search)
	if rows, _ := call.Queries.Dims(); err == nil {
		return answer{values: all[first:][:rows]}
	}
	return answer{err: err}
}

func (r *rig) start(ctx context.Context, call Call[string]) <-chan answer {
	answers := make(chan answer, 1)
	go func() { answers <- r.do(ctx, call) }()
	return answers
}

// lead starts a call that finds the merger idle, and returns its search.
func (r *rig) lead(ctx context.Context) (*pending, <-chan answer) {
	answers := r.start(ctx, Call[string]{Queries: column(-1.0)})
	return <-r.searches, answers
}

// join starts a call, and returns once it is in a queue.
func (r *rig) join(ctx context.Context, call Call[string]) <-chan answer {
	before := r.waiting()
	answers := r.start(ctx, call)
	until(func() bool { return r.waiting() > before })
	return answers
}

func (r *rig) waiting() (count int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, q := range r.queues {
		count += len(q.waiting)
	}
	return count
}

func (r *rig) isIdle() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.queues) == 0
}

func until(holds func() bool) {
	for !holds() {
		runtime.Gosched()
	}
}
