package main

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
)

var miniBatchKMeans = estimator{
	name:       "MiniBatchKMeans",
	configure:  configureMiniBatch,
	fieldNames: kMeans.fieldNames,
	load: func(encoded []byte) (model, error) {
		m := new(cluster.MiniBatchKMeansModel)
		err := m.UnmarshalBinary(encoded)
		return miniBatchModel(m), err
	},
}

func configureMiniBatch(p *params, stderr io.Writer) fitFunc {
	shared := takeKMeans(p)
	k := cluster.MiniBatchKMeans{
		NClusters: shared.NClusters, Init: shared.Init, InitCenters: shared.InitCenters, NInit: shared.NInit,
		MaxIter: shared.MaxIter, Tol: *cmp.Or(shared.Tol, new(0.0)), RandomState: shared.RandomState,
	}
	patience := func(value any) bool {
		k.MaxNoImprovement = new(math.MaxInt) // which is what null means
		return value == nil || integer(k.MaxNoImprovement, 0, math.MaxInt).accept(value)
	}
	p.take("batch_size", positive(&k.BatchSize))
	p.take("init_size", positive(&k.InitSize), null)
	p.take("max_no_improvement", form{"an integer of at least 0 or null", patience})
	p.take("reassignment_ratio", notNegative(&k.ReassignmentRatio))
	computeLabels := true
	p.take("compute_labels", boolean(&computeLabels))
	progress := p.takeVerbose(stderr)
	return func(ctx context.Context, t training) (model, error) {
		if k.NoLabels = !computeLabels; k.NoLabels && t.wantsResult {
			return model{}, usagef("--result needs the labels, and compute_labels is false")
		}
		warnOfOneRun(shared, stderr)
		m, err := k.Fit(ctx, t.x, data.WithWeights(t.weights), progress)
		if err != nil {
			return model{}, err
		}
		return miniBatchModel(m), nil
	}
}

func miniBatchModel(m *cluster.MiniBatchKMeansModel) model {
	return centroidModel(m, func() (params, attributes []field) {
		k := m.Settings()
		unless := func(value, none int) any {
			if value == none {
				return nil
			}
			return value
		}
		params = kMeansParams(cluster.KMeans{
			NClusters: k.NClusters, Init: k.Init, InitCenters: k.InitCenters, NInit: k.NInit,
			MaxIter: k.MaxIter, Tol: &k.Tol, RandomState: k.RandomState,
		})
		return append(params, []field{
			{"batch_size", k.BatchSize}, {"compute_labels", !k.NoLabels}, {"init_size", unless(k.InitSize, 0)},
			{"max_no_improvement", unless(*k.MaxNoImprovement, math.MaxInt)}, {"reassignment_ratio", *k.ReassignmentRatio},
		}...), []field{{"n_steps", m.NSteps()}}
	})
}
