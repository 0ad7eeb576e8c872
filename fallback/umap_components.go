package fallback

import (
	"slices"
	"sync/atomic"
)

// rootOf follows parents, which only ever fall, and shortens the way for the next to come.
func rootOf(parents []int32, v int32) int32 {
	for {
		parent := atomic.LoadInt32(&parents[v])
		above := atomic.LoadInt32(&parents[parent])
		if above == parent {
			return parent
		}
		atomic.StoreInt32(&parents[v], above)
		v = above
	}
}

// Components hangs the greater root under the lesser, so the result does not depend on who comes first.
func (g *fuzzyGraph) Components() ([]int32, error) {
	parents, roots := make([]int32, g.n), make([]int32, g.n)
	for i := range parents {
		parents[i] = int32(i)
	}
	err := g.each(g.n, 16*g.k, func(start, end int) {
		for i := start; i < end; i++ {
			for _, edge := range g.edges.List[g.edges.Offsets[i]:][:g.k] {
				for a, b := int32(i), edge.To; edge.Weight > 0; {
					a, b = rootOf(parents, a), rootOf(parents, b)
					if a == b || atomic.CompareAndSwapInt32(&parents[max(a, b)], max(a, b), min(a, b)) {
						break
					}
				}
			}
		}
	})
	if err == nil {
		err = g.each(g.n, 16, func(start, end int) {
			for i := start; i < end; i++ {
				roots[i] = rootOf(parents, int32(i))
			}
		})
	}
	if err != nil || slices.Max(roots) == 0 {
		return nil, err
	}
	return roots, nil
}
