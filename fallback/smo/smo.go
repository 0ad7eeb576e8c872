// Package smo is ops.SMO on the CPU. Each core takes a problem of its own, and the cores that are left over share the kernel values.
package smo

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation over host rows, dense or sparse, that the plan was made for, for the duration of ctx. The problems that run
// together share cacheBytes for kernel values.
func Open(ctx context.Context, plan ops.KernelPlan, rows *matrix.Storage, cacheBytes float64) ops.SMO {
	return &operation{ctx: ctx, plan: plan, rows: rows, cacheBytes: cacheBytes}
}

type operation struct {
	ctx        context.Context
	plan       ops.KernelPlan
	rows       *matrix.Storage
	cacheBytes float64
	running    atomic.Int64 // problems
}

// workers returns one problem's share of the cores.
func (o *operation) workers() int { return parallel.CeilDiv(parallel.Workers(), int(o.running.Load())) }

func (o *operation) Run(sizes []int, start func(int) ops.SMOSolver, report func()) error {
	count := len(sizes)
	lanes := make([]lane, min(parallel.Workers(), count))
	for i := range lanes {
		lanes[i] = lane{operation: o, cache: cache{mostBytes: o.cacheBytes / float64(len(lanes))}}
	}
	// Every problem runs even if another fails, so that the error does not depend on the number of cores.
	errs := make([]error, count)
	err := parallel.Blocks(o.ctx, len(lanes), count, 1, func(worker, problem, _ int) {
		o.running.Add(1)
		defer o.running.Add(-1)
		errs[problem] = lanes[worker].solve(start(problem), func() {
			if worker == 0 {
				report()
			}
		})
	})
	return cmp.Or(err, cmp.Or(errs...))
}

// lane is the memory that one problem after another reuses.
type lane struct {
	*operation
	cache cache
	block []float64 // the working set's kernel values
	// active is the rows of the last rounds.
	active *targets
}

func (l *lane) solve(next ops.SMOSolver, report func()) error {
	l.active = nil
	for {
		stage, err := next()
		if err != nil || stage.IsEnd() {
			return err
		}
		if stage.Rounds != nil {
			err = l.rounds(stage.Rounds)
		}
		for _, u := range stage.Updates {
			err = cmp.Or(err, l.update(u))
		}
		if report(); err != nil {
			return err
		}
	}
}
