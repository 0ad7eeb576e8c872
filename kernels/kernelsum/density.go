package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// RunDensity is [RunSums] for a kernel density estimate.
func RunDensity(s *gpu.Session, t *matrix.Storage, plan ops.DensityPlan, references *matrix.Storage, algorithm func(ops.KernelDensity) error) error {
	return run(s, t, plan.KernelPlan, references, func(q queries) error { return algorithm(density{q, plan}) })
}

type density struct {
	queries
	plan ops.DensityPlan
}

func (d density) LogSums() ([]float64, error) {
	const binnedBytes, totalWords, mostRanges = 32, 2, 512
	s, plan, step := d.s, &d.plan, d.step(totalWords)
	kernel := densityKernelParam{
		Shape: int(plan.Shape), Bandwidth: plan.Bandwidth, Rate: plan.Rate(), Edge: plan.Edge(), Margin: plan.Edge() * ops.EdgeMargin, Weights: gpu.Put(s, plan.Weights),
	}
	// The order of a binned sum does not matter, so the ranges can suit the number of queries.
	count := d.references.Count
	launched := d.launchQueries(step, 2*binnedBytes, d.QueryCost(count, 0))
	length := parallel.RoundUp(parallel.CeilDiv(count, min(d.wantedParts(launched), mostRanges)), panelRows)
	ranges := parallel.CeilDiv(count, length)
	partials := s.Alloc(binnedBytes * ranges * min(launched, step))
	defer s.Free(kernel.Weights, partials)
	result, err := d.collect(matrix.Shape{Rows: d.shape.Rows, Cols: totalWords}, false, step, func(out input.OutputParam, _ int, block Rows) {
		for first, part := range block.parts(launched) {
			launchKernelsumDensity(s, tileGrid(part.Count, ranges),
				kernelsumDensityArgs{K: d.Param(), S: kernel, A: part.Param(), B: d.references.Param(), Length: length, Partials: partials})
			launchKernelsumDensityTotals(s, launch.GridStride(s, part.Count),
				kernelsumDensityTotalsArgs{Partials: partials, Ranges: ranges, Queries: part.Count, Out: out.Values.Add(8 * totalWords * first)})
		}
	})
	if err != nil {
		return nil, err
	}
	// The host takes the logarithms, since the device's would round otherwise.
	totals, logs := result.OnHost().Float64s, hugepage.Unzeroed[float64](d.shape.Rows)
	return logs, parallel.Each(s.Context(), len(logs), func(i int) { logs[i] = simd.BinnedLog(totals[2*i], totals[2*i+1]) })
}
