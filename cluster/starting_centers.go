package cluster

import (
	"context"
	"math/rand/v2"

	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// startingCenters is estimator.Spec.Centers. Its first run is that of KMeans with the same seed.
func startingCenters(ctx context.Context, p estimator.Problem, request estimator.CenterRequest) (all [][]float64, err error) {
	m := &KMeansModel{settings: KMeans{NClusters: request.Clusters, Init: Init(request.Init), NInit: request.Runs}}
	if err := estimator.Describe(m).ResolveSettings(ctx, p.Rows); err != nil {
		return nil, err
	}
	k := m.settings
	if !request.Iterate {
		k.MaxIter = 0
	}
	report := func(stage string, done, total int) { p.Report("k-means "+stage, done, total) }
	err = estimator.Solve(ctx, p, backend.KMeans(), k.work(p.Shape), func(rows ops.KMeans) error {
		magnitudes, err := rows.Magnitudes()
		if err == nil {
			err = magnitudes.CheckFit()
		}
		if err == nil {
			all, err = k.eachRun(problem{rows: rows, group: p.Input.Group, n: p.Rows, cols: p.Cols, sparse: p.Sparse, weights: p.Weights, report: report}, request.Seed)
		}
		return err
	})
	return all, err
}

// eachRun returns the centres of each of NInit runs. With no iterations, those are their seeds.
func (k KMeans) eachRun(p problem, seed uint64) (all [][]float64, err error) {
	var tolerance float64
	if k.MaxIter > 0 {
		tolerance, err = p.tolerance(*k.Tol)
	}
	for random := rand.New(rand.NewPCG(seed, 0)); err == nil && len(all) < k.NInit; {
		var found run
		if found.centers, err = k.firstCenters(p, random); err == nil && k.MaxIter > 0 {
			found, err = p.lloyd(found.centers, k.MaxIter, tolerance, false)
		}
		all = append(all, found.centers)
	}
	return all, err
}
