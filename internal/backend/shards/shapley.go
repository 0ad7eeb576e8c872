package shards

import (
	"context"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Shapley joins parts into one operation over this process's rows.
func Shapley(_ context.Context, _ ranks.Input, parts []Part[ops.Shapley]) ops.Shapley {
	return shapleyParts(parts)
}

type shapleyParts []Part[ops.Shapley]

func (parts shapleyParts) Contributions() ([]float64, error) {
	return concatenate(parts, ops.Shapley.Contributions)
}
