package shards

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Mixture joins parts into one operation, as [Matrix] does.
func Mixture(ctx context.Context, in ranks.Input, parts []Part[ops.Mixture]) ops.Mixture {
	return mixtureOps{&set[ops.Mixture]{in, ctx, parts}}
}

type mixtureOps struct{ *set[ops.Mixture] }

func (m mixtureOps) Moments(request ops.MomentRequest) (ops.MixtureMoments, error) {
	own, err := collect(m.set, func(_ int, p Part[ops.Mixture]) (ops.MixtureMoments, error) {
		part := request
		part.FirstRow, part.Weights, part.Spare = m.Group.First()+p.First, m.weights(request.Weights, p), nil
		return p.Backend.Moments(part)
	})
	total := request.NewResult()
	clear(total.Values)
	for _, part := range own {
		floats.Add(total.Values, part.Values)
	}
	return total, ranks.Sum(m.Group, "moments of the components", total.Values, err)
}

// Memberships answers for this process's rows alone.
func (m mixtureOps) Memberships(g *ops.Gaussians, wanted ops.MembershipsWanted) (ops.Memberships, error) {
	all := wanted.Make(m.OwnRows(), len(g.Bias))
	return all, m.each(func(_ int, p Part[ops.Mixture]) error {
		own, err := p.Backend.Memberships(g, wanted)
		if wanted.Labels {
			copy(all.Labels[p.First:], own.Labels)
		}
		if wanted.LogDensities {
			copy(all.LogDensities[p.First:], own.LogDensities)
		}
		if wanted.Probabilities {
			copy(all.Probabilities[p.First*len(g.Bias):], own.Probabilities)
		}
		return err
	})
}
