package smo

import (
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/kernelsum"
)

// batch is some jobs in a workspace. Their arrays lie end to end, so that one copy takes them all, and the results come first.
type batch struct {
	*workspace
	param           batchParam
	variables, sets kernelsum.Rows

	used                         int // words of the state
	jobs                         []jobParam
	residual, coef, lower, upper []float64
	rows, jobOfPanel             []int32
}

// carve returns the host's copy of the next array of a batch's state, and sets its address on the device.
func carve[T any](b *batch, count int, address *cuda.Ptr) []T {
	start := b.used
	*address, b.used = b.state.Add(8*start), start+parallel.CeilDiv(count*int(unsafe.Sizeof(*new(T))), 8)
	return unsafe.Slice((*T)(unsafe.Pointer(&b.staged[start:b.used][0])), count)
}

// newBatch uploads and packs a job for each dual, which may have only rows and residuals. settings gives the rest of a job.
func (w *workspace) newBatch(duals []ops.Dual, stride int, settings func(job int) jobParam) *batch {
	variables := 0
	for _, d := range duals {
		variables += padded(len(d.Rows))
	}
	b := &batch{workspace: w, param: w.arrays, variables: w.variables.Slice(0, variables), sets: w.sets.Slice(0, len(duals)*stride)}
	w.staged = hostmemory.Grow(w.staged[:0], stateBytes(len(duals), variables)/8)[:stateBytes(len(duals), variables)/8]
	p := &b.param
	p.Stride, b.jobs = stride, carve[jobParam](b, len(duals), &p.Jobs)
	b.residual, b.coef = carve[float64](b, variables, &p.Residual), carve[float64](b, variables, &p.Coef)
	b.lower, b.upper = carve[float64](b, variables, &p.Lower), carve[float64](b, variables, &p.Upper)
	b.rows, b.jobOfPanel = carve[int32](b, variables, &p.Rows), carve[int32](b, variables/ops.KernelTile, &p.JobOfPanel)
	first := 0
	for i, d := range duals {
		b.jobs[i] = settings(i)
		b.jobs[i].First, b.jobs[i].Count = first, len(d.Rows)
		first += padded(len(d.Rows))
	}
	b.eachJob(func(i, first int) {
		d := &duals[i]
		copy(b.residual[first:], d.Residual)
		copy(b.coef[first:], d.Coef)
		copy(b.lower[first:], d.Lower)
		copy(b.upper[first:], d.Upper)
		pad(b.rows[first:][:padded(len(d.Rows))], d.Rows)
		for panel := range padded(len(d.Rows)) / ops.KernelTile {
			b.jobOfPanel[first/ops.KernelTile+panel] = int32(i)
		}
	})
	w.s.Upload(w.state, gpu.Dense(w.staged))
	w.pack(b.variables, p.Rows)
	return b
}

// pad copies a list of rows, and marks the rest as padding.
func pad(to, rows []int32) {
	for i := copy(to, rows); i < len(to); i++ {
		to[i] = -1
	}
}

// eachJob visits the jobs on all cores, with the position of their first variable.
func (b *batch) eachJob(visit func(job, first int)) {
	_ = parallel.Blocks(b.s.Context(), parallel.Workers(), len(b.jobs), 1+len(b.jobs)<<15/b.variables.Count, func(_, start, end int) {
		for i := start; i < end; i++ {
			visit(i, b.jobs[i].First)
		}
	}) // the session fails too if the context has ended
}

// download fetches the jobs, and the first few arrays of their variables.
func (b *batch) download(arrays int) error {
	return gpu.Get(b.s, b.staged[:len(b.jobs)*jobBytes/8+arrays*b.variables.Count], b.state)
}

// subtract applies each job's changes to its residuals.
func (b *batch) subtract() {
	s, panels, runs := b.s, b.variables.Count/ops.KernelTile, b.param.Stride/ops.KernelTile
	b.pack(b.sets, b.param.ChangedRows)
	step := launch.Most(s, b.kernel.QueryCost(b.param.Stride, 1), ops.KernelTile) / ops.KernelTile
	for first := 0; first < panels; first += step {
		launchSmoProducts(s, cuda.Grid{Blocks: min(step, panels-first) * runs, Threads: tileThreads}, smoProductsArgs{
			Batch: b.param, K: b.kernel.Param(), Variables: b.variables.Param(), Changed: b.sets.Param(), FirstPanel: first, Sums: b.sums,
		})
	}
	launchSmoSubtract(s, launch.GridStride(s, b.variables.Count), smoSubtractArgs{Batch: b.param, Variables: b.variables.Count, Sums: b.sums})
}

const (
	tileThreads = 2 * launch.WarpThreads // for 64 x 64 kernel values
	ownSlots    = 4                      // kOwnSlots of steps.cu
)

// roundsPerWait returns how many rounds to queue before the host looks for an early end or for cancelling.
func (b *batch) roundsPerWait() int {
	return min(max(8*launch.Most(b.s, b.kernel.QueryCost(b.param.Stride, 1), 1)/b.variables.Count, 1), 8)
}

func (w *workspace) rounds(stages []*ops.SMORounds) {
	duals, buckets, count, bucketRows := make([]ops.Dual, len(stages)), 0, 0, 0
	for i, r := range stages {
		duals[i], buckets, count, bucketRows = r.Dual, max(buckets, r.Buckets), max(count, r.Count), max(bucketRows, len(r.Rows)/r.Buckets)
	}
	s, stride := w.s, padded(buckets*ops.BucketSlots)
	b := w.newBatch(duals, stride, func(i int) jobParam {
		r := stages[i]
		return jobParam{Buckets: r.Buckets, StepsLeft: r.MaxSteps, Rounds: r.Count, Tol: r.Tol, Epsilon: r.Epsilon}
	})
	s.Fill(b.param.SlotRows, 0xff, 4*b.sets.Count)
	s.Fill(b.param.ChangedRows, 0xff, 4*b.sets.Count)
	selectThreads := min(parallel.RoundUp(1+bucketRows/4, launch.WarpThreads), launch.BlockThreads)
	for round := range count {
		if round > 0 && round%b.roundsPerWait() == 0 {
			if b.download(0) != nil || !slices.ContainsFunc(b.jobs, func(j jobParam) bool { return round < j.Rounds }) {
				break
			}
		}
		launchSmoSelect(s, cuda.Grid{Blocks: buckets, BlocksY: len(stages), Threads: selectThreads}, smoArgs{Batch: b.param, Round: round})
		w.pack(b.sets, b.param.SlotRows)
		launchSmoBlocks(s, cuda.Grid{Blocks: stride * stride / (ops.KernelTile * ops.KernelTile), BlocksY: len(stages), Threads: tileThreads},
			smoBlocksArgs{Batch: b.param, Round: round, K: w.kernel.Param(), Sets: b.sets.Param()})
		launchSmoSteps(s, cuda.Grid{Blocks: len(stages), Threads: parallel.RoundUp(stride/ownSlots, launch.WarpThreads)}, smoArgs{Batch: b.param, Round: round})
		b.subtract()
	}
	if b.download(2) != nil {
		return
	}
	b.eachJob(func(i, first int) {
		r := stages[i]
		r.Steps = r.MaxSteps - b.jobs[i].StepsLeft
		copy(r.Residual, b.residual[first:])
		copy(r.Coef, b.coef[first:])
	})
}

// update passes the changes through the room that working sets have.
func (w *workspace) update(updates []ops.ResidualUpdate) {
	duals, most := make([]ops.Dual, len(updates)), 0
	for i, u := range updates {
		duals[i], most = ops.Dual{Rows: u.Rows, Residual: u.Residual}, max(most, len(u.Changed))
	}
	s, stride := w.s, min(padded(most), w.arrays.Stride)
	b := w.newBatch(duals, stride, func(int) jobParam { return jobParam{} })
	rows, changes := make([]int32, b.sets.Count), make([]float64, b.sets.Count)
	for first := 0; first < most && s.Err() == nil; first += stride {
		for i, u := range updates {
			start, end := min(first, len(u.Changed)), min(first+stride, len(u.Changed))
			b.jobs[i].Changed = copy(changes[i*stride:], u.Changes[start:end])
			pad(rows[i*stride:][:stride], u.Changed[start:end])
		}
		s.Upload(b.param.Jobs, gpu.Dense(b.jobs))
		s.Upload(b.param.ChangedRows, gpu.Dense(rows))
		s.Upload(b.param.Changes, gpu.Dense(changes))
		b.subtract()
	}
	if b.download(1) == nil {
		b.eachJob(func(i, first int) { copy(updates[i].Residual, b.residual[first:]) })
	}
}
