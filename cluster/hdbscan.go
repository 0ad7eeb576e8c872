package cluster

import (
	"context"

	"gonum.org/v1/gonum/floats"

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
// The spanning tree is exact, and the same input gives the same bits on every back end.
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
		var knn ops.Neighbors
		if m.cores, knn, err = h.coreKeys(ctx, rows, m.rows); err != nil {
			return err
		}
		p.Report("core distances", 1, 1)
		scaledCores := m.cores
		if h.Alpha != 1 {
			scaledCores = floats.ScaleTo(make([]float64, p.Rows), h.keyAlpha(metric), m.cores)
		}
		mst, err := minimumSpanningTree(ctx, rows, scaledCores, knn, func(done int) { p.Report("spanning tree", done, p.Rows-1) })
		if err != nil {
			return err
		}
		tree, err := condense(ctx, mst, metric, h.Alpha, h.MinClusterSize)
		if err == nil {
			m.flat = h.selectClusters(tree)
		}
		return err
	})
}

// densityWork is for a fit that searches all its rows this many times.
func densityWork(shape matrix.Shape, metric ops.Metric, k int, searches float64) dispatch.Work {
	return backend.SearchWork(shape, metric, shape.Rows, min(k, shape.Rows)).
		Plus(dispatch.Work{Syncs: 20, TransferBytes: 100 * float64(shape.Rows)}).Times(searches)
}

// coreKeys returns each row's core distance, as a key: the distance to its MinSamples-th nearest row, counting
// itself. For a small MinSamples it also returns the k-NN graph, with a few extra neighbours, from which Boruvka's
// algorithm gets most of its early edges. For a large one that would take too much memory, so it searches in
// batches.
func (h HDBSCAN) coreKeys(ctx context.Context, rows ops.Density, host matrix.Host) (cores []float64, knn ops.Neighbors, err error) {
	const maxKept = 40
	n, k := host.Rows, h.MinSamples
	cores = make([]float64, n)
	if kept := k + 3; kept <= maxKept {
		if host.Cols > kdtree.MaxCols {
			kept = max(kept, 16) // a brute-force search costs no more for these, and they spare later ones
		}
		if knn, err = rows.Nearest(nil, min(kept, n-1)); err != nil || k == 1 {
			return cores, knn, err
		}
		return cores, knn, eachRow(ctx, n, func(row int) { cores[row] = knn.Keys[row*knn.K+k-2] })
	}
	for first, step := 0, max(backend.MaxBatchResults/k, 1); first < n && err == nil; first += step {
		batch := host.Slice(first, min(step, n-first))
		var found ops.Neighbors
		if found, err = rows.Nearest(matrix.OnHost(batch), k); err != nil {
			break
		}
		// Each row finds itself among the k, at distance zero, so the last is at its core distance. That holds too
		// for a zero row under the cosine metric, which is at 1 from every row, itself included.
		err = eachRow(ctx, batch.Rows, func(i int) { cores[first+i] = found.Keys[i*k+k-1] })
	}
	return cores, knn, err
}
