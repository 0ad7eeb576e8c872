package boosting

import (
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/num/split"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// sum adds a task's rows to the cells, a block at a time. Its first passes over a block prefetch the next one's rows.
func (b *booster) sum(cells []simd.Cells, s *scratch, r *ops.Round, t *task) {
	gradients, bins, stride := b.gradients[r.Output*b.x.Rows:], b.bins.ByRow[t.first:], b.bins.RowStride
	groups, frequent, total := parallel.CeilDiv(t.features, simd.GroupFeatures), b.frequent[t.first/panelFeatures], simd.Cell{}
	reader := nodeReader{node: t.node, tiles: b.tiles[t.firstTile:t.endTile]}
	for rows, next := reader.read(s.rows), s.next; len(rows) > 0 && b.ctx.Err() == nil; rows, next = next, rows {
		next = reader.read(next)
		simd.GatherTerms(s.terms, gradients, rows, [2]float32{r.GradientScale, r.HessianScale})
		if frequent != nil {
			simd.AddRareTerms(cells[:t.features], bins, stride, rows, s.terms, frequent)
			total = plus(total, s.terms[:len(rows)])
			continue
		}
		for group := range groups {
			// Half the passes share the bins, and the others the gradients.
			var ahead simd.Prefetch
			if half := (groups + 1) / 2; group < half {
				ahead = simd.PrefetchOf(bins, stride, share(next, group, half))
			} else {
				ahead = simd.PrefetchOf(gradients, 1, share(next, group-half, groups-half))
			}
			first := group * t.features / groups
			simd.AddTerms(share(cells[:t.features], group, groups), bins[first:], stride, rows, s.terms, ahead)
		}
	}
	if frequent != nil {
		b.fillFrequentBins(cells, &t.panel, total)
	}
}

// share returns one of some nearly equal parts.
func share[T any](all []T, part, parts int) []T {
	return all[part*len(all)/parts : (part+1)*len(all)/parts]
}

// unpack moves one feature's cells into the panel's histogram. It skips the bins that no row can have.
func (b *booster) unpack(p *panel, f int, cells []simd.Cells, add bool) {
	const lastFour = ops.HistogramBins - 4
	at := (p.first + f) * split.FeatureSize
	var parent *simd.Planes
	if p.parent != nil {
		parent = (*simd.Planes)(p.parent[at:])
	}
	used := min(parallel.RoundUp(len(b.Features[p.first+f].Edges)+1, 4), lastFour)
	simd.Unpack((*simd.Planes)(p.histogram[at:]), parent, &cells[f], 0, used, add)
	simd.Unpack((*simd.Planes)(p.histogram[at:]), parent, &cells[f], lastFour, ops.HistogramBins, add)
}
