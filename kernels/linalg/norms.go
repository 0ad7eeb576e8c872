package linalg

import (
	"errors"

	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// SquaredNorms projects a panel of rows at a time into scratch memory, so that only a number for each row goes to the host.
func (m matrixOps) SquaredNorms(a ops.Affine) ([]float64, error) {
	if a.Coef == nil {
		origin := m.putOrigin(a.Origin, m.Cols)
		defer m.s.Free(origin)
		return m.MapToHost(1, func(b input.Block, out input.OutputParam) { m.distancesFrom(origin, b, out) })
	}
	p := m.newProjection(a)
	panelRows := min(m.BlockRows, max(input.RowMultiple, input.MaxScratchBytes/(8*p.Outputs)/input.RowMultiple*input.RowMultiple))
	projected, zeros := m.s.Alloc(8*panelRows*p.Outputs), m.putOrigin(nil, p.Outputs)
	defer p.free()
	defer m.s.Free(projected, zeros)
	return m.MapToHost(1, func(b input.Block, out input.OutputParam) {
		for first := 0; first < b.Rows; first, out.Values = first+panelRows, out.Values.Add(8*panelRows) {
			panel := b.Slice(first, min(panelRows, b.Rows-first))
			p.apply(panel, input.OutputParam{Values: projected})
			m.distancesFrom(zeros, input.Block{Shape: matrix.Shape{Rows: panel.Rows, Cols: p.Outputs}, Values: projected}, out)
		}
	})
}

func (m matrixOps) distancesFrom(center cuda.Ptr, b input.Block, out input.OutputParam) {
	launchDistancesFromCenter(m.s, launch.GridStride(m.s, b.Rows*launch.QuadThreads), distancesFromCenterArgs{X: b.Param(), Center: center, Out: out})
}

func (*sparseMatrix) SquaredNorms(ops.Affine) ([]float64, error) { return nil, errors.ErrUnsupported }
