package cluster

import (
	"context"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// HDBSCAN is the settings of hierarchical density-based clustering. The zero value is scikit-learn's
// default.
//
// The spanning tree is exact, and the same input gives the same bits on every back end. The clusters do not depend on
// the order of the rows.
type HDBSCAN struct {
	// MinClusterSize is the fewest rows that make a cluster, at least 2. Zero means 5.
	MinClusterSize int
	// MinSamples is how many rows, itself among them, lie within a row's core distance. More leaves
	// more rows as noise. Zero means MinClusterSize.
	MinSamples int
	// ClusterSelectionEpsilon undoes the splits that happen at a smaller distance than this.
	ClusterSelectionEpsilon float64
	// MaxClusterSize is the most rows in a cluster that [ExcessOfMass] may choose. Zero means any number.
	MaxClusterSize int
	// Metric is how distance is measured: any but the inner product. Empty means [data.Euclidean].
	Metric data.Metric
	// Alpha divides the distance between two rows, but not their core distances, as in robust single
	// linkage. It is from 1e-6 to 1e6. Zero means 1.
	Alpha float64
	// ClusterSelectionMethod is how clusters are chosen from the hierarchy. Empty means [ExcessOfMass].
	ClusterSelectionMethod SelectionMethod
	// AllowSingleCluster lets the top of the hierarchy be chosen.
	AllowSingleCluster bool
}

// SelectionMethod is a way to choose clusters from a hierarchy. Its values are scikit-learn's.
type SelectionMethod string

const (
	// ExcessOfMass chooses the clusters that persist longest.
	ExcessOfMass SelectionMethod = "eom"
	// Leaf chooses those that never split.
	Leaf SelectionMethod = "leaf"
)

// Noise is the label of a row that is in no cluster.
const Noise = -1

// keyAlpha is Alpha in the units of keys, which for Euclidean distance are squares. Multiplying the core distances
// by it orders the edges as dividing the plain distances would, and the searches need not know of it.
func (h HDBSCAN) keyAlpha(metric ops.Metric) float64 {
	if metric == ops.Euclidean {
		return h.Alpha * h.Alpha
	}
	return h.Alpha
}

// fit clusters the rows of x, and keeps a copy of them to predict from. It takes [data.WithProgress].
//
//gen:export Fit
func (m *HDBSCANModel) fit(ctx context.Context, p estimator.Problem) error {
	h, metric := m.settings, estimator.Metric(m.settings.Metric)
	return estimator.Solve(ctx, p, backend.Density(metric), densityWork(p.Shape, metric, h.MinSamples, 4), func(rows ops.Density) (err error) {
		if m.corpus, err = backend.CopyCorpus(ctx, matrix.Of(p.Input.Own), metric); err != nil {
			return err
		}
		m.rows = m.corpus.Rows.OnHost()
		p.Report("core distances", 0, 1)
		mst, err := rows.SpanningTree(ops.SpanningTreeRequest{
			MinSamples: h.MinSamples, CoreScale: h.keyAlpha(metric), Neighbors: h.graphNeighbors(p.Shape),
			Report: func(edges int) {
				if edges == 0 {
					p.Report("core distances", 1, 1)
				} else {
					p.Report("spanning tree", edges, p.Rows-1)
				}
			},
		})
		if err != nil {
			return err
		}
		m.cores = mst.CoreKeys
		tree, err := condense(ctx, mst, metric, h.Alpha, h.MinClusterSize)
		if err == nil {
			m.flat = h.selectClusters(tree, p.Shape)
		}
		return err
	})
}

// densityWork is for a fit that searches all its rows this many times.
func densityWork(shape matrix.Shape, metric ops.Metric, k int, searches float64) dispatch.Work {
	return backend.SearchWork(shape, metric, shape.Rows, min(k, shape.Rows)).
		Plus(dispatch.Work{Syncs: 20, TransferBytes: 100 * float64(shape.Rows)}).Times(searches)
}

// graphNeighbors returns the size of the k-NN graph to keep: a few more than the core distances need, since Boruvka's
// algorithm gets most of its early edges from it. For a large MinSamples it would take too much memory, and so is zero.
func (h HDBSCAN) graphNeighbors(shape matrix.Shape) int {
	const maxKept = 40
	kept := h.MinSamples + 3
	if kept > maxKept {
		return 0
	}
	if shape.Cols > kdtree.MaxCols {
		kept = max(kept, 16) // a brute-force search costs no more for these, and they spare later ones
	}
	return min(kept, shape.Rows-1)
}
