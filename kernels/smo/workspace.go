package smo

import (
	"slices"
	"unsafe"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/kernelsum"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

// workspace is the device memory of a batch, for any of the problems.
type workspace struct {
	s      *gpu.Session
	pack   func(to kernelsum.Rows, list cuda.Ptr) // copies the listed rows of the input
	kernel *kernelsum.Kernel
	jobs   int // the most in a batch

	variables kernelsum.Rows // the rows of each job, padded to whole panels
	sets      kernelsum.Rows // the rows of each job's working set, and then those that changed
	arrays    batchParam     // has the arrays for slots
	state     cuda.Ptr       // has the arrays that the host fills, as a batch lays them out
	sums      cuda.Ptr

	staged []uint64 // the host's copy of state
}

func padded(rows int) int { return parallel.RoundUp(rows, ops.KernelTile) }

const jobBytes = int(unsafe.Sizeof(jobParam{}))

// stateBytes is the size of workspace.state for so many jobs and padded variables.
func stateBytes(jobs, variables int) int {
	return jobs*jobBytes + variables*(4*8+4) + parallel.RoundUp(4*variables/ops.KernelTile, 8)
}

// newWorkspace makes room for enough jobs to give every multiprocessor two, or for as many as fit.
func (o operation) newWorkspace(sizes []int) (*workspace, error) {
	const ampleBytes = 2 << 30
	s, largest := o.s, slices.Sorted(slices.Values(sizes))
	slices.Reverse(largest)
	stride := min(padded(largest[0]), ops.MaxSlots)
	jobs := min(len(sizes), 2*s.Device().Multiprocessors, 1+ampleBytes/(8*(largest[0]*(o.rows.Shape().Cols+14)+stride*stride)))
	for {
		w := o.allocate(largest[:jobs], stride)
		if err := s.Err(); err == nil || jobs == 1 || !s.StartOver() {
			return w, err
		}
		jobs = parallel.CeilDiv(jobs, 4)
	}
}

func (o operation) allocate(sizes []int, stride int) *workspace {
	s := o.s
	w := &workspace{s: s, kernel: kernelsum.NewKernel(s, o.plan, o.rows.Shape().Cols), jobs: len(sizes), arrays: batchParam{Stride: stride}}
	variables, slots, a := 0, w.jobs*stride, &w.arrays
	for _, n := range sizes {
		variables += padded(n)
	}
	w.variables, w.sets = w.kernel.NewRows(variables), w.kernel.NewRows(slots)
	launch.Slab{
		launch.Array(&w.state, stateBytes(w.jobs, variables)), launch.Array(&w.sums, 8*variables*stride/ops.KernelTile),
		launch.Array(&a.Slots, 4*slots), launch.Array(&a.SlotRows, 4*slots), launch.Array(&a.ChangedRows, 4*slots), launch.Array(&a.Changes, 8*slots),
		launch.Array(&a.Blocks, 8*slots*stride),
	}.Alloc(s)
	if o.rows.Shape().Sparse {
		all := sparse.Whole(s, o.rows).All()
		w.pack = func(to kernelsum.Rows, list cuda.Ptr) { w.kernel.PackSparse(to, all, list) }
	} else {
		source := input.Whole(s, o.rows)
		source.Upload()
		w.pack = func(to kernelsum.Rows, list cuda.Ptr) { w.kernel.Pack(to, source.All(), list) }
	}
	return w
}
