package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/param"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
)

// MiniBatchKMeansModel is the result of [MiniBatchKMeans.Fit] or [MiniBatchKMeans.PartialFit]. It
// never changes, holds no device memory, and is safe for concurrent use. Its methods return copies.
//
// After PartialFit, its labels and inertia are those of the last batch. With NoLabels it has no
// labels, and its inertia is estimated from the batches. A loaded model goes on learning exactly as the
// saved one would.
type MiniBatchKMeansModel struct {
	centroids
	batchHistory
	settings MiniBatchKMeans
}

// NSteps returns the number of batches that the model has learnt from.
func (m *MiniBatchKMeansModel) NSteps() int { return query.OrZero(m).steps }

func (m *MiniBatchKMeansModel) describe() estimator.Spec {
	s := &m.settings
	spec := m.centroids.describe(seedingSettings{&s.NClusters, &s.Init, &s.InitCenters, &s.NInit, 3})
	spec.Supports = estimator.Weights | estimator.Streaming
	spec.Params = append(spec.Params, param.List{
		{Name: "max_iter", Field: &s.MaxIter, Default: 100, Range: param.Positive},
		{Name: "tol", Field: &s.Tol, Range: param.NotNegative},
		param.RandomState(&s.RandomState),
		{Name: "batch_size", Field: &s.BatchSize, Default: 1024, Range: param.Positive},
		{Name: "init_size", Field: &s.InitSize, Range: param.Positive, Also: param.OrNull()},
		{Name: "max_no_improvement", Field: &s.MaxNoImprovement, Default: 10, Range: param.NotNegative, Also: []param.Spelling{{Value: math.MaxInt}}},
		{Name: "reassignment_ratio", Field: &s.ReassignmentRatio, Default: 0.01, Range: param.NotNegative},
		{Name: "compute_labels", Field: &s.NoLabels, Inverted: true},
	}...)
	spec.State = append(spec.State, estimator.PlacementAt(&m.placement), estimator.Vector("counts", &m.counts).Hidden(),
		estimator.Scalar("n_steps", &m.steps), estimator.Scalar("n_since_last_reassign", &m.sinceReassign).Hidden())
	spec.Restore = func() error {
		if m.steps < 1 || m.sinceReassign < 0 {
			return fmt.Errorf("it took %d steps, and has seen %d rows since it last moved a centre", m.steps, m.sinceReassign)
		}
		return cmp.Or(m.restore(s.NClusters, s.MaxIter), estimator.CheckVector("counts", m.counts, s.NClusters, 0))
	}
	adviseOnSeeding := spec.Advise
	spec.Advise = func(wantsResult bool) (string, error) {
		if s.NoLabels && wantsResult {
			return "", errors.New("--result needs the labels, and compute_labels is false")
		}
		return adviseOnSeeding(wantsResult)
	}
	return spec
}
