package backend

import (
	"math"

	cpuforest "github.com/gpuaccel/gpuaccel/fallback/forest"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpuforest "github.com/gpuaccel/gpuaccel/kernels/forest"
)

// Forest returns the operation that grows a random forest's trees.
func Forest() Op[ops.Forest] {
	return Op[ops.Forest]{GPU: gpuforest.Run, CPU: cpuforest.Open, Join: shards.Forest}
}

// ForestWork is the expected size of growing trees, each from a sample of this many of the rows. A node searches this many features.
func ForestWork(rows, cols, trees, sampled, features, maxDepth int) dispatch.Work {
	// Fully grown trees are unbalanced: a row is about half as deep again as in a balanced one, and the deepest far more.
	balanced := math.Log2(float64(sampled) + 1)
	depth, levels := min(float64(maxDepth), 1.5*balanced), min(float64(maxDepth), 3*balanced)
	visits := float64(trees) * float64(sampled) * depth * float64(features+2)
	nodes := float64(trees) * min(float64(sampled)/2, math.Exp2(depth))
	return dispatch.Work{Scan: dispatch.Scan(rows, cols), ExactFlops: 10 * visits, Syncs: 20 + 4*levels, TransferBytes: 24 * nodes}
}
