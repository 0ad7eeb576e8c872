package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/ensemble"
	"github.com/gpuaccel/gpuaccel/estimators"
)

// heldOutRows is how many of a workload's last rows test a classifier, at full scale.
const heldOutRows = 200_000

type classifier interface {
	PredictProba(ctx context.Context, x mat.Matrix) (*mat.Dense, error)
}

// booster has 100 trees, each with a limit on its depth or else on its leaves.
func booster(depth, leaves int) ensemble.HistGradientBoostingClassifier {
	if depth > 0 {
		leaves = -1
	}
	return ensemble.HistGradientBoostingClassifier{MaxDepth: depth, MaxLeafNodes: leaves, EarlyStopping: new(false)}
}

// classifierJob times a fit. Its result is the probability of the second class for each row that is held out.
func classifierJob[M classifier](settings estimators.Supervised[[]int, M], words ...any) job {
	return job{sameBits: true, heldOut: heldOutRows, prepare: func(_ context.Context, host inputs) (task, error) {
		classes := host.classes(2)
		return task{words: words, queries: rowsOf(host.queries), run: func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := settings.Fit(ctx, in.x, classes)
			return func() outcome { return secondClass(model.PredictProba(ctx, host.queries)) }, err
		}}, nil
	}}
}

// secondClass keeps the last column of up to heldOutRows of the last rows. It rounds to float32, since the back ends'
// exponentials may differ in their last bit. An error gives NaN, which fails the job.
func secondClass(probabilities *mat.Dense, err error) outcome {
	if err != nil {
		return outcome{result: mat.NewVecDense(1, []float64{math.NaN()}), remark: err.Error()}
	}
	rows, _ := probabilities.Dims()
	last := mat.NewVecDense(min(rows, heldOutRows), nil)
	for i := range last.Len() {
		last.SetVec(i, float64(float32(probabilities.At(rows-last.Len()+i, 1))))
	}
	return outcome{result: last}
}

func boostingJob(depth, leaves int) job {
	j := classifierJob(booster(depth, leaves), "boosting", depth, leaves)
	j.peers, j.lossName, j.slack = []string{"xgboost", "lightgbm", "sklearn"}, "test log loss", 0.001
	return j
}

// predictionJob times the probabilities of every row, from each runner's own model of the first tenth.
func predictionJob(depth, leaves int) job {
	j := boostingJob(depth, leaves)
	j.slack = 0.002 // models of fewer rows differ more
	j.prepare = func(ctx context.Context, in inputs) (task, error) {
		fitted := rowsOf(in.x) / 10
		model, err := booster(depth, leaves).Fit(ctx, head(in.x, fitted), in.classes(2)[:fitted])
		return task{words: []any{"predict", depth, leaves, fitted}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
			probabilities, err := model.PredictProba(ctx, in.x)
			return func() outcome { return secondClass(probabilities, nil) }, err
		}}, err
	}
	return j
}

func forestJob(depth int) job {
	j := classifierJob(ensemble.RandomForestClassifier{MaxDepth: depth}, "forest", depth)
	j.peers, j.lossName, j.slack = []string{"flashlib", "sklearn"}, "1 - test accuracy", 0.003
	return j
}

// isolationJob times a fit and the scores of all its rows. Its slack allows for each runner's own random trees.
func isolationJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "1 - rank correlation with ECOD", slack: 0.05,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := ensemble.IsolationForest{}.Fit(ctx, in.x)
			if err != nil {
				return nil, err
			}
			scores, err := model.ScoreSamples(ctx, in.x)
			return func() outcome {
				last := scores[max(0, len(scores)-heldOutRows):]
				return outcome{result: mat.NewVecDense(len(last), last)}
			}, err
		}, "isolation"),
	}
}
