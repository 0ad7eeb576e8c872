// Package workers is the worker pool that the CPU operations share. It sizes each task by its cost.
package workers

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// TaskElements is how many matrix elements make a task: enough to be worth a goroutine, and few enough
// that cancellation is noticed promptly.
const TaskElements = 1 << 16

// Pool runs loops on Size goroutines, until Ctx ends.
type Pool struct {
	Ctx  context.Context
	Size int
}

// New returns a pool with a worker for each core.
func New(ctx context.Context) Pool { return Pool{ctx, parallel.Workers()} }

// Each visits the range [0, n) in parallel blocks, where an item costs about this many operations.
func (p Pool) Each(n, operations int, visit func(start, end int)) error {
	return parallel.Blocks(p.Ctx, p.Size, n, max(1, 4*TaskElements/operations), func(_, start, end int) { visit(start, end) })
}
