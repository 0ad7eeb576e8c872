package cli

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/cluster"
)

var kMeans = define("KMeans", clustering, unsupervised(cluster.KMeans.Fit),
	func(p *params, k *cluster.KMeans) {
		p.take("n_clusters", positive(&k.NClusters))
		takeStart(p, &k.Init, &k.InitCenters, &k.NInit)
		p.take("max_iter", positive(&k.MaxIter))
		p.take("tol", optional(&k.Tol, notNegative))
		p.take("random_state", seed(&k.RandomState), null)
		p.allow("algorithm", oneOf("lloyd", "elkan"))
		p.allow("copy_x", anyBoolean())
	},
	centroidAttributes[*cluster.KMeansModel])

var miniBatchKMeans = define("MiniBatchKMeans", clustering, unsupervised(cluster.MiniBatchKMeans.Fit),
	func(p *params, k *cluster.MiniBatchKMeans) {
		p.take("n_clusters", positive(&k.NClusters))
		takeStart(p, &k.Init, &k.InitCenters, &k.NInit)
		p.take("max_iter", positive(&k.MaxIter))
		p.take("tol", notNegative(&k.Tol))
		p.take("random_state", seed(&k.RandomState), null)
		p.take("batch_size", positive(&k.BatchSize))
		p.take("init_size", positive(&k.InitSize), null)
		never := func(patience *int) form { return constant(nil, patience, math.MaxInt) }
		p.take("max_no_improvement", optional(&k.MaxNoImprovement, never), optional(&k.MaxNoImprovement, count))
		p.take("reassignment_ratio", optional(&k.ReassignmentRatio, notNegative))
		p.take("compute_labels", inverted(&k.NoLabels))
		p.later(func(_ context.Context, t *training) error {
			if k.NoLabels && t.wantsResult {
				return usagef("--result needs the labels, and compute_labels is false")
			}
			return nil
		})
	},
	func(m *cluster.MiniBatchKMeansModel) []field {
		return append(centroidAttributes(m), field{"n_steps", m.NSteps()})
	})

func takeStart(p *params, method *cluster.Init, centers *mat.Matrix, runs *int) {
	p.take("init", matrixForm(centers), word(method, cluster.KMeansPlusPlus, cluster.Random), p.matrixFile("init", centers))
	p.take("n_init", oneOf("auto"), positive(runs))
	p.later(func(_ context.Context, t *training) error {
		if *centers != nil && *runs > 1 {
			t.status.warn("init gives the centres, so there is one run, not n_init=%d", *runs)
		}
		return nil
	})
}

// centroids is what the models of KMeans and MiniBatchKMeans share.
type centroids interface {
	ClusterCenters() *mat.Dense
	Labels() []int
	Inertia() float64
	NIter() int
}

func centroidAttributes[M centroids](m M) []field {
	return []field{{"cluster_centers", m.ClusterCenters()}, {"labels", m.Labels()}, {"inertia", m.Inertia()}, {"n_iter", m.NIter()}}
}
