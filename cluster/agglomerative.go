package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/cluster/internal/ward"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// AgglomerativeClustering is the settings of hierarchical clustering from the bottom up: each row starts as a cluster, and
// the nearest two merge until one is left. The zero value is scikit-learn's default.
//
// The whole tree is always built, and the same input gives the same bits on every back end.
type AgglomerativeClustering struct {
	_ [0]func()
	// NClusters is how many clusters to cut the tree into. Zero means 2, unless there is a DistanceThreshold.
	NClusters int
	// DistanceThreshold cuts the tree in place of NClusters: merges at or above this distance are undone.
	DistanceThreshold *float64
	// Linkage is the distance between two clusters. Empty means [WardLinkage].
	Linkage Linkage
	// Metric is the distance between two rows: any but the inner product. Empty means [data.Euclidean], which
	// [WardLinkage] needs.
	Metric data.Metric
}

// Linkage is a way to measure the distance between two clusters. Its values are scikit-learn's.
type Linkage string

// The linkages. Ward's and single linkage take memory in proportion to the rows. The other two keep the distance between
// every pair of rows, and take up to 65,536 rows.
const (
	// WardLinkage is the square root of twice what merging them would add to the sum of squares within clusters.
	WardLinkage Linkage = "ward"
	// SingleLinkage is the least distance between their rows.
	SingleLinkage Linkage = "single"
	// AverageLinkage is the mean distance between their rows.
	AverageLinkage Linkage = "average"
	// CompleteLinkage is the greatest distance between their rows.
	CompleteLinkage Linkage = "complete"
)

var matrixLinkages = map[Linkage]ops.Linkage{WardLinkage: ops.WardLinkage, AverageLinkage: ops.AverageLinkage, CompleteLinkage: ops.CompleteLinkage}

// fit builds the tree of the rows of x, and cuts it. It takes [data.WithProgress].
//
//gen:export Fit
func (m *AgglomerativeClusteringModel) fit(ctx context.Context, p estimator.Problem) error {
	a, metric := m.settings, estimator.Metric(m.settings.Metric)
	var merges []ops.Merge
	var err error
	switch {
	case a.Linkage == WardLinkage && !suitsMatrix(p.Shape):
		err = estimator.Solve(ctx, p, backend.Ward(), wardWork(p.Shape), func(op ops.Ward) (err error) {
			merges, err = ward.Merges(ctx, op, func(done int) { p.Report(ops.StageMerges, done, p.Rows-1) })
			return err
		})
	case a.Linkage == SingleLinkage:
		merges, err = singleMerges(ctx, p, metric)
	default:
		merges, err = matrixMerges(ctx, p, metric, matrixLinkages[a.Linkage])
	}
	if err != nil {
		return err
	}
	// Which child is first decides how the clusters are numbered, and scikit-learn sorts them only where it calls SciPy.
	m.tree = newDendrogram(merges, a.Linkage != SingleLinkage || metric == ops.Cosine)
	m.label()
	return nil
}

// suitsMatrix reports whether the distances between the rows are little larger than Ward's centroids. They are then the quicker
// way, since in many dimensions a few hubs are every cluster's candidates, and lists of those soon run out.
func suitsMatrix(x matrix.Shape) bool { return x.Rows <= min(4*x.Cols, ops.MaxMatrixRows) }

// wardWork is from fits of many kinds of rows. Their searches come to about two of every pair, and start from each row three times.
func wardWork(x matrix.Shape) dispatch.Work {
	const exactPerRow = 3 * 70
	rows, scan := float64(x.Rows), dispatch.ScanOf(x)
	filtered := 2 * rows * float64(x.Values())
	if x.Cols <= ops.MaxLeadColumns { // boxes rule out all but a few tiles
		filtered *= min(1, 4096/rows)
	}
	return dispatch.Work{
		Scan: 10 * scan, HostScan: exactPerRow * scan / 4, FilterFlops: 2 * filtered,
		Syncs: 40 * math.Log2(rows), TransferBytes: 12*float64(x.Values()) + 400*rows,
	}
}

// singleMerges returns the edges of the minimum spanning tree, from the shortest. The first row of each is on the side of row 0,
// as Prim's algorithm would give them.
func singleMerges(ctx context.Context, p estimator.Problem, metric ops.Metric) ([]ops.Merge, error) {
	var mst ops.SpanningTree
	err := estimator.Solve(ctx, p, backend.Density(metric), densityWork(p.Shape, metric, 1, 3), func(rows ops.Density) (err error) {
		mst, err = rows.SpanningTree(ops.SpanningTreeRequest{
			MinSamples: 1, CoreScale: 1, Neighbors: HDBSCAN{MinSamples: 1}.graphNeighbors(p.Shape), RowFragments: true,
			Report: func(edges int) { p.Report(ops.StageMerges, edges, p.Rows-1) },
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	// A row's neighbours are kept as their exclusive or. Taking away leaves in turn, but never row 0, leaves just its parent there.
	degrees, parents := hostmemory.Make[int32](p.Rows), hostmemory.Make[int32](p.Rows)
	for _, e := range mst.Edges {
		degrees[^e.From]++
		degrees[e.To]++
		parents[^e.From] ^= e.To
		parents[e.To] ^= ^e.From
	}
	for row := range int32(p.Rows) {
		for leaf := row; leaf != 0 && degrees[leaf] == 1; leaf = parents[leaf] {
			degrees[leaf] = 0
			degrees[parents[leaf]]--
			parents[parents[leaf]] ^= leaf
		}
	}
	merges := hostmemory.Make[ops.Merge](len(mst.Edges))
	for i, e := range mst.Edges {
		child := e.To
		if child == 0 || parents[child] != ^e.From {
			child = ^e.From
		}
		merges[i] = ops.Merge{Height: metric.Distance(e.Weight), A: parents[child], B: child}
	}
	return merges, nil
}

// matrixMerges returns the merges over a matrix of distances, from the lowest.
func matrixMerges(ctx context.Context, p estimator.Problem, metric ops.Metric, linkage ops.Linkage) (merges []ops.Merge, err error) {
	// The GPU's chain waits for one step after another, which costs a row about as long as half a round trip.
	rows := float64(p.Rows)
	work := backend.PairwiseWork(p.Rows, p.Cols).Plus(dispatch.Work{HostScan: 2 * rows * rows, Syncs: rows / 2})
	err = estimator.Solve(ctx, p, backend.MatrixLinkage(metric), work, func(op ops.MatrixLinkage) (err error) {
		merges, err = op.Merges(linkage, p.Report)
		return err
	})
	slices.SortStableFunc(merges, func(a, b ops.Merge) int { return cmp.Compare(a.Height, b.Height) })
	return merges, err
}

func (a *AgglomerativeClustering) resolve(rows int) error {
	switch {
	case a.NClusters != 0 && a.DistanceThreshold != nil:
		return &data.SettingError{Field: "NClusters", Value: a.NClusters, Want: "left out when there is a DistanceThreshold"}
	case a.Linkage == WardLinkage && a.Metric != data.Euclidean:
		return &data.SettingError{Field: "Metric", Value: a.Metric, Want: `"euclidean" when Linkage is "ward"`}
	case rows < 2:
		return fmt.Errorf("%w: X has one row, and a hierarchy needs two", data.ErrInvalidInput)
	case a.NClusters > rows:
		return &data.SettingError{Field: "NClusters", Value: a.NClusters, Want: fmt.Sprintf("at most the number of rows in X, %d", rows)}
	case (a.Linkage == AverageLinkage || a.Linkage == CompleteLinkage) && rows > ops.MaxMatrixRows:
		return &data.SettingError{Field: "Linkage", Value: a.Linkage, Want: fmt.Sprintf(
			`"ward" or "single" for %d rows: the others keep the distance between every pair, and take up to %d`, rows, ops.MaxMatrixRows)}
	default:
		return nil
	}
}
