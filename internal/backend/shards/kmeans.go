package shards

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// KMeans joins parts into one operation, which gives the bits that one back end would for all the rows.
// Weights, labels and distances are those of this process's rows; row numbers count over all ranks.
func KMeans(ctx context.Context, in ranks.Input, parts []Part[ops.KMeans]) ops.KMeans {
	return &kmeansOps{set: &set[ops.KMeans]{in, ctx, parts}}
}

type kmeansOps struct {
	*set[ops.KMeans]
	measured *valid.Magnitudes
}

func (r *kmeansOps) Magnitudes() (whole valid.Magnitudes, err error) {
	if r.measured != nil {
		return *r.measured, nil
	}
	widen := func(m valid.Magnitudes) {
		if whole.Least == 0 || m.Least > 0 && m.Least < whole.Least {
			whole.Least = m.Least
		}
		whole.Greatest = max(whole.Greatest, m.Greatest)
	}
	own, err := collect(r.set, func(_ int, p Part[ops.KMeans]) (valid.Magnitudes, error) { return p.Backend.Magnitudes() })
	for _, m := range own {
		widen(m)
	}
	all, err := ranks.GatherEqual(r.Group, "magnitudes", []float64{whole.Least, whole.Greatest}, err)
	if err != nil {
		return whole, err
	}
	for _, m := range all {
		widen(valid.Magnitudes{Least: m[0], Greatest: m[1]})
	}
	r.measured = &whole
	return whole, nil
}

func (r *kmeansOps) Subset([]int, func(ops.KMeans) error) error {
	return fmt.Errorf("a subset of rows that are split: %w", errors.ErrUnsupported)
}

func (r *kmeansOps) Distances(centers []float64) (*matrix.Storage, error) {
	return r.mapRows(func(b ops.KMeans) (*matrix.Storage, error) { return b.Distances(centers) })
}
