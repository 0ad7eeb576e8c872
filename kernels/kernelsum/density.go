package kernelsum

import (
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels/internal/input"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
)

// RunDensity calls algorithm with dense queries on the session's device, and with references from the host. When memory runs out it
// calls it again from the start, with fewer of both on the device at once.
func RunDensity(s *gpu.Session, t *matrix.Storage, plan ops.DensityPlan, references *matrix.Storage, algorithm func(ops.KernelDensity) error) error {
	for held := 0; ; {
		err := input.Run(s, t, func(src *input.Source) error {
			if held == 0 {
				held = references.Shape().Rows
			} else {
				held = parallel.RoundUp(parallel.CeilDiv(held, 4), panelRows)
			}
			return algorithm(density{NewKernel(s, plan.KernelPlan, src.Cols), src, plan, references, held})
		})
		if err == nil || held <= panelRows || !s.StartOver() {
			return err
		}
	}
}

type density struct {
	*Kernel
	queries    *input.Source
	plan       ops.DensityPlan
	references *matrix.Storage
	held       int // the most references on the device at once
}

func (d density) LogSums() ([]float64, error) {
	totals, count := hostmemory.Make[simd.BinnedSum](d.queries.Rows), d.references.Shape().Rows
	if d.held < count {
		d.s.Streaming()
	}
	for first := 0; first < count; first += d.held {
		if err := d.add(totals, first, min(d.held, count-first)); err != nil {
			return nil, err
		}
	}
	// The host takes the logarithms, since the device's would round otherwise.
	logs := hostmemory.Make[float64](len(totals))
	return logs, parallel.Each(d.s.Context(), len(logs), func(i int) { logs[i] = totals[i].Log() })
}

// add adds count references from first on to each query's sum, in one pass over the queries. The first ones start the sums.
func (d density) add(totals []simd.BinnedSum, first, count int) error {
	const binnedBytes, mostRanges = 32, 512
	s, plan, references := d.s, &d.plan, d.putRows(d.references.Slice(first, count))
	defer references.Free()
	kernel := densityKernelParam{
		Shape: int(plan.Shape), Bandwidth: plan.Bandwidth, Rate: plan.Rate(), Edge: plan.Edge(), Margin: plan.Edge() * ops.EdgeMargin,
		Weights: gpu.Put(s, plan.Weights[first:][:parallel.RoundUp(count, panelRows)]),
	}
	// The order of a binned sum does not matter, so the ranges can suit the number of queries.
	step := d.queries.PassRows(d.packedBytes() + binnedBytes)
	launched := d.launchQueries(step, 2*binnedBytes, d.QueryCost(count, 0))
	length := parallel.RoundUp(parallel.CeilDiv(count, min(d.wantedParts(launched), mostRanges)), panelRows)
	ranges := parallel.CeilDiv(count, length)
	packed, partials, sums := d.NewRows(step), s.Alloc(binnedBytes*ranges*min(launched, step)), s.Alloc(binnedBytes*step)
	flags := input.OutputParam{NonFinite: s.Zeroed(4)}
	defer packed.Free()
	defer s.Free(kernel.Weights, partials, sums, flags.NonFinite)

	_ = d.queries.Pass(step, func(b input.Block) {
		block, own := packed.Slice(0, b.Rows), totals[b.First:][:b.Rows]
		if d.pack(block, denseParam(b), 0, flags.NonFinite); first > 0 {
			s.Upload(sums, gpu.Dense(own))
		}
		for skip, part := range block.parts(launched) {
			launchKernelsumDensity(s, tileGrid(part.Count, ranges),
				kernelsumDensityArgs{K: d.Param(), S: kernel, A: part.Param(), B: references.Param(), Length: length, Partials: partials})
			launchKernelsumDensityTotals(s, launch.GridStride(s, part.Count), kernelsumDensityTotalsArgs{
				Partials: partials, Ranges: ranges, Queries: part.Count, Add: launch.Flag(first > 0), Sums: sums.Add(binnedBytes * skip),
			})
		}
		_ = gpu.Get(s, own, sums)
	})
	return input.CheckOutput(s, flags, d.queries.NonFiniteError)
}
