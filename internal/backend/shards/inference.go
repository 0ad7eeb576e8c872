package shards

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Inference joins parts into one operation, whose results are for this process's rows.
func Inference(_ context.Context, _ ranks.Input, parts []Part[ops.Inference]) ops.Inference {
	return inferenceOps(parts)
}

type inferenceOps []Part[ops.Inference]

func (parts inferenceOps) Answer(a ops.Answer) ([]float64, error) {
	return concatenate(parts, func(b ops.Inference) ([]float64, error) { return b.Answer(a) })
}

func (parts inferenceOps) Labels(classes []int) ([]int, error) {
	return concatenate(parts, func(b ops.Inference) ([]int, error) { return b.Labels(classes) })
}

func concatenate[B, T any](parts []Part[B], ask func(B) ([]T, error)) ([]T, error) {
	results := make([][]T, len(parts))
	err := rootCause(concurrently(len(parts), func(i int) (err error) {
		results[i], err = ask(parts[i].Backend)
		return Renumber(err, parts[i].First)
	}))
	if len(parts) == 1 {
		return results[0], err
	}
	return slices.Concat(results...), err
}
