package cluster

import "slices"

// mergeTies returns the clusters that there are if edges of equal weight merge at once, as Campello, Moulavi and Sander
// define the hierarchy, and the number there of each cluster that was found. They are numbered from the top down.
//
// Taking such edges one at a time makes clusters that depend on the order of the rows. Those end at the lambda of their
// birth, and so are dissolved into their parents. A split may then have many parts, or only one, which continues its parent.
func (l *linkage) mergeTies() (c condensedTree, numbers []int32) {
	top := len(l.parents) - 1
	lasts := func(cluster int) bool { return cluster == top || l.deaths[cluster] > l.births[cluster] }

	// By cluster: the nearest that lasts, of itself and its ancestors; and how many that last split from it.
	owners, parts := make([]int32, top+1), make([]int32, top+1)
	for cluster, parent := range slices.Backward(l.parents) {
		switch owners[cluster] = int32(cluster); {
		case !lasts(cluster):
			owners[cluster] = owners[parent]
		case cluster != top:
			parts[owners[parent]]++
		}
	}
	c, numbers = condensedTree{parents: []int32{noCluster}, births: []float64{0}}, make([]int32, top+1)
	for cluster, parent := range slices.Backward(l.parents[:top]) {
		if numbers[cluster] = numbers[parent]; lasts(cluster) && parts[owners[parent]] > 1 {
			numbers[cluster] = int32(len(c.parents))
			c.parents, c.births = append(c.parents, numbers[parent]), append(c.births, l.births[cluster])
		}
	}
	return c, numbers
}
