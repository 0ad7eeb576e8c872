package cluster

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
)

// KMeansModel is the result of [KMeans.Fit]. It never changes, holds no device memory, and is safe
// for concurrent use. Its methods return copies.
type KMeansModel struct {
	centroids
	settings KMeans
}

// NewKMeansModel serves centres that were found elsewhere, one a row: the cluster_centers_ of
// scikit-learn's KMeans or MiniBatchKMeans. The model has the default settings but for NClusters, and
// no labels, inertia or iterations.
func NewKMeansModel(centers mat.Matrix) (_ *KMeansModel, err error) {
	m := &KMeansModel{centroids: centroids{run: run{converged: true}}}
	m.centers, m.settings.NClusters, m.cols, err = estimator.HostCopy(context.Background(), "centers", centers)
	return estimator.New(m, err)
}

func (m *KMeansModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.centroids.describe(seedingSettings{&s.NClusters, &s.Init, &s.InitCenters, &s.NInit, 10})
	spec.Supports = estimator.OfRowSums
	spec.Params = append(spec.Params, param.List{
		{Name: "max_iter", Field: &s.MaxIter, Default: 300, Range: param.Positive},
		{Name: "tol", Field: &s.Tol, Default: 1e-4, Range: param.NotNegative},
		param.RandomState(&s.RandomState),
		param.IgnoredChoice("algorithm", "lloyd", "elkan"), param.IgnoredFlag("copy_x"),
	}...)
	spec.Restore = func() error { return m.restore(s.NClusters, s.MaxIter) }
	return spec
}
