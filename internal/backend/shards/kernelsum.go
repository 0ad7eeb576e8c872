package shards

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// KernelSums joins parts into one operation, whose results are for this process's rows.
func KernelSums(ctx context.Context, in ranks.Input, parts []Part[ops.KernelSums]) ops.KernelSums {
	return kernelSums{&set[ops.KernelSums]{in, ctx, parts}}
}

type kernelSums struct{ *set[ops.KernelSums] }

func (k kernelSums) Sums(w ops.KernelWeights) ([]float64, error) {
	sums, err := collect(k.set, func(_ int, p Part[ops.KernelSums]) ([]float64, error) { return p.Backend.Sums(weightsFrom(w, p.First)) })
	return hostmemory.Concat(sums...), err
}

func (k kernelSums) Transform(w ops.KernelWeights) (*matrix.Storage, error) {
	return k.mapParts(func(p Part[ops.KernelSums]) (*matrix.Storage, error) {
		return p.Backend.Transform(weightsFrom(w, p.First))
	})
}

func weightsFrom(w ops.KernelWeights, firstQuery int) ops.KernelWeights {
	w.FirstQuery += firstQuery
	return w
}

// KernelDensity joins parts as [KernelSums] does.
func KernelDensity(_ context.Context, _ ranks.Input, parts []Part[ops.KernelDensity]) ops.KernelDensity {
	return kernelDensity(parts)
}

type kernelDensity []Part[ops.KernelDensity]

func (parts kernelDensity) LogSums() ([]float64, error) {
	return concatenate(parts, ops.KernelDensity.LogSums)
}
