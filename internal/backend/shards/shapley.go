package shards

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Shapley joins parts into one operation over this process's rows.
func Shapley(_ context.Context, _ ranks.Input, parts []Part[ops.Shapley]) ops.Shapley {
	return shapleyParts(parts)
}

type shapleyParts []Part[ops.Shapley]

func (parts shapleyParts) Contributions() ([]float64, error) {
	results := make([][]float64, len(parts))
	err := rootCause(concurrently(len(parts), func(i int) (err error) {
		results[i], err = parts[i].Backend.Contributions()
		return Renumber(err, parts[i].First)
	}))
	return slices.Concat(results...), err
}
