package kernels

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels/density"
	"github.com/gpuaccel/gpuaccel/kernels/kmeans"
	"github.com/gpuaccel/gpuaccel/kernels/knn"
	"github.com/gpuaccel/gpuaccel/kernels/linalg"
	"github.com/gpuaccel/gpuaccel/kernels/umap"
)

// Run is [kmeans.Run].
func Run(s *gpu.Session, t *matrix.Storage, onHost func() (ops.KMeans, error), algorithm func(ops.KMeans) error) error {
	return kmeans.Run(s, t, onHost, algorithm)
}

// RunMatrix is [linalg.Run].
func RunMatrix(s *gpu.Session, t *matrix.Storage, algorithm func(ops.Matrix) error) error {
	return linalg.Run(s, t, algorithm)
}

// RunIndex is [knn.Run].
func RunIndex(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.Index) error) error {
	return knn.Run(s, t, metric, algorithm)
}

// KeptIndex is [knn.KeptIndex].
type KeptIndex = knn.KeptIndex

// KeepIndex is [knn.Keep].
func KeepIndex(s *gpu.Session, t *matrix.Storage, metric ops.Metric) (*KeptIndex, error) {
	return knn.Keep(s, t, metric)
}

// NearestInTree is [knn.NearestInTree].
func NearestInTree(s *gpu.Session, tree, queries *kdtree.Tree, k int) (ops.Neighbors, error) {
	return knn.NearestInTree(s, tree, queries, k)
}

// OpenDensity is [density.Open].
func OpenDensity(s *gpu.Session, t *matrix.Storage, tree *kdtree.Tree, metric ops.Metric) (ops.Density, error) {
	return density.Open(s, t, tree, metric)
}

// RunMapper is [umap.Run].
func RunMapper(s *gpu.Session, t *matrix.Storage, metric ops.Metric, algorithm func(ops.UMAP) error) error {
	return umap.Run(s, t, metric, algorithm)
}

// RunMapperWithoutSearch is [umap.RunWithoutSearch].
func RunMapperWithoutSearch(s *gpu.Session, t *matrix.Storage, algorithm func(ops.UMAP) error) error {
	return umap.RunWithoutSearch(s, t, algorithm)
}
