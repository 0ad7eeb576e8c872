package cluster

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

// flatClusters is a flat clustering: a selection of disjoint clusters from the condensed tree.
type flatClusters struct {
	condensedTree
	summaries []clusterSummary
	selected  []int32 // by cluster: the selected cluster that it is or descends from, or -1
	labels    []int32 // by selected cluster: its label, or -1 if no row has that
	count     int
	// If the root is selected (AllowSingleCluster), the rows that leave it before this lambda are noise.
	rootThreshold float64
	ceiling       float64 // the greatest lambda that probabilities and outlier scores tell apart
}

// selectClusters selects clusters as the settings ask, and labels them in the order of their first rows.
func (h HDBSCAN) selectClusters(c condensedTree, rows matrix.Shape) flatClusters {
	f := flatClusters{condensedTree: c, summaries: c.summarize()}
	f.ceiling = f.densityOfCopies(h.leastLambdaOfCopies(rows))
	if f.rootThreshold = f.summaries[0].death; h.ClusterSelectionEpsilon > 0 {
		f.rootThreshold = 1 / h.ClusterSelectionEpsilon
	}
	if f.selected = f.topmost(h.candidates(f)); h.ClusterSelectionEpsilon > 0 {
		f.selected = f.topmost(h.epsilonSearch(f))
	}
	f.labels = slices.Repeat([]int32{-1}, len(c.parents))
	most := 0
	for cluster, selected := range f.selected {
		if int(selected) == cluster {
			most++
		}
	}
	for row := 0; row < len(c.rowClusters) && f.count < most; row++ {
		if selected := f.selectedFor(c.rowClusters[row], c.rowLambdas[row]); selected >= 0 && f.labels[selected] < 0 {
			f.labels[selected] = int32(f.count)
			f.count++
		}
	}
	return f
}

// candidates flags the leaves or, for excess of mass, each cluster whose stability is at least the total of the
// best selection among its descendants.
func (h HDBSCAN) candidates(f flatClusters) []bool {
	const tie = 1 - 1e-10 // stabilities are summed in the order of the rows, whose round-off must not break a tie
	flagged, below := make([]bool, len(f.parents)), make([]float64, len(f.parents))
	for cluster, s := range slices.Backward(f.summaries) {
		allowed := cluster > 0 || h.AllowSingleCluster
		if h.ClusterSelectionMethod == Leaf {
			flagged[cluster] = allowed && !s.splits
			continue
		}
		flagged[cluster] = allowed && s.stability >= tie*below[cluster] && (h.MaxClusterSize == 0 || s.size <= h.MaxClusterSize)
		if flagged[cluster] {
			below[cluster] = s.stability
		}
		if cluster > 0 {
			below[f.parents[cluster]] += below[cluster]
		}
	}
	return flagged
}

// epsilonSearch applies ClusterSelectionEpsilon (Malzer and Baum, 2020): it replaces each selected cluster that
// split off at a smaller distance by its nearest ancestor that did not.
func (h HDBSCAN) epsilonSearch(f flatClusters) []bool {
	flagged, ancestors := make([]bool, len(f.parents)), make([]int32, len(f.parents))
	flagged[0] = f.selected[0] == 0
	for i, parent := range f.parents[1:] {
		cluster := int32(i + 1)
		distance := 1 / f.births[cluster]
		if ancestors[cluster] = ancestors[parent]; distance > h.ClusterSelectionEpsilon || parent == 0 && !h.AllowSingleCluster {
			ancestors[cluster] = cluster
		}
		switch {
		case f.selected[cluster] != cluster:
		case distance < h.ClusterSelectionEpsilon:
			flagged[ancestors[cluster]] = true
		default:
			flagged[cluster] = true
		}
	}
	return flagged
}

// topmost returns each cluster's highest flagged ancestor, which may be itself, or -1.
func (c condensedTree) topmost(flagged []bool) []int32 {
	selected := slices.Repeat([]int32{-1}, len(c.parents))
	for cluster, parent := range c.parents {
		if parent >= 0 && selected[parent] >= 0 {
			selected[cluster] = selected[parent]
		} else if flagged[cluster] {
			selected[cluster] = int32(cluster)
		}
	}
	return selected
}

// selectedFor returns the selected cluster of a row that falls out of cluster at lambda, or -1.
func (f *flatClusters) selectedFor(cluster int32, lambda float64) int32 {
	if f.selected[cluster] == 0 && lambda < f.rootThreshold {
		return -1
	}
	return f.selected[cluster]
}
