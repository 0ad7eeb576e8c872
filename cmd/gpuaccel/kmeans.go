package main

import (
	"context"
	"encoding"
	"fmt"
	"io"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

var kMeans = estimator{
	name:       "KMeans",
	configure:  configureKMeans,
	fieldNames: strings.NewReplacer("NClusters", "n_clusters", "InitCenters", "init"),
	load: func(encoded []byte) (model, error) {
		m := new(cluster.KMeansModel)
		err := m.UnmarshalBinary(encoded)
		return kMeansModel(m), err
	},
}

// takeKMeans takes the parameters that MiniBatchKMeans has too.
func takeKMeans(p *params) (k cluster.KMeans) {
	p.take("n_clusters", positive(&k.NClusters))
	p.take("init", word(&k.Init, cluster.KMeansPlusPlus, cluster.Random), matrix(&k.InitCenters))
	p.take("n_init", word(new(string), "auto"), positive(&k.NInit))
	p.take("max_iter", positive(&k.MaxIter))
	p.take("tol", notNegative(&k.Tol))
	p.take("random_state", integer(&k.RandomState, 0, math.MaxUint32), null)
	return k
}

func warnOfOneRun(k cluster.KMeans, stderr io.Writer) {
	if k.InitCenters != nil && k.NInit > 1 {
		fmt.Fprintf(stderr, "gpuaccel: init gives the centres, so there is one run, not n_init=%d\n", k.NInit)
	}
}

func configureKMeans(p *params, stderr io.Writer) fitFunc {
	k := takeKMeans(p)
	p.take("algorithm", word(new(string), "lloyd", "elkan")) // the same result either way
	p.take("copy_x", boolean(new(bool)))                     // X is never written to
	progress := p.takeVerbose(stderr)
	return func(ctx context.Context, t training) (model, error) {
		warnOfOneRun(k, stderr)
		m, err := k.Fit(ctx, t.x, data.WithWeights(t.weights), progress)
		if err != nil {
			return model{}, err
		}
		return kMeansModel(m), nil
	}
}

func kMeansModel(m *cluster.KMeansModel) model {
	return centroidModel(m, func() (params, attributes []field) { return kMeansParams(m.Settings()), nil })
}

func kMeansParams(k cluster.KMeans) []field {
	var start any = k.Init
	if k.InitCenters != nil {
		start = k.InitCenters
	}
	return []field{
		{"n_clusters", k.NClusters}, {"init", start}, {"n_init", k.NInit},
		{"max_iter", k.MaxIter}, {"tol", *k.Tol}, {"random_state", k.RandomState},
	}
}

// centroids is what the models of KMeans and MiniBatchKMeans share.
type centroids interface {
	encoding.BinaryMarshaler
	Placement() accel.Placement
	ClusterCenters() *mat.Dense
	Labels() []int
	Inertia() float64
	NIter() int
	NFeaturesIn() int
	Converged() bool
	Predict(context.Context, mat.Matrix) ([]int, error)
	Transform(context.Context, mat.Matrix) (*data.Matrix, error)
}

// centroidModel adds the shared attributes to what describe gives.
func centroidModel(m centroids, describe func() (params, attributes []field)) model {
	return model{
		marshal:   m.MarshalBinary,
		placement: m.Placement(),
		summary:   []field{{"iterations", m.NIter()}, convergence(m.Converged()), {"inertia", m.Inertia()}},
		result:    func() output { return labelsOutput(m.Labels()) },
		methods:   map[string]method{"predict": givingLabels(m.Predict), "transform": givingMatrix(m.Transform)},
		describe: func() (params, attributes []field) {
			params, own := describe()
			return params, append([]field{
				{"cluster_centers", m.ClusterCenters()}, {"labels", m.Labels()},
				{"inertia", m.Inertia()}, {"n_iter", m.NIter()}, {"n_features_in", m.NFeaturesIn()},
			}, own...)
		},
	}
}
