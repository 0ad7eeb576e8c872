package cli

import (
	"math"

	"github.com/gpuaccel/gpuaccel/cluster"
)

var dbscan = define("DBSCAN", clustering, unsupervised(cluster.DBSCAN.Fit),
	func(p *params, d *cluster.DBSCAN) {
		p.take("eps", aboveZero(&d.Eps))
		p.take("min_samples", positive(&d.MinSamples))
		takeSearch(p, &d.Metric)
	},
	func(m *cluster.DBSCANModel) []field {
		return []field{{"labels", m.Labels()}, {"core_sample_indices", m.CoreSampleIndices()}, {"n_clusters", m.NClusters()}}
	})

var hdbscan = define("HDBSCAN", clustering, unsupervised(cluster.HDBSCAN.Fit),
	func(p *params, h *cluster.HDBSCAN) {
		p.take("min_cluster_size", integer(&h.MinClusterSize, 2, math.MaxInt))
		p.take("min_samples", positive(&h.MinSamples), null)
		p.take("cluster_selection_epsilon", notNegative(&h.ClusterSelectionEpsilon))
		p.take("max_cluster_size", positive(&h.MaxClusterSize), null)
		p.take("alpha", aboveZero(&h.Alpha))
		p.take("cluster_selection_method", word(&h.ClusterSelectionMethod, cluster.ExcessOfMass, cluster.Leaf))
		p.take("allow_single_cluster", boolean(&h.AllowSingleCluster))
		takeSearch(p, &h.Metric)
		p.allow("copy", anyBoolean())
	},
	func(m *cluster.HDBSCANModel) []field {
		return []field{
			{"labels", m.Labels()}, {"probabilities", m.Probabilities()}, {"outlier_scores", m.OutlierScores()},
			{"n_clusters", m.NClusters()}, {"condensed_tree", condensedTree(m)},
		}
	})

type condensedEdge struct {
	Parent    int `json:"parent"`
	Child     int `json:"child"`
	Lambda    any `json:"lambda_val"`
	ChildSize int `json:"child_size"`
}

func condensedTree(m *cluster.HDBSCANModel) (edges []condensedEdge) {
	for _, e := range m.CondensedTree() {
		edges = append(edges, condensedEdge{e.Parent, e.Child, jsonNumber(e.Lambda), e.ChildSize})
	}
	return edges
}
