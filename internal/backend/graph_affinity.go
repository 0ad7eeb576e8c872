package backend

import (
	"context"

	cpugraph "github.com/gpuaccel/gpuaccel/fallback/graph"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	gpugraph "github.com/gpuaccel/gpuaccel/kernels/graph"
)

// NeighborGraph adds symmetrising to a k-NN graph, in the same session, so that the neighbours stay on the device.
func NeighborGraph(knn Op[ops.KNNGraph]) Op[ops.NeighborGraph] {
	return extend(knn, gpugraph.OfNeighbors, cpugraph.OfNeighbors)
}

// KernelGraph returns the graph of the call's input under a kernel, whose references are the same rows. Where several devices
// share the sums, the host has the blocks.
func KernelGraph(references *KernelReferences) Op[ops.KernelGraph] {
	onHost := func(ctx context.Context, sums ops.KernelSums) ops.KernelGraph {
		return kernelGraph{sums, func(shape ops.BlockShape) ops.Blocks { return cpugraph.NewBlocks(ctx, shape) }}
	}
	onDevice := func(s *gpu.Session, sums ops.KernelSums) ops.KernelGraph {
		return kernelGraph{sums, func(shape ops.BlockShape) ops.Blocks { return gpugraph.NewBlocks(s, shape) }}
	}
	op := extend(references.Sums(), onDevice, onHost)
	op.Join = func(ctx context.Context, in ranks.Input, parts []shards.Part[ops.KernelGraph]) ops.KernelGraph {
		sums := make([]shards.Part[ops.KernelSums], len(parts))
		for i, part := range parts {
			sums[i] = shards.Part[ops.KernelSums]{Backend: part.Backend, First: part.First, Rows: part.Rows}
		}
		return onHost(ctx, shards.KernelSums(ctx, in, sums))
	}
	return op
}

type kernelGraph struct {
	ops.KernelSums
	blocks func(ops.BlockShape) ops.Blocks
}

func (g kernelGraph) Blocks(shape ops.BlockShape) ops.Blocks { return g.blocks(shape) }
