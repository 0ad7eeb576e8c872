package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/modelfile"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
)

func (m *HDBSCANModel) describe() estimator.Spec {
	s, tree := &m.settings, &m.flat.condensedTree
	return estimator.Spec{
		Task: estimator.Clustering,
		Params: append(param.List{
			{Name: "min_cluster_size", Field: &s.MinClusterSize, Default: 5, Range: param.AtLeast(2)},
			{Name: "min_samples", Field: &s.MinSamples, Range: param.Positive, Also: param.OrNull()},
			{Name: "cluster_selection_epsilon", Field: &s.ClusterSelectionEpsilon, Range: param.NotNegative},
			{Name: "max_cluster_size", Field: &s.MaxClusterSize, Range: param.Positive, Also: param.OrNull()},
			estimator.MetricParam(&s.Metric),
			{Name: "alpha", Field: &s.Alpha, Default: 1, Range: param.Between(1e-6, 1e6), OmitDefault: true},
			{Name: "cluster_selection_method", Field: &s.ClusterSelectionMethod, Default: ExcessOfMass, Choices: param.Words(ExcessOfMass, Leaf)},
			{Name: "allow_single_cluster", Field: &s.AllowSingleCluster},
			param.IgnoredFlag("copy").OrUnset("warn"), param.OnlyDefault("store_centers", nil),
		}, estimator.SearchParams(&s.Metric)...),
		State: []estimator.Attribute{
			estimator.Stored(modelfile.BindRows("x32", "x64", &m.rows)...),
			estimator.Stored(modelfile.Bind("core_keys", &m.cores), modelfile.Bind("row_clusters", &tree.rowClusters), modelfile.Bind("row_lambdas", &tree.rowLambdas),
				modelfile.Bind("cluster_parents", &tree.parents), modelfile.Bind("cluster_lambdas", &tree.births)),
			estimator.Derived("labels", m.Labels), estimator.Derived("probabilities", m.Probabilities),
			estimator.Derived("outlier_scores", m.OutlierScores), estimator.Derived("n_clusters", m.NClusters),
			estimator.Derived("condensed_tree", m.shownTree),
		},
		Resolve: func(_ context.Context, rows int) error { return s.resolve(cmp.Or(rows, m.rows.Rows)) },
		Restore: m.restore,
	}
}

func (h *HDBSCAN) resolve(rows int) error {
	switch h.MinSamples = cmp.Or(h.MinSamples, h.MinClusterSize); {
	case h.MaxClusterSize > 0 && h.ClusterSelectionMethod == Leaf:
		return &data.SettingError{Field: "MaxClusterSize", Value: h.MaxClusterSize, Want: `zero when ClusterSelectionMethod is "leaf"`}
	case rows < 2:
		return fmt.Errorf("%w: X has one row, and a hierarchy needs two", data.ErrInvalidInput)
	case h.MinSamples > rows:
		return &data.SettingError{Field: "MinSamples", Value: h.MinSamples, Want: fmt.Sprintf("at most %d, the number of rows", rows)}
	default:
		return nil
	}
}

// restore checks the condensed tree, and selects its clusters again.
func (m *HDBSCANModel) restore() error {
	if err := modelfile.RestoreRows(&m.rows); err != nil {
		return err
	}
	tree, n := m.flat.condensedTree, m.rows.Rows
	clusters := len(tree.parents)
	if len(m.cores) != n || len(tree.rowClusters) != n || len(tree.rowLambdas) != n || clusters == 0 || len(tree.births) != clusters {
		return errors.New("its arrays differ in length")
	}
	for cluster, parent := range tree.parents {
		if int(parent) >= cluster || parent < -1 || parent == -1 && cluster > 0 {
			return fmt.Errorf("cluster %d has the parent %d", cluster, parent)
		}
	}
	if slices.Min(tree.rowClusters) < 0 || int(slices.Max(tree.rowClusters)) >= clusters {
		return errors.New("a row is in a cluster that it does not have")
	}
	if !(min(slices.Min(m.cores), slices.Min(tree.rowLambdas), slices.Min(tree.births)) >= 0) || math.IsInf(slices.Max(m.cores), 1) {
		return errors.New("a distance is negative or not a number")
	}
	m.cols, m.corpus, m.flat = m.rows.Cols, backend.NewCorpus(matrix.OnHost(m.rows), estimator.Metric(m.settings.Metric)), m.settings.selectClusters(tree, m.rows.Shape)
	return nil
}

// shownEdge is a CondensedEdge as "gpuaccel inspect" shows it, with the names of Python's hdbscan package.
type shownEdge struct {
	Parent    int `json:"parent"`
	Child     int `json:"child"`
	Lambda    any `json:"lambda_val"`
	ChildSize int `json:"child_size"`
}

func (m *HDBSCANModel) shownTree() (edges []shownEdge) {
	for _, e := range m.CondensedTree() {
		edges = append(edges, shownEdge{e.Parent, e.Child, estimator.JSONNumber(e.Lambda), e.ChildSize})
	}
	return edges
}
