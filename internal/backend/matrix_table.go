package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpulinalg "github.com/gpuaccel/gpuaccel/kernels/linalg"
	gputable "github.com/gpuaccel/gpuaccel/kernels/table"
)

// MatrixAndTable returns [Matrix] and [Table] over one copy of the rows.
func MatrixAndTable() Op[ops.MatrixAndTable] {
	return Op[ops.MatrixAndTable]{
		GPU: func(s *gpu.Session, rows *matrix.Storage, use func(ops.MatrixAndTable) error) error {
			return gputable.RunBeside(s, rows, gpulinalg.Over, func(m ops.Matrix, t ops.Table) error { return use(ops.MatrixAndTable{Matrix: m, Table: t}) })
		},
		CPU: func(ctx context.Context, rows *matrix.Storage) (both ops.MatrixAndTable, err error) {
			if both.Matrix, err = Matrix().CPU(ctx, rows); err == nil {
				both.Table, err = Table().CPU(ctx, rows)
			}
			return both, err
		},
		Join: func(ctx context.Context, in ranks.Input, parts []shards.Part[ops.MatrixAndTable]) ops.MatrixAndTable {
			matrices, tables := make([]shards.Part[ops.Matrix], len(parts)), make([]shards.Part[ops.Table], len(parts))
			for i, p := range parts {
				matrices[i] = shards.Part[ops.Matrix]{Backend: p.Backend.Matrix, First: p.First, Rows: p.Rows}
				tables[i] = shards.Part[ops.Table]{Backend: p.Backend.Table, First: p.First, Rows: p.Rows}
			}
			return ops.MatrixAndTable{Matrix: shards.Matrix(ctx, in, matrices), Table: shards.Table(ctx, in, tables)}
		},
	}
}
