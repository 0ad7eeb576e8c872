package ivf

import (
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/robust"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// group divides the centres into groups, and returns them in the groups' order.
//
// A centre's code is off by about 1% of its distance from its group's origin, which must stay well under the distance between
// centres. For most data one origin serves. Otherwise, as with a column in large units, centres that are too far from every
// origin become origins in turn (the leader algorithm).
func (b *build) group(centers, origin []float64) (ordered []float64, groups ops.Lists, err error) {
	const reach, maxGroups = 12, 256 // the reach is in distances between centres
	lists := len(centers) / b.Cols
	groups = ops.Lists{Centers: slices.Clone(origin), Of: make([]int32, lists)}
	if b.Metric != ops.InnerProduct {
		spacing, err := b.squaredSpacing(centers)
		distances := slices.Repeat([]float64{math.Inf(1)}, lists)
		for group := 0; err == nil; group++ {
			err = b.eachCenter(lists, 1, func(i int) {
				if d := simd.SquaredDistance(centers[i*b.Cols:][:b.Cols], groups.Centers[group*b.Cols:]); d < distances[i] {
					distances[i], groups.Of[i] = d, int32(group)
				}
			})
			var far []int
			for i, d := range distances {
				if d > reach*reach*spacing {
					far = append(far, i)
				}
			}
			// Every query probes every group, so a few outliers get none.
			if len(far) <= lists/64 || group+1 >= min(lists/2, maxGroups) {
				break
			}
			groups.Centers = append(groups.Centers, centers[far[len(far)/2]*b.Cols:][:b.Cols]...)
		}
		if err != nil {
			return nil, groups, err
		}
	}
	if groups.Sizes = sizesOf(groups.Of, len(groups.Centers)/b.Cols); len(groups.Sizes) == 1 {
		return centers, groups, nil
	}
	order := hostmemory.Indices(lists)
	slices.SortStableFunc(order, func(i, j int) int { return int(groups.Of[i] - groups.Of[j]) })
	slices.Sort(groups.Of)
	return hostOf(centers, b.Cols).Gather(order), groups, nil
}

// squaredSpacing returns the median, over some centres, of the squared distance to the nearest other.
func (b *build) squaredSpacing(centers []float64) (float64, error) {
	lists := len(centers) / b.Cols
	sample := robust.StratifiedSample(lists, min(lists, 16))
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(sample))
	err := b.eachCenter(len(sample), lists, func(i int) {
		for other := range slices.Chunk(centers, b.Cols) {
			if d := simd.SquaredDistance(centers[sample[i]*b.Cols:][:b.Cols], other); d > 0 {
				nearest[i] = min(nearest[i], d)
			}
		}
	})
	slices.Sort(nearest)
	return nearest[len(nearest)/2], err
}

// eachCenter visits [0, n) on every core, where a visit reads about so many centres.
func (b *build) eachCenter(n, reads int, visit func(i int)) error {
	return parallel.Blocks(b.ctx, parallel.Workers(), n, 1+(1<<16)/b.Cols/reads, func(_, start, end int) {
		for i := start; i < end; i++ {
			visit(i)
		}
	})
}
