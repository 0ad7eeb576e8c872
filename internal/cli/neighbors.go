package cli

import (
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

var nearestNeighbors = define("NearestNeighbors", search, unsupervised(neighbors.NearestNeighbors.Fit),
	func(p *params, n *neighbors.NearestNeighbors) {
		p.take("n_neighbors", positive(&n.NNeighbors))
		takeSearch(p, &n.Metric, data.InnerProduct)
	},
	func(m *neighbors.NearestNeighborsModel) []field { return []field{{"n_samples_fit", m.NSamplesFit()}} })

var kNeighborsClassifier = define("KNeighborsClassifier", classification, classifier(neighbors.KNeighborsClassifier.Fit),
	func(p *params, k *neighbors.KNeighborsClassifier) { takeVote(p, &k.NNeighbors, &k.Weights, &k.Metric) },
	func(m *neighbors.KNeighborsClassifierModel) []field {
		return []field{{"classes", m.Classes()}, {"n_samples_fit", m.NSamplesFit()}}
	})

var kNeighborsRegressor = define("KNeighborsRegressor", regression, regressor(neighbors.KNeighborsRegressor.FitMulti),
	func(p *params, k *neighbors.KNeighborsRegressor) { takeVote(p, &k.NNeighbors, &k.Weights, &k.Metric) },
	func(m *neighbors.KNeighborsRegressorModel) []field {
		return []field{{"n_samples_fit", m.NSamplesFit()}}
	})

func takeVote(p *params, voters *int, weights *neighbors.Weights, metric *data.Metric) {
	p.take("n_neighbors", positive(voters))
	p.take("weights", word(weights, neighbors.Uniform, neighbors.Distance), null)
	takeSearch(p, metric, data.InnerProduct)
}

// takeSearch takes the parameters of scikit-learn's search for neighbours.
func takeSearch(p *params, metric *data.Metric, more ...data.Metric) {
	takeMetric(p, metric, more...)
	p.allow("algorithm", oneOf("auto", "brute", "kd_tree", "ball_tree"))
	p.allow("leaf_size", positive(new(int)))
	p.allowJobs()
}

func takeMetric(p *params, metric *data.Metric, more ...data.Metric) {
	p.take("metric", word(metric, append([]data.Metric{data.Euclidean, data.Cosine, data.Manhattan}, more...)...), oneOf("minkowski"))
	var power int
	p.takeSynonym("p", integer(&power, 1, 2), null)
	if power == 1 && *metric == "" { // as in scikit-learn, p belongs to minkowski, its default metric
		*metric = data.Manhattan
	} else if power == 1 && *metric != data.Manhattan {
		p.refuse("p is 1, which is the manhattan metric, but metric is %q", *metric)
	}
}
