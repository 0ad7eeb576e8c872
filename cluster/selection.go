package cluster

import "slices"

// flatClusters is a choice of clusters from the condensed tree.
type flatClusters struct {
	condensed
	summaries []clusterSummary
	owners    []int32 // by cluster: the chosen one that it is or is in, or -1
	numbers   []int32 // by chosen cluster: its label, or -1 if no row has that
	count     int
	// A single cluster is every row that is still in it at this lambda.
	rootThreshold float64
}

func (h HDBSCAN) flatten(c condensed) flatClusters {
	f := flatClusters{condensed: c, summaries: c.summarize()}
	if f.rootThreshold = f.summaries[0].death; h.ClusterSelectionEpsilon > 0 {
		f.rootThreshold = 1 / h.ClusterSelectionEpsilon
	}
	if f.owners = f.topmost(h.candidates(f)); h.ClusterSelectionEpsilon > 0 {
		f.owners = f.topmost(h.coarsened(f))
	}
	f.numbers = slices.Repeat([]int32{-1}, len(c.parents))
	for row, home := range c.homes {
		if owner := f.owner(home, c.lambdas[row]); owner >= 0 && f.numbers[owner] < 0 {
			f.numbers[owner] = int32(f.count)
			f.count++
		}
	}
	return f
}

// candidates flags the leaves, or the clusters that are at least as stable as any choice below them.
func (h HDBSCAN) candidates(f flatClusters) []bool {
	flagged, below := make([]bool, len(f.parents)), make([]float64, len(f.parents))
	for cluster, s := range slices.Backward(f.summaries) {
		if h.ClusterSelectionMethod == Leaf {
			flagged[cluster] = !s.splits && cluster > 0
			continue
		}
		flagged[cluster] = s.stability >= below[cluster] && (h.MaxClusterSize == 0 || s.size <= h.MaxClusterSize) && (cluster > 0 || h.AllowSingleCluster)
		if flagged[cluster] {
			below[cluster] = s.stability
		}
		if cluster > 0 {
			below[f.parents[cluster]] += below[cluster]
		}
	}
	return flagged
}

// coarsened replaces each chosen cluster that was born within the epsilon by the nearest ancestor that was not.
func (h HDBSCAN) coarsened(f flatClusters) []bool {
	flagged, stops := make([]bool, len(f.parents)), make([]int32, len(f.parents))
	flagged[0] = f.owners[0] == 0
	for i, parent := range f.parents[1:] {
		cluster := int32(i + 1)
		distance := 1 / f.births[cluster]
		if stops[cluster] = stops[parent]; distance > h.ClusterSelectionEpsilon || parent == 0 && !h.AllowSingleCluster {
			stops[cluster] = cluster
		}
		switch {
		case f.owners[cluster] != cluster:
		case distance < h.ClusterSelectionEpsilon:
			flagged[stops[cluster]] = true
		default:
			flagged[cluster] = true
		}
	}
	return flagged
}

// topmost returns each cluster's highest flagged ancestor, which may be itself, or -1.
func (c condensed) topmost(flagged []bool) []int32 {
	owners := slices.Repeat([]int32{-1}, len(c.parents))
	for cluster, parent := range c.parents {
		if parent >= 0 && owners[parent] >= 0 {
			owners[cluster] = owners[parent]
		} else if flagged[cluster] {
			owners[cluster] = int32(cluster)
		}
	}
	return owners
}

// owner returns the chosen cluster of a row that leaves home at lambda, or -1.
func (f *flatClusters) owner(home int32, lambda float64) int32 {
	if f.owners[home] == 0 && lambda < f.rootThreshold {
		return -1
	}
	return f.owners[home]
}

// membership returns such a row's label, and how strongly it belongs.
func (f *flatClusters) membership(home int32, lambda float64) (label int, probability float64) {
	owner := f.owner(home, lambda)
	if owner < 0 || f.numbers[owner] < 0 {
		return Noise, 0
	}
	return int(f.numbers[owner]), fractionOf(lambda, f.summaries[owner].death)
}

// fractionOf is at most 1. Either may be infinite.
func fractionOf(lambda, most float64) float64 {
	if lambda >= most {
		return 1
	}
	return lambda / most
}
