package backend

import (
	cpuumap "github.com/gpuaccel/gpuaccel/fallback/umap"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuumap "github.com/gpuaccel/gpuaccel/kernels/umap"
)

// UMAP adds UMAP's stages to a k-NN graph.
func UMAP(knn Op[ops.KNNGraph]) Op[ops.UMAP] { return extend(knn, gpuumap.Open, cpuumap.Open) }
