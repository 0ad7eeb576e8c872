package kernelsum

import "github.com/gpuaccel/gpuaccel/internal/num/kdtree"

// search is a walk of the kd-tree, which adds the tiles that have a leaf within the query's reach.
type search struct {
	*Density
	walk  kdtree.Walk
	bound kdtree.Bound
	tiles [2]int // the latest. A node's four leaves are two tiles, and are visited one after another
}

// point returns the query's place, which is zeros.
func (w *search) point() []float64 {
	w.walk.Query = kdtree.Point{}
	return w.walk.Query[:]
}

// search returns the result for the one loaded query, whose point is set.
func (d *Density) search(s *scratch) float64 {
	w := &s.search
	if s.emptySums(); w.walk.VisitLeaf == nil {
		w.walk.VisitLeaf, w.walk.Bound = s.visitLeaf, &w.bound
	}
	w.Density, w.walk.Tree, w.tiles = d, d.tree, [2]int{-1, -1}
	w.bound = kdtree.Bound{Limit: d.plan.Reach(s.sums[0].Level), Tie: kdtree.NoRow}
	w.walk.Run()
	w.Density, w.walk.Tree = nil, nil // or the pool would keep the model alive
	return s.sums[0].Log()
}

func (s *scratch) visitLeaf(place int) {
	w, first, level := &s.search, place/tile*tile, s.sums[0].Level
	if first == w.tiles[0] || first == w.tiles[1] {
		return
	}
	w.tiles = [2]int{first, w.tiles[0]}
	if w.add(s, first, first+tile); s.sums[0].Level != level {
		w.bound.Limit = w.plan.Reach(s.sums[0].Level)
	}
}
