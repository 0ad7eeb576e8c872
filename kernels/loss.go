package kernels

import (
	"math/bits"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// loss is what stays on the device between evaluations of an objective.
type loss struct {
	matrixOps
	kind                 ops.LossKind
	outputs              int
	origin, targetOrigin cuda.Ptr
	point                cuda.Ptr // the coefficients, and then the biases
	weights              *blockWeights
	classes, targets     *beside
}

// fusedCols is the columns that each thread of the fused kernel holds.
const fusedCols = 8

func (m matrixOps) Loss(o ops.Objective) ops.Loss {
	l := loss{
		matrixOps: m, kind: o.Kind, outputs: o.Outputs, origin: m.putOrigin(o.Origin, m.Cols), targetOrigin: m.putOrigin(o.TargetOrigin, o.Outputs),
		point: m.s.Alloc(8 * o.Outputs * (m.Cols + 1)), weights: m.newWeights(o.Weights),
		classes: m.newBeside(gpu.Dense(o.Classes)), targets: m.newTargets(o.Targets),
	}
	if o.Outputs == 1 && o.Kind != ops.Multinomial && m.Cols <= fusedCols*blockThreads {
		f := fusedLoss{loss: l, width: max(quadThreads, 1<<bits.Len(uint(m.Cols-1)/fusedCols))}
		f.sums = newTally(m.s, m.Cols+2, f.blocks(m.blockRows)*blockThreads/f.width)
		return f
	}
	step := m.step(8 * o.Outputs)
	return stagedLoss{
		loss: l, step: step, z: m.s.Alloc(8 * step * o.Outputs), zeros: m.putOrigin(nil, o.Outputs),
		values:   newTally(m.s, 1, spreadBlocks(m.s, step)*blockThreads/warpThreads),
		gradient: newCross(m.s, matrix.Shape{Rows: step, Cols: m.Cols, Float32: m.Float32}, o.Outputs),
	}
}

func (l loss) moveTo(coef, bias []float64) { l.s.Upload(l.point, gpu.Dense(slices.Concat(coef, bias))) }

func (l loss) truth(b block) fields {
	return fields{int(l.kind), l.classes.of(b), l.targets.of(b), l.targetOrigin, l.weights.of(b)}
}

func (l loss) checked(slope ops.LossGradient) (ops.LossGradient, error) {
	if l.s.Err() == nil && (!valid.Finite(slope.Value) || !valid.Finite(slope.Coef...)) {
		return ops.LossGradient{}, l.explain()
	}
	return slope, l.s.Err()
}

func (l loss) free() {
	l.s.Free(l.origin, l.targetOrigin, l.point, l.weights.values, l.classes.values, l.targets.values)
}

// fusedLoss reads the rows once.
type fusedLoss struct {
	loss
	width int // the threads that share a row
	sums  tally
}

func (l fusedLoss) blocks(rows int) int {
	const teamRows = 16 // at least
	return min(parallel.CeilDiv(rows, teamRows*blockThreads/l.width), 2*l.s.Device().Multiprocessors)
}

func (l fusedLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	l.moveTo(coef, bias)
	_ = l.pass(l.step(0), func(b block) {
		l.s.Launch(kernel(&lossImage, "fused_slope"), l.blocks(b.Rows), blockThreads, b.shifted(l.origin), l.point, l.truth(b), l.width, l.sums.partials)
		l.sums.add(l.blocks(b.Rows) * blockThreads / l.width)
	})
	totals, _ := l.sums.take()
	return l.checked(ops.LossGradient{Coef: totals[:l.Cols:l.Cols], Bias: []float64{totals[l.Cols]}, Value: totals[l.Cols+1]})
}

func (l fusedLoss) Close() {
	l.free()
	l.sums.free()
}

// stagedLoss forms a block's outputs, their derivatives, and the products of those with its rows.
type stagedLoss struct {
	loss
	step     int
	z, zeros cuda.Ptr
	values   tally
	gradient products
}

func (l stagedLoss) At(coef, bias []float64) (ops.LossGradient, error) {
	l.moveTo(coef, bias)
	model := projection{l.s, l.outputs, l.origin, l.point, l.point.Add(8 * len(coef))}
	_ = l.pass(l.step, func(b block) {
		model.apply(b, output{values: l.z})
		spread(l.s, kernel(&lossImage, "differentiate"), b.Rows, l.z, b.Rows, l.outputs, l.truth(b), l.values.partials)
		l.values.add(spreadBlocks(l.s, b.Rows) * blockThreads / warpThreads)
		l.gradient.add(b, l.origin, block{matrix.Shape{Rows: b.Rows, Cols: l.outputs}, b.first, l.z}, l.zeros, unweighted)
	})
	value, _ := l.values.take()
	slope := ops.LossGradient{Value: value[0], Coef: make([]float64, len(coef)), Bias: make([]float64, len(bias))}
	l.gradient.take(slope.Coef, l.Cols, slope.Bias)
	return l.checked(slope)
}

func (l stagedLoss) Close() {
	l.free()
	l.s.Free(l.z, l.zeros)
	l.values.free()
	l.gradient.free()
}
