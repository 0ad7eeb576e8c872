package linalg

import (
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// loss is what stays on the device between evaluations of an objective.
type loss struct {
	matrixOps
	kind                 ops.LossKind
	outputs              int
	origin, targetOrigin cuda.Ptr
	point                cuda.Ptr // the coefficients, and then the biases
	weights              *input.Weights
	classes, targets     *input.SideData
}

// fusedCols is the columns that each thread of the fused kernel holds.
const fusedCols = 8

const mostFusedCols = fusedCols * launch.BlockThreads

func (m matrixOps) newLoss(o ops.Objective) loss {
	return loss{
		matrixOps: m, kind: o.Kind, outputs: o.Outputs, origin: m.putOrigin(o.Origin, m.Cols), targetOrigin: m.putOrigin(o.TargetOrigin, o.Outputs),
		point: m.s.Alloc(8 * o.Outputs * (m.Cols + 1)), weights: m.NewWeights(o.Weights),
		classes: m.NewSideData(gpu.Dense(o.Classes)), targets: m.NewTargets(o.Targets),
	}
}

func (m matrixOps) Loss(o ops.Objective) ops.Loss {
	l := m.newLoss(o)
	if o.Outputs == 1 && o.Kind != ops.Multinomial && m.Cols <= mostFusedCols {
		f := fusedLoss{l, m.newFusedPass()}
		if m.s.Device().SlowFloat64() && m.Float32 && o.Kind == ops.Logistic && !m.isShortOfMemory() {
			return newPairLoss(f, o.Origin)
		}
		return f
	}
	return m.newStagedLoss(l)
}

func threadsIn(grid cuda.Grid) int { return grid.Blocks * grid.Threads }

func (l loss) bias() cuda.Ptr { return l.point.Add(8 * l.outputs * l.Cols) }

func (l loss) truth(b input.Block) groundTruthParam {
	return groundTruthParam{Kind: int(l.kind), Classes: l.classes.Of(b), Targets: l.targets.Of(b), Origin: l.targetOrigin, Weights: l.weights.Param(b)}
}

func (l loss) checked(result ops.LossGradient) (ops.LossGradient, error) {
	if l.s.Err() == nil && (!valid.Finite(result.Value) || !valid.Finite(result.Coef...)) {
		return ops.LossGradient{}, l.NonFiniteError()
	}
	return result, l.s.Err()
}

func (l loss) free() {
	l.s.Free(l.origin, l.targetOrigin, l.point, l.weights.Memory(), l.classes.Memory(), l.targets.Memory())
}

// fusedLoss is for one output. One kernel gives the value and gradient, and reads the rows once.
type fusedLoss struct {
	loss
	fusedPass
}

// fusedPass is the grid and the sums of a kernel that is built on loss_fused.cuh.
type fusedPass struct {
	width      int // of the team of threads that share a row
	mostBlocks int
	sums       accumulator
}

func (m matrixOps) newFusedPass() fusedPass {
	f := fusedPass{width: max(launch.QuadThreads, 1<<bits.Len(uint(m.Cols-1)/fusedCols)), mostBlocks: 2 * m.s.Device().Multiprocessors}
	f.sums = newAccumulator(m.s, m.Cols+2, f.teams(m.BlockRows))
	return f
}

func (l fusedPass) grid(rows int) cuda.Grid {
	const minTeamRows = 16
	blocks := parallel.CeilDiv(rows, minTeamRows*launch.BlockThreads/l.width)
	return cuda.Grid{Blocks: min(blocks, l.mostBlocks), Threads: launch.BlockThreads}
}

func (l fusedPass) teams(rows int) int { return threadsIn(l.grid(rows)) / l.width }

func (l fusedLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	l.s.Upload(l.point, gpu.Dense(slices.Concat(coef, bias)))
	_ = l.Pass(l.PassRows(0), func(b input.Block) {
		launchFusedLossGradient(l.s, l.grid(b.Rows), fusedLossGradientArgs{X: shifted(b, l.origin), Coef: l.point, Truth: l.truth(b), Width: l.width, Partials: l.sums.partials})
		l.sums.add(l.teams(b.Rows))
	})
	totals, _ := l.sums.take()
	return l.checked(ops.LossGradient{Coef: totals[:l.Cols:l.Cols], Bias: []float64{totals[l.Cols]}, Value: totals[l.Cols+1]})
}

func (l fusedLoss) Close() {
	l.free()
	l.sums.free()
}
