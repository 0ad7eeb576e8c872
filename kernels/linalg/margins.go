package linalg

import (
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/kernels/sparse"
)

// marginTruth is an ops.MarginTruth on the device.
type marginTruth struct {
	weights          *input.Weights
	classes, targets *input.SideData
}

// sideDataSource is a source of dense or sparse rows.
type sideDataSource interface {
	NewWeights(*ops.Weights) *input.Weights
	NewSideData(gpu.Source) *input.SideData
}

func putMarginTruth(src sideDataSource, t ops.MarginTruth) marginTruth {
	return marginTruth{src.NewWeights(t.Weights), src.NewSideData(gpu.Dense(t.Classes)), src.NewSideData(gpu.Dense(t.Targets))}
}

func (t marginTruth) param(b input.Block) marginTruthParam {
	return marginTruthParam{Weights: t.weights.Param(b), Classes: t.classes.Of(b), Targets: t.targets.Of(b)}
}

func (t marginTruth) free(s *gpu.Session) {
	s.Free(t.weights.Memory(), t.classes.Memory(), t.targets.Memory())
}

func marginOf(m ops.Margin) marginParam {
	return marginParam{Label: m.Class, Own: scoreRangeParam(m.Own), Rest: scoreRangeParam(m.Rest), Width: m.Width}
}

// marginStage is the step between the two products of a loss that is not fused. Its memory is for one number of outputs.
type marginStage struct {
	s       *gpu.Session
	outputs int
	margins cuda.Ptr
	sums    accumulator
}

func newMarginStage(s *gpu.Session, rows, outputs int) marginStage {
	return marginStage{s, outputs, s.Alloc(len(gpu.Bytes(make([]biasedMarginParam, outputs)))), newAccumulator(s, 2*outputs, marginSlices(s, rows, outputs))}
}

// marginSlices is few enough for one warp to add up their partial sums quickly.
func marginSlices(s *gpu.Session, rows, outputs int) int {
	return min(columnSlices(s, rows, outputs), 1<<14)
}

func (m marginStage) set(margins []ops.Margin, vectors [][]float64) {
	params := make([]biasedMarginParam, len(margins))
	for k, v := range vectors {
		params[k] = biasedMarginParam{marginParam: marginOf(margins[k]), Bias: v[len(v)-1]}
	}
	m.s.Upload(m.margins, gpu.Dense(params))
}

func (m marginStage) differentiate(z thinParam, truth marginTruthParam) {
	slices := marginSlices(m.s, z.Rows, m.outputs)
	launchMarginDerivatives(m.s, launch.Threads(slices*m.outputs, launch.BlockThreads),
		marginDerivativesArgs{Z: z, Margins: m.margins, Truth: truth, Slices: slices, Partials: m.sums.partials})
	m.sums.add(slices)
}

// take returns the values, and writes the derivatives by the biases.
func (m marginStage) take(vectors [][]float64) []float64 {
	totals, _ := m.sums.take()
	for k, v := range vectors {
		v[len(v)-1] = totals[m.outputs+k]
	}
	return totals[:m.outputs]
}

func (m marginStage) free() { m.s.Free(m.margins, m.sums.partials, m.sums.totals) }

// marginLoss has the memory for the latest number of outputs, which changes only as searches end.
type marginLoss struct {
	truth marginTruth
	s     *gpu.Session
	// plan returns the pass for a number of outputs, which also reports whether its gradients are finite.
	plan           func(marginTruth, int) (pass marginPass, free func())
	nonFiniteError func() error

	outputs  int
	pass     marginPass
	freePass func()
}

type marginPass func([]ops.Margin, [][]float64) (values []float64, finite bool)

func (l *marginLoss) At(margins []ops.Margin, vectors [][]float64) ([]float64, error) {
	if len(margins) != l.outputs {
		l.freePass()
		l.outputs = len(margins)
		l.pass, l.freePass = l.plan(l.truth, l.outputs)
	}
	values, finite := l.pass(margins, vectors)
	if l.s.Err() == nil && (!finite || !valid.Finite(values...)) {
		return nil, l.nonFiniteError()
	}
	return values, l.s.Err()
}

func (l *marginLoss) Close() {
	l.freePass()
	l.truth.free(l.s)
}

func (m matrixOps) MarginLoss(truth ops.MarginTruth) ops.MarginLoss {
	return &marginLoss{truth: putMarginTruth(m, truth), s: m.s, plan: m.planMargins, nonFiniteError: m.NonFiniteError, freePass: func() {}}
}

// planMargins takes the three steps of a stagedLoss.
func (m matrixOps) planMargins(truth marginTruth, outputs int) (marginPass, func()) {
	if outputs == 1 && m.Cols <= mostFusedCols {
		return m.planFusedMargin(truth)
	}
	s, step := m.s, m.PassRowsOf(8*outputs, launch.Cost{Float64Products: float64(m.Cols * max(outputs, crossWidth))})
	zeros, coef, z := m.putOrigin(nil, max(m.Cols, outputs)), s.Alloc(8*outputs*m.Cols), s.Alloc(8*step*outputs)
	stage, gradient := newMarginStage(s, step, outputs), newCross(s, matrix.Shape{Rows: step, Cols: m.Cols, Float32: m.Float32}, outputs)
	model := projection{s, zeros, affineParam{Coef: coef, Bias: zeros, Outputs: outputs}}
	pass := func(margins []ops.Margin, vectors [][]float64) ([]float64, bool) {
		packed := ops.PackVectors(vectors)
		s.Upload(coef, gpu.Dense(packed[:outputs*m.Cols]))
		stage.set(margins, vectors)
		_ = m.Pass(step, func(b input.Block) {
			model.apply(b, input.OutputParam{Values: z})
			stage.differentiate(thinParam{Values: z, Rows: b.Rows, Cols: outputs, Stride: outputs}, truth.param(b))
			gradient.add(shifted(b, zeros), shifted(b.Derived(outputs, z), zeros), input.Unweighted)
		})
		gradient.takeInto(packed)
		for k, v := range vectors {
			copy(v[:m.Cols], packed[k*m.Cols:])
		}
		return stage.take(vectors), valid.Finite(packed...)
	}
	return pass, func() {
		s.Free(zeros, coef, z)
		stage.free()
		gradient.free()
	}
}

func (m matrixOps) planFusedMargin(truth marginTruth) (marginPass, func()) {
	fused, zeros, point := m.newFusedPass(), m.putOrigin(nil, m.Cols), m.s.Alloc(8*(m.Cols+1))
	pass := func(margins []ops.Margin, vectors [][]float64) ([]float64, bool) {
		m.s.Upload(point, gpu.Dense(vectors[0]))
		_ = m.Pass(m.PassRows(0), func(b input.Block) {
			launchFusedMarginGradient(m.s, fused.grid(b.Rows), fusedMarginGradientArgs{
				X: shifted(b, zeros), Coef: point, Truth: oneMarginParam{truth.param(b), marginOf(margins[0])}, Width: fused.width, Partials: fused.sums.partials,
			})
			fused.sums.add(fused.teams(b.Rows))
		})
		totals, _ := fused.sums.take()
		return totals[copy(vectors[0], totals):], valid.Finite(totals...)
	}
	return pass, func() {
		m.s.Free(zeros, point)
		fused.sums.free()
	}
}

func (m *sparseMatrix) MarginLoss(truth ops.MarginTruth) ops.MarginLoss {
	return &marginLoss{truth: putMarginTruth(m, truth), s: m.s, plan: m.planMargins, nonFiniteError: m.NonFiniteError, freePass: func() {}}
}

// planMargins takes a panel at a time, as sparseLoss does.
func (m *sparseMatrix) planMargins(truth marginTruth, outputs int) (marginPass, func()) {
	s, stage := m.s, newMarginStage(m.s, m.PanelRows, outputs)
	coef, sums, terms := sparse.NewDense(s, m.Cols, outputs, false), sparse.NewDense(s, m.Cols, outputs, false), sparse.NewDense(s, m.PanelRows, outputs, false)
	byOutput := input.Block{Shape: matrix.Shape{Rows: outputs, Cols: m.Cols}, Values: s.Alloc(8 * outputs * m.Cols)}
	pass := func(margins []ops.Margin, vectors [][]float64) ([]float64, bool) {
		parts := make([]gpu.Part, outputs)
		for k, v := range vectors {
			parts[k] = gpu.Part{To: byOutput.Slice(k, 1).Values, From: gpu.Dense(v[:m.Cols]), WithNext: k+1 < outputs}
		}
		_ = s.Feed(parts, func(int) {})
		transpose(s, byOutput, 0, 0, m.Cols, paddedParam{Values: coef.Values, Stride: coef.Stride})
		stage.set(margins, vectors)
		_ = m.Pass(func(p *sparse.Panel) {
			own := terms.Slice(0, p.Rows)
			p.Multiply(sparse.Product{B: coef, Out: own})
			stage.differentiate(thin(own), truth.param(p.Block))
			p.MultiplyTransposed(sparse.Product{B: own, Out: sums, Add: p.First > 0})
		})
		transpose(s, input.Block{Shape: matrix.Shape{Rows: m.Cols, Cols: sums.Stride}, Values: sums.Values}, 0, 0, outputs, paddedParam{Values: byOutput.Values, Stride: m.Cols})
		finite := true
		for k, v := range vectors {
			_ = gpu.Get(s, v[:m.Cols], byOutput.Slice(k, 1).Values)
			finite = finite && valid.Finite(v[:m.Cols]...)
		}
		return stage.take(vectors), finite
	}
	return pass, func() {
		s.Free(coef.Values, sums.Values, terms.Values, byOutput.Values)
		stage.free()
	}
}
