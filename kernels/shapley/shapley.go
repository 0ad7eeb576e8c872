// Package shapley is ops.Shapley on the GPU: TreeSHAP, with a thread for each row and group of trees.
package shapley

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// As in shapley.cu.
const (
	walkThreads     = 64
	residentThreads = 8 * walkThreads // on a multiprocessor
	frameBytes      = 3*8*ops.QuadraturePoints + 2*4
)

// Run calls algorithm with a matrix's rows on the session's device. When memory runs out it calls it again from the start, with
// fewer rows on the device at once.
func Run(s *gpu.Session, t *matrix.Storage, plan *ops.ShapleyPlan, algorithm func(ops.Shapley) error) error {
	return input.Run(s, t, func(src *input.Source) error {
		e := &explainer{Source: src, s: s, plan: plan}
		e.upload()
		if err := s.Err(); err != nil {
			return err
		}
		return algorithm(e)
	})
}

type explainer struct {
	*input.Source
	s            *gpu.Session
	plan         *ops.ShapleyPlan
	onDevice     shapleyPlanParam
	inputs, bias cuda.Ptr

	// One launch walks tileGroups groups for tileRows rows, in this scratch memory.
	tileRows, tileGroups  int
	numbers, frames, sums cuda.Ptr
}

// put uploads an array that may be empty.
func put[T any](s *gpu.Session, values []T) cuda.Ptr {
	if len(values) == 0 {
		values = make([]T, 1)
	}
	return gpu.Put(s, values)
}

func (e *explainer) upload() {
	s, p := e.s, e.plan
	var tables []float64
	for _, in := range p.Inputs {
		tables = append(tables, in.Lookup...)
	}
	next, inputs := put(s, tables), make([]shapleyInputParam, len(p.Inputs))
	for i, in := range p.Inputs {
		inputs[i] = shapleyInputParam{Col: in.Col, ZeroIsMissing: launch.Flag(in.ZeroIsMissing), Float32Code: launch.Flag(in.Float32Code), LookupLength: len(in.Lookup)}
		if in.Lookup != nil {
			inputs[i].Lookup, next = next, next.Add(8*len(in.Lookup))
		}
	}
	e.inputs, e.bias = put(s, inputs), put(s, p.Bias)
	e.onDevice = shapleyPlanParam{
		Splits: put(s, p.Splits), Quadratures: put(s, p.Quadratures), Walks: put(s, p.Walks), Groups: put(s, p.Groups),
		Sets: put(s, p.Sets), Cols: p.Cols, Depth: p.Depth,
	}
}

// allocate makes room for as many threads as the device runs at once. Where the rows are too few for that, and memory is not
// short, several groups run side by side.
func (e *explainer) allocate() (storage cuda.Ptr) {
	p := e.plan
	threads := min(e.s.Device().Multiprocessors*residentThreads, 2*input.MaxScratchBytes/(p.Depth*frameBytes+8*(p.Cols+len(p.Inputs))))
	threads = max(threads/walkThreads, 1) * walkThreads
	e.tileRows, e.tileGroups = parallel.RoundUp(min(threads, e.PassRows(8*p.Width())), walkThreads), 1
	if e.IsWhole() {
		e.tileGroups = max(1, min(threads/e.tileRows, len(p.Groups)))
	}
	threads = e.tileRows * e.tileGroups
	return launch.Slab{
		launch.Array(&e.numbers, 8*len(p.Inputs)*e.tileRows), launch.Array(&e.frames, p.Depth*frameBytes*threads), launch.Array(&e.sums, 8*p.Cols*threads),
	}.Alloc(e.s)
}

func (e *explainer) Contributions() ([]float64, error) {
	s, width, failedRow := e.s, e.plan.Width(), []int{-1}
	failed := gpu.Put(s, failedRow)
	defer s.Free(failed, e.allocate())
	result, err := e.MapToHost(width, func(b input.Block, out input.OutputParam) {
		launchShapleyCheck(s, launch.GridStride(s, b.Rows*b.Cols), shapleyCheckArgs{X: b.Param(), Limit: valid.MaxMagnitude, FirstRow: b.First, Failed: failed})
		if gpu.Get(s, failedRow, failed) != nil || failedRow[0] >= 0 {
			return
		}
		for first := 0; first < b.Rows; first += e.tileRows {
			e.explainTile(b.Slice(first, min(e.tileRows, b.Rows-first)), out.Values.Add(8*first*width))
		}
	})
	if err != nil || failedRow[0] < 0 {
		return result, err
	}
	x, err := e.Gather(failedRow)
	if err != nil {
		return nil, err
	}
	if err := ops.CheckTreeRow(x); err != nil {
		return nil, ops.AtRow(err, failedRow[0])
	}
	return nil, errors.New("the GPU refused a row that the CPU accepts")
}

func (e *explainer) explainTile(b input.Block, out cuda.Ptr) {
	s, p := e.s, e.plan
	launchShapleyStart(s, launch.GridStride(s, b.Rows*p.Width()), shapleyStartArgs{
		X: b.Param(), Inputs: e.inputs, InputCount: len(p.Inputs), NearZero: ops.NearZero, Bias: e.bias, Outputs: len(p.Bias), Numbers: e.numbers, Out: out,
	})
	grid := launch.Threads(b.Rows, walkThreads)
	room := e.tileRows * e.tileGroups / (grid.Blocks * walkThreads) // a short tile leaves room for more groups
	for first := 0; first < len(p.Groups); first += room {
		grid.BlocksY = min(room, len(p.Groups)-first)
		launchShapleyWalk(s, grid, shapleyWalkArgs{Plan: e.onDevice, FirstGroup: first, Numbers: e.numbers, Rows: b.Rows, Frames: e.frames, Sums: e.sums})
		launchShapleyAdd(s, launch.GridStride(s, p.Cols*b.Rows), shapleyAddArgs{
			Plan: e.onDevice, FirstGroup: first, Count: grid.BlocksY, Sums: e.sums, Rows: b.Rows, Outputs: len(p.Bias), Out: out,
		})
		if s.Wait() != nil { // a long queue could not be cancelled
			return
		}
	}
}
