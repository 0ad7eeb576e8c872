package backend

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// CheckScale is [ops.Metric.CheckScale] for rows on the host or a device. It downloads the first few rows, and
// the rest only if those are all tiny or zero.
func CheckScale(ctx context.Context, t *matrix.Storage, metric ops.Metric) error {
	const sampledValues = 1 << 13
	shape := t.Shape()
	if t.Device() == nil {
		return metric.CheckScale(t.OnHost())
	}
	if ctx == nil || !metric.MayUnderflow(shape) { // the call itself refuses a nil context
		return nil
	}
	host, err := t.Head(ctx, 1+sampledValues/shape.Cols)
	if err != nil || slices.ContainsFunc(host.Float64s, valid.Squarable) {
		return err
	}
	if host, err = t.Host(ctx); err != nil {
		return err
	}
	return metric.CheckScale(host)
}
