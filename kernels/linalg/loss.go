package linalg

import (
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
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

func (m matrixOps) newLoss(o ops.Objective) loss {
	return loss{
		matrixOps: m, kind: o.Kind, outputs: o.Outputs, origin: m.putOrigin(o.Origin, m.Cols), targetOrigin: m.putOrigin(o.TargetOrigin, o.Outputs),
		point: m.s.Alloc(8 * o.Outputs * (m.Cols + 1)), weights: m.NewWeights(o.Weights),
		classes: m.NewSideData(gpu.Dense(o.Classes)), targets: m.NewTargets(o.Targets),
	}
}

func (m matrixOps) Loss(o ops.Objective) ops.Loss {
	l := m.newLoss(o)
	if o.Outputs == 1 && o.Kind != ops.Multinomial && m.Cols <= fusedCols*launch.BlockThreads {
		f := fusedLoss{loss: l, width: max(launch.QuadThreads, 1<<bits.Len(uint(m.Cols-1)/fusedCols))}
		f.sums = newAccumulator(m.s, m.Cols+2, threadsIn(f.grid(m.BlockRows))/f.width)
		return f
	}
	return m.newStagedLoss(l)
}

func (m matrixOps) newStagedLoss(l loss) stagedLoss {
	step := m.PassRows(8 * l.outputs)
	return stagedLoss{
		loss: l, step: step, z: m.s.Alloc(8 * step * l.outputs), zeros: m.putOrigin(nil, l.outputs),
		value:    newAccumulator(m.s, 1, threadsIn(launch.GridStride(m.s, step*launch.QuadThreads))/launch.WarpThreads),
		gradient: newCross(m.s, matrix.Shape{Rows: step, Cols: m.Cols, Float32: m.Float32}, l.outputs),
	}
}

func threadsIn(grid cuda.Grid) int { return grid.Blocks * grid.Threads }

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
	width int // of the team of threads that share a row
	sums  accumulator
}

func (l fusedLoss) grid(rows int) cuda.Grid {
	const minTeamRows = 16
	blocks := parallel.CeilDiv(rows, minTeamRows*launch.BlockThreads/l.width)
	return cuda.Grid{Blocks: min(blocks, 2*l.s.Device().Multiprocessors), Threads: launch.BlockThreads}
}

func (l fusedLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	l.s.Upload(l.point, gpu.Dense(slices.Concat(coef, bias)))
	_ = l.Pass(l.PassRows(0), func(b input.Block) {
		grid := l.grid(b.Rows)
		launchFusedLossGradient(l.s, grid, fusedLossGradientArgs{X: shifted(b, l.origin), Coef: l.point, Truth: l.truth(b), Width: l.width, Partials: l.sums.partials})
		l.sums.add(threadsIn(grid) / l.width)
	})
	totals, _ := l.sums.take()
	return l.checked(ops.LossGradient{Coef: totals[:l.Cols:l.Cols], Bias: []float64{totals[l.Cols]}, Value: totals[l.Cols+1]})
}

func (l fusedLoss) Close() {
	l.free()
	l.sums.free()
}

// stagedLoss takes three steps for each block: its outputs z, the derivatives by those, and the products of the
// derivatives with its rows.
type stagedLoss struct {
	loss
	step     int
	z, zeros cuda.Ptr
	value    accumulator
	gradient products
}

func (l stagedLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	values := slices.Concat(coef, bias)
	value, err := l.inPlace(values, nil)
	return ops.LossGradient{Value: value, Coef: values[:len(coef):len(coef)], Bias: values[len(coef):]}, err
}

// inPlace returns the loss, and replaces the coefficients and then the biases by their gradient. Unless it is nil,
// curvature receives that of an ops.SoftmaxRequest, laid out in the same way.
func (l stagedLoss) inPlace(values, curvature []float64) (float64, error) {
	l.s.Upload(l.point, gpu.Dense(values))
	switch {
	case curvature == nil:
		l.pass(&l.gradient, nil)
	case l.isShortOfMemory(): // the two take turns with one product's memory
		l.pass(nil, &l.gradient)
		l.gradient.takeInto(curvature)
		l.pass(&l.gradient, nil)
	default:
		curvatures := newCross(l.s, matrix.Shape{Rows: l.step, Cols: l.Cols, Float32: l.Float32}, l.outputs)
		defer curvatures.free()
		l.pass(&l.gradient, &curvatures)
		curvatures.takeInto(curvature)
	}
	value, _ := l.value.take()
	l.gradient.takeInto(values)
	_, err := l.checked(ops.LossGradient{Value: value[0], Coef: values})
	return value[0], err
}

// pass adds every row's terms to the products that are not nil, and with the gradient adds up the loss.
func (l stagedLoss) pass(gradient, curvatures *products) {
	model := projection{l.s, l.origin, affineParam{Coef: l.point, Bias: l.point.Add(8 * l.outputs * l.Cols), Outputs: l.outputs}}
	_ = l.Pass(l.step, func(b input.Block) {
		model.apply(b, input.OutputParam{Values: l.z})
		grid := launch.GridStride(l.s, b.Rows*launch.QuadThreads)
		launchLossDerivatives(l.s, grid, lossDerivativesArgs{All: l.z, Rows: b.Rows, Outputs: l.outputs, Truth: l.truth(b), Partials: l.value.partials})
		x, terms := shifted(b, l.origin), shifted(b.Derived(l.outputs, l.z), l.zeros)
		if gradient != nil {
			l.value.add(threadsIn(grid) / launch.WarpThreads)
			gradient.add(x, terms, input.Unweighted)
		}
		if curvatures != nil {
			launchLossCurvatures(l.s, launch.GridStride(l.s, b.Rows*l.outputs), lossCurvaturesArgs{All: l.z, Rows: b.Rows, Outputs: l.outputs, Weights: l.weights.Param(b)})
			curvatures.add(x, terms, input.Unweighted)
		}
	})
}

// isShortOfMemory reports whether the rows are streamed in the smallest blocks, so that running out of memory would end the call.
func (m matrixOps) isShortOfMemory() bool { return !m.IsWhole() && m.BlockRows <= input.RowMultiple }

func (l stagedLoss) Close() {
	l.free()
	l.s.Free(l.z, l.zeros)
	l.value.free()
	l.gradient.free()
}
