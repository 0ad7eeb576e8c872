package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Team runs many short parallel loops, one after another. Its goroutines spin for a moment after each, as OpenMP's threads do,
// since waking a sleeping core can take longer than the loop. Then they end, so a Team needs no closing.
type Team struct {
	current atomic.Pointer[loop]
	running []atomic.Bool // whether each worker has a goroutine; the caller is worker 0
	extra   atomic.Int64  // more patience, as a time.Duration
}

// patience is how long a goroutine spins.
const patience = 100 * time.Microsecond

// NewTeam returns a team with a worker for each core.
func NewTeam() *Team { return &Team{running: make([]atomic.Bool, Workers())} }

// StayAwake lets the goroutines spin this much longer, until rest is called. It is for loops with pauses between them, such as
// waits for a device. Meanwhile other parallel work must use this team too: a core that spins takes no new goroutine from another.
func (t *Team) StayAwake(longer time.Duration) (rest func()) {
	t.extra.Store(int64(longer))
	return func() { t.extra.Store(0) }
}

// Size returns the number of workers.
func (t *Team) Size() int { return len(t.running) }

type loop struct {
	ctx              context.Context
	visit            func(worker, start, end int)
	n, block, blocks int
	next, finished   atomic.Int64
	done             sync.WaitGroup
	failure
}

// Blocks is the function [Blocks] on the team's workers. Calls must not overlap.
func (t *Team) Blocks(ctx context.Context, n, block int, visit func(worker, start, end int)) error {
	l := &loop{ctx: ctx, visit: visit, n: n, block: block, blocks: CeilDiv(n, block)}
	if l.blocks == 0 {
		return ctx.Err()
	}
	l.done.Add(1)
	if l.blocks > 1 {
		t.current.Store(l)
	}
	for worker := 1; worker < min(t.Size(), l.blocks); worker++ {
		if !t.running[worker].Load() {
			t.running[worker].Store(true)
			go t.help(worker)
		}
	}
	l.run(0)
	t.spinUntil(func() bool { return l.finished.Load() == int64(l.blocks) })
	l.done.Wait()
	l.raise()
	return ctx.Err()
}

func (l *loop) run(worker int) {
	visited := int64(0)
	for i := int(l.next.Add(1)) - 1; i < l.blocks; i = int(l.next.Add(1)) - 1 {
		if visited++; l.ctx.Err() == nil {
			l.try(l.visit, worker, i*l.block, min((i+1)*l.block, l.n))
		}
	}
	if visited > 0 && l.finished.Add(visited) == int64(l.blocks) {
		l.done.Done()
	}
}

// help joins each new loop until none comes. If one starts as it is leaving, the others do its share.
func (t *Team) help(worker int) {
	defer t.running[worker].Store(false)
	var last *loop
	for t.spinUntil(func() bool { return t.current.Load() != last }) {
		last = t.current.Load()
		last.run(worker)
	}
}

// spinUntil reports whether something became true within patience. It lets other goroutines run meanwhile.
func (t *Team) spinUntil(ready func() bool) bool {
	const pollsPerYield = 2000
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < patience+time.Duration(t.extra.Load()); runtime.Gosched() {
		for range pollsPerYield {
			if ready() {
				return true
			}
		}
	}
	return false
}
