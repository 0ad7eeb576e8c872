package backend

import (
	"context"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// RunAcross is Run with [KMeans].
func RunAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.KMeans) error) (accel.Placement, error) {
	return Run(ctx, Call{method, in, work}, KMeans(), algorithm)
}

// RunWhole is Run with [KMeans], unsplit.
func RunWhole(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.KMeans) error) (accel.Placement, error) {
	return Run(ctx, Call{method, in, work}, KMeans().Unsplit(), algorithm)
}

// RunMatrix is Run with [Matrix], in one process.
func RunMatrix(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, algorithm func(ops.Matrix) error) (accel.Placement, error) {
	return Run(ctx, Call{method, ranks.Alone(x), work}, Matrix(), algorithm)
}

// RunMatrixAcross is Run with [Matrix].
func RunMatrixAcross(ctx context.Context, method string, in ranks.Input, work dispatch.Work, algorithm func(ops.Matrix) error) (accel.Placement, error) {
	return Run(ctx, Call{method, in, work}, Matrix(), algorithm)
}

// Map is Transform with [Matrix].
func Map(ctx context.Context, method string, x *data.Matrix, work dispatch.Work, apply func(ops.Matrix) (*matrix.Storage, error)) (*data.Matrix, error) {
	return Transform(ctx, Call{method, ranks.Alone(x), work}, Matrix(), apply)
}

// RunDensity is Run with [Density].
func RunDensity(ctx context.Context, method string, x *data.Matrix, metric ops.Metric, work dispatch.Work, algorithm func(ops.Density) error) (accel.Placement, error) {
	return Run(ctx, Call{method, ranks.Alone(x), work}, Density(metric), algorithm)
}

// RunMapper is Run with [UMAPFit] if x is the training rows, and otherwise with [UMAPTransform].
func RunMapper(ctx context.Context, method string, x *data.Matrix, t Training, work dispatch.Work, algorithm func(ops.UMAP) error) (accel.Placement, error) {
	return Run(ctx, Call{method, ranks.Alone(x), work}, t.op(x), algorithm)
}

// Training is the arguments of [UMAPFit].
type Training struct {
	*Corpus
	NoSearch bool
}

func (t Training) op(x *data.Matrix) Op[ops.UMAP] {
	if matrix.Of(x) == t.Rows {
		return UMAPFit(t.Corpus, t.NoSearch)
	}
	return UMAPTransform(t.Corpus)
}

// Prepared returns the CPU's index, as [NearestRow] uses it.
func (c *Corpus) Prepared(ctx context.Context) (*fallback.Prepared, error) { return c.prepared(ctx) }
