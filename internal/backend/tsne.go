package backend

import (
	cputsne "github.com/gpuaccel/gpuaccel/fallback/tsne"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gputsne "github.com/gpuaccel/gpuaccel/kernels/tsne"
)

// TSNE adds t-SNE's stages to a k-NN graph.
func TSNE(knn Op[ops.KNNGraph]) Op[ops.TSNE] { return extend(knn, gputsne.Open, cputsne.Open) }
