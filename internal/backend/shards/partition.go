package shards

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/exact"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// partition adds up the parts' exact sums, and takes the means on the host.
type partition struct {
	*rows
	given             *ops.Weights
	own               []ops.PartialLloyd
	centers, proposed []float64
	moved             bool // since the parts last had the centres
	sums              ops.ClusterSums
}

func (r *rows) Lloyd(centers []float64, weights *ops.Weights) ops.Lloyd {
	p := &partition{rows: r, given: weights, centers: slices.Clone(centers), proposed: make([]float64, len(centers))}
	p.own, _ = collect(r.set, func(_ int, part Part[ops.KMeans]) (ops.PartialLloyd, error) {
		return part.Backend.Lloyd(centers, r.weights(weights, part)).(ops.PartialLloyd), nil
	})
	return p
}

// ask collects from the parts, with their centres up to date.
func ask[T any](p *partition, visit func(ops.PartialLloyd) (T, error)) ([]T, error) {
	moved := p.moved
	p.moved = false
	return collect(p.set, func(i int, _ Part[ops.KMeans]) (T, error) {
		if moved {
			p.own[i].MoveTo(p.centers)
		}
		return visit(p.own[i])
	})
}

func (p *partition) Step() (ops.Proposal, error) {
	if p.sums.Limbs == nil {
		magnitudes, err := p.Magnitudes()
		if err != nil {
			return ops.Proposal{}, err
		}
		window, cols := ops.SumWindow(magnitudes, p.Shape, p.given), p.Shape.Cols
		p.sums = ops.ClusterSums{Window: window, Cols: cols, Limbs: make([]int64, len(p.centers)/cols*(cols+1)*window.Limbs)}
	}
	own, err := ask(p, ops.PartialLloyd.Sums)
	if err == nil {
		err = parallel.Blocks(p.ctx, parallel.Workers(), p.sums.Clusters(), p.sums.ClustersPerTask(), func(_, start, end int) {
			for cluster := start; cluster < end; cluster++ {
				addCluster(p.sums, own, cluster)
			}
		})
	}
	if err = p.Group.SumLimbs("sums", p.sums.Limbs, err); err != nil {
		return ops.Proposal{}, err
	}
	return p.sums.Means(p.ctx, parallel.Workers(), p.centers, p.proposed)
}

// addCluster sets a cluster's total from parts whose windows lie within its own. It carries as it goes,
// which leaves room to add those of any number of ranks.
func addCluster(total ops.ClusterSums, parts []ops.ClusterSums, cluster int) {
	width := total.Cols + 1
	clear(total.Cell(cluster, 0)[:width*total.Window.Limbs])
	for _, part := range parts {
		limbs, colStride, limbStride := part.Limbs[cluster*width*part.Window.Limbs:], part.Window.Limbs, 1
		if part.Planar {
			colStride, limbStride = 1, width
		}
		for col := range width {
			cell := total.Cell(cluster, col)
			for j := range part.Window.Limbs {
				cell[part.Window.Low-total.Window.Low+j] += limbs[col*colStride+j*limbStride]
			}
			total.Window.Carry(cell)
		}
	}
}

func (p *partition) Farthest(count int) ([]ops.Ranked, error) {
	own, err := ask(p, func(part ops.PartialLloyd) ([]ops.Ranked, error) { return part.Farthest(count) })
	ranking := ops.NewRanking(count)
	for i, found := range own {
		for _, far := range found {
			far.Row += p.Group.First() + p.parts[i].First
			ranking.Offer(far)
		}
	}
	return p.Group.Best(ranking.Best(), count, err)
}

// Relocate changes only the total, which the next Step replaces.
func (p *partition) Relocate(moves []ops.Relocation) (ops.Proposal, error) {
	list := make([]int, len(moves))
	for i, m := range moves {
		list[i] = m.Row
	}
	values, err := p.Gather(list)
	if err != nil {
		return ops.Proposal{}, err
	}
	weights, err := p.Group.Rows(list, 1, func(own []int) (weights []float64, _ error) {
		for _, row := range own {
			weights = append(weights, p.given.At(row))
		}
		return weights, nil
	})
	if err != nil {
		return ops.Proposal{}, err
	}
	shift := func(sign float64) {
		for i, m := range moves {
			x := values[i*p.Shape.Cols:][:p.Shape.Cols]
			p.deposit(m.From, x, -sign*weights[i])
			p.deposit(m.To, x, sign*weights[i])
		}
	}
	shift(1)
	defer shift(-1)
	return p.sums.Means(p.ctx, parallel.Workers(), p.centers, p.proposed)
}

func (p *partition) deposit(cluster int, x []float64, weight float64) {
	window := p.sums.Window
	window.Deposit(p.sums.Cell(cluster, len(x)), weight)
	for col, v := range x {
		product := float64(weight * v)
		window.Deposit(p.sums.Cell(cluster, col), product)
		window.Deposit(p.sums.Cell(cluster, col), math.FMA(weight, v, -product))
	}
}

func (p *partition) Accept() { p.centers, p.proposed, p.moved = p.proposed, p.centers, true }

func (p *partition) Assignment(wanted ops.Wanted) (outcome ops.Assignment, err error) {
	wanted.Limbs = wanted.Inertia
	own, err := ask(p, func(part ops.PartialLloyd) (ops.Assignment, error) { return part.Assignment(wanted) })
	if wanted.Inertia {
		limbs := make([]int64, exact.Everything.Limbs)
		for _, o := range own {
			for j, limb := range o.Limbs {
				limbs[j] += limb
			}
			exact.Everything.Carry(limbs)
		}
		err = p.Group.SumLimbs("inertia", limbs, err)
		outcome.Inertia = exact.Everything.Value(limbs).Hi
	}
	switch {
	case err != nil || !wanted.Labels:
	case len(own) == 1:
		outcome.Labels = own[0].Labels
	default:
		joined := make(ops.LabelsOf[int32], p.OwnRows())
		outcome.Labels = joined
		err = p.each(func(i int, part Part[ops.KMeans]) error {
			own[i].Labels.CopyTo(joined[part.First:])
			return nil
		})
	}
	return outcome, err
}

func (p *partition) Centers() ([]float64, error) { return p.centers, nil }

func (p *partition) Close() {
	for _, part := range p.own {
		part.Close()
	}
}
