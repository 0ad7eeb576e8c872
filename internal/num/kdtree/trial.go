package kdtree

import (
	"math"
	"slices"
)

// trial is a small k-NN search that keeps only the keys.
type trial struct {
	Bound
	keys [12]float64
}

func (t *trial) Offer(_ int32, key float64) {
	t.keys[len(t.keys)-1] = key
	slices.Sort(t.keys[:])
	t.Limit = t.keys[len(t.keys)-1]
}

const fewLeaves = 64

// NeedsTrial reports whether brute force might beat the tree. An exact distance costs several times what the
// prefilter does, so it does for many rows that fill many dimensions evenly. Manhattan distance has no prefilter.
func (l *Layout) NeedsTrial() bool { return !l.Absolute && l.Width > 4 && l.Leaves() > fewLeaves }

// prunes runs some trial searches, and reports whether the tree beats brute force.
func (t *Tree) prunes() bool {
	const trials, filterGain = 16, 8
	if !t.NeedsTrial() {
		return true
	}
	var own trial
	walk := Walk{Tree: t, Bound: &own.Bound, Collector: &own}
	for i := range trials {
		own.Bound = Bound{Limit: math.Inf(1), Component: NoRow}
		for j := range own.keys {
			own.keys[j] = own.Limit
		}
		t.Point(&walk.Query, t.Count/trials*i)
		walk.Run()
	}
	return walk.leaves/trials <= max(fewLeaves, t.Leaves()/filterGain)
}
