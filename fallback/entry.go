// Package fallback is the CPU back end. It has a package for each operation, at the same relative path
// as the operation's GPU twin under kernels.
//
// It is there for the library's estimators. Its signatures are in internal types, so programs cannot use
// it, and it is outside the promise of docs/compatibility.md.
package fallback

import (
	"context"

	"github.com/gpuaccel/gpuaccel/fallback/density"
	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/fallback/kmeans"
	"github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/fallback/linalg"
	"github.com/gpuaccel/gpuaccel/fallback/umap"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Prepared is [knn.Prepared].
type Prepared = knn.Prepared

// Open is [kmeans.Open].
func Open(ctx context.Context, t *matrix.Storage) (ops.KMeans, error) { return kmeans.Open(ctx, t) }

// OpenMatrix is [linalg.Open].
func OpenMatrix(ctx context.Context, t *matrix.Storage) (ops.Matrix, error) {
	return linalg.Open(ctx, t)
}

// OpenIndex is [knn.Open].
func OpenIndex(ctx context.Context, t *matrix.Storage, metric ops.Metric) (ops.Index, error) {
	return knn.Open(ctx, t, metric)
}

// Prepare is [knn.Prepare].
func Prepare(ctx context.Context, h matrix.Host, metric ops.Metric) (*Prepared, error) {
	return knn.Prepare(ctx, h, metric)
}

// NearestRow is [knn.NearestRow].
func NearestRow[T matrix.Float](p *Prepared, x []T, to ops.Neighbors) { knn.NearestRow(p, x, to) }

// Check is [distance.Check].
func Check(ctx context.Context, h matrix.Host) error { return distance.Check(ctx, h) }

// OpenDensity is [density.Open].
func OpenDensity(ctx context.Context, p *Prepared) ops.Density { return density.Open(ctx, p) }

// OpenMapper is [umap.Open].
func OpenMapper(ctx context.Context, t *matrix.Storage, metric ops.Metric, prepare func(context.Context) (*Prepared, error)) ops.UMAP {
	return umap.Open(ctx, t, metric, prepare)
}
