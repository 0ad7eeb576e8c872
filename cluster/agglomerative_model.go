package cluster

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// AgglomerativeClusteringModel is the result of [AgglomerativeClustering.Fit]: the whole tree, and one cut of it. It never
// changes, and is safe for concurrent use. Its methods return copies.
type AgglomerativeClusteringModel struct {
	fitted
	settings AgglomerativeClustering
	tree     dendrogram
	clusters int
	labels   []int32
}

// Labels returns the cluster of each row. Clusters are numbered as scikit-learn numbers them.
func (m *AgglomerativeClusteringModel) Labels() []int { return parallel.Widen(query.OrZero(m).labels) }

// NClusters returns the number of clusters.
func (m *AgglomerativeClusteringModel) NClusters() int { return query.OrZero(m).clusters }

// NLeaves returns the number of rows.
func (m *AgglomerativeClusteringModel) NLeaves() int { return len(query.OrZero(m).labels) }

// Children returns the two nodes that each merge joins, from the lowest merge up. With n rows, the nodes below n are rows,
// and merge i makes node n + i.
func (m *AgglomerativeClusteringModel) Children() [][2]int {
	flat := query.OrZero(m).tree.children
	children := make([][2]int, len(flat)/2)
	for at, child := range flat {
		children[at/2][at%2] = int(child)
	}
	return children
}

// Distances returns the distance between the children of each merge. They never decrease.
func (m *AgglomerativeClusteringModel) Distances() []float64 {
	return append([]float64(nil), query.OrZero(m).tree.distances...)
}

// LinkageMatrix returns the merges as SciPy's linkage does, and as package plot draws them. Each is a row of four: the lesser
// child, the greater, their distance, and the number of rows in both.
func (m *AgglomerativeClusteringModel) LinkageMatrix() *mat.Dense {
	tree, n := query.OrZero(m).tree, m.NLeaves()
	if n == 0 {
		return new(mat.Dense)
	}
	z := mat.NewDense(n-1, 4, nil)
	size := func(node int32) float64 {
		if int(node) < n {
			return 1
		}
		return z.At(int(node)-n, 3)
	}
	for i, distance := range tree.distances {
		a, b := tree.children[2*i], tree.children[2*i+1]
		copy(z.RawRowView(i), []float64{float64(min(a, b)), float64(max(a, b)), distance, size(a) + size(b)})
	}
	return z
}

// Cut returns the model that a fit with this NClusters would give. It only cuts the tree again.
func (m *AgglomerativeClusteringModel) Cut(nClusters int) (*AgglomerativeClusteringModel, error) {
	if nClusters < 1 && query.OrZero(m).labels != nil { // as a setting, zero would select the default
		return nil, fmt.Errorf("AgglomerativeClustering.Cut: %w", &data.SettingError{Field: "NClusters", Value: nClusters, Want: "at least 1"})
	}
	return m.recut("Cut", nClusters, nil)
}

// CutAt returns the model that a fit with this DistanceThreshold would give. It only cuts the tree again.
func (m *AgglomerativeClusteringModel) CutAt(distanceThreshold float64) (*AgglomerativeClusteringModel, error) {
	return m.recut("CutAt", 0, &distanceThreshold)
}

func (m *AgglomerativeClusteringModel) recut(method string, clusters int, threshold *float64) (*AgglomerativeClusteringModel, error) {
	cut := *query.OrZero(m)
	cut.settings.NClusters, cut.settings.DistanceThreshold = clusters, threshold
	err := hostmemory.Catch(func() error {
		if cut.labels == nil {
			return data.ErrNotFitted
		}
		err := estimator.Describe(&cut).ResolveSettings(context.Background(), len(cut.labels))
		if err == nil {
			cut.label()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("AgglomerativeClustering.%s: %w", method, err)
	}
	return &cut, nil
}

// label cuts the tree as the settings say.
func (m *AgglomerativeClusteringModel) label() {
	if m.clusters = m.settings.NClusters; m.settings.DistanceThreshold != nil {
		m.clusters = m.tree.clustersBelow(*m.settings.DistanceThreshold)
	}
	m.labels = m.tree.cut(m.clusters)
}

func (m *AgglomerativeClusteringModel) describe() estimator.Spec {
	s := &m.settings
	return estimator.Spec{
		Task: estimator.Clustering,
		Params: param.List{
			{Name: "n_clusters", Field: &s.NClusters, Default: 2, Unless: func() bool { return s.DistanceThreshold != nil }, Range: param.Positive, Also: param.OrNull()},
			{Name: "distance_threshold", Field: &s.DistanceThreshold, Range: param.NotNegative, Also: param.OrNull()},
			{Name: "linkage", Field: &s.Linkage, Default: WardLinkage, Choices: param.Words(WardLinkage, CompleteLinkage, AverageLinkage, SingleLinkage)},
			estimator.MetricParam(&s.Metric),
			param.IgnoredFlag("compute_distances"), param.OnlyDefault("connectivity", nil), param.OnlyDefault("memory", nil),
			{Name: "compute_full_tree", Field: new(bool), Also: []param.Spelling{{JSON: "auto"}}, Role: param.Ignored},
		},
		State: []estimator.Attribute{
			estimator.Scalar("n_features_in", &m.cols).Hidden(),
			estimator.Stored(modelfile.Bind("children", &m.tree.children, new(len(m.tree.distances)), new(2))),
			estimator.Derived("children", m.Children),
			estimator.Vector("distances", &m.tree.distances),
			estimator.Derived("labels", m.Labels), estimator.Derived("n_clusters", m.NClusters), estimator.Derived("n_leaves", m.NLeaves),
		},
		Resolve: func(_ context.Context, rows int) error { return s.resolve(cmp.Or(rows, m.tree.leaves())) },
		Restore: func() error {
			err := m.tree.check()
			if err == nil {
				m.label()
			}
			return err
		},
	}
}
