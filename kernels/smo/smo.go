// Package smo is ops.SMO on the GPU. The stages of many problems form a batch, which shares each launch and each wait.
// Kernel values are computed again whenever they are needed, since the tensor cores do that about as fast as a cache could be read.
package smo

import (
	"cmp"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Open returns the operation over rows, dense or sparse, that the plan was made for. They must fit on the device, with a dense
// float64 copy of one problem's.
func Open(s *gpu.Session, t *matrix.Storage, plan ops.KernelPlan) ops.SMO {
	return operation{s, t, plan}
}

type operation struct {
	s    *gpu.Session
	rows *matrix.Storage
	plan ops.KernelPlan
}

func (o operation) Run(sizes []int, start func(int) ops.SMOSolver, report func()) error {
	w, err := o.newWorkspace(sizes)
	if err != nil {
		return err
	}
	var solvers []ops.SMOSolver
	for started := 0; started < len(sizes) || len(solvers) > 0; report() {
		// New problems take the places of those that have ended.
		running, first := len(solvers), started
		started = min(len(sizes), started+w.jobs-running)
		solvers = append(solvers, make([]ops.SMOSolver, started-first)...)
		stages, errs := make([]ops.SMOStage, len(solvers)), make([]error, len(solvers))
		err := parallel.Blocks(o.s.Context(), parallel.Workers(), len(solvers), 1, func(_, i, _ int) {
			if i >= running {
				solvers[i] = start(first + i - running)
			}
			if stages[i], errs[i] = solvers[i](); stages[i].IsEnd() {
				solvers[i] = nil
			}
		})
		if err = cmp.Or(err, cmp.Or(errs...)); err == nil {
			err = w.run(stages)
		}
		if err != nil {
			return err
		}
		solvers = slices.DeleteFunc(solvers, func(s ops.SMOSolver) bool { return s == nil })
	}
	return nil
}

// run takes one stage of each problem.
func (w *workspace) run(stages []ops.SMOStage) error {
	var rounds []*ops.SMORounds
	var updates []ops.ResidualUpdate
	for _, stage := range stages {
		if updates = append(updates, stage.Updates...); stage.Rounds != nil {
			rounds = append(rounds, stage.Rounds)
		}
	}
	if len(rounds) > 0 {
		w.rounds(rounds)
	}
	for len(updates) > 0 && w.s.Err() == nil { // a problem may have several, so they need not fit together
		count, variables := 0, 0
		for ; count < min(len(updates), w.jobs); count++ {
			if variables += padded(len(updates[count].Rows)); variables > w.variables.Count {
				break
			}
		}
		w.update(updates[:count])
		updates = updates[count:]
	}
	return w.s.Err()
}
