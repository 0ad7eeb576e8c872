package main

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/svm"
)

func kernelMachineJobs() []job {
	// The objective of 200,000 rows would take minutes to judge, and scikit-learn an hour to reach.
	large := machineJob(2, 1, "violation").against()
	large.lossName, large.maxLoss = "worst KKT violation", 1e-3
	return []job{
		machineJob(2, 1, "objective").on("svc", "text128").withTarget("_y").first(20_000),
		large.on("svc-large", "text128").withTarget("_y").first(200_000),
		machineJob(10, 1, "objective").on("svc-10", "text128").withTarget("_y").first(20_000),
		machineJob(0, 1, "objective").on("svr", "short").withTarget("_y"),
		machineJob(2, 100, "objective").on("svc-waves", "waves").withTarget("_classes"),
		machineJob(0, 10, "objective").on("svr-waves", "waves").withTarget("_y"),
	}
}

// machineJob fits an SVC to so many classes, or for none an SVR. machines.py has the form of the result.
func machineJob(classes int, c float64, judge string) job {
	prepare := func(_ context.Context, host inputs) (task, error) {
		fit := func(ctx context.Context, x mat.Matrix) (machine, error) { return svm.SVR{C: c}.Fit(ctx, x, host.y) }
		if classes > 0 {
			labels := host.classes(classes)
			fit = func(ctx context.Context, x mat.Matrix) (machine, error) { return svm.SVC{C: c}.Fit(ctx, x, labels) }
		}
		return task{words: []any{"machine", classes, c, judge}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := fit(ctx, in.x)
			return func() outcome { return dualsOf(model, len(host.y)) }, err
		}}, nil
	}
	return job{peers: []string{"sklearn"}, lossName: "dual objective / (C rows)", slack: 1e-6, sameBits: true, prepare: prepare}
}

type machine interface {
	Support() []int
	DualCoef() *mat.Dense
	Intercept() []float64
	NIter() int
	Converged() bool
}

func dualsOf(m machine, rows int) outcome {
	coef, support := m.DualCoef(), m.Support()
	width := max(coef.RawMatrix().Rows, 1)
	result := mat.NewDense(rows+1, width, nil)
	for i, row := range support {
		mat.Col(result.RawRowView(row), i, coef)
	}
	result.SetRow(rows, slices.Repeat(m.Intercept()[:1], width))
	return outcome{result: result, remark: fmt.Sprintf("%d support vectors, %d steps, converged: %v", len(support), m.NIter(), m.Converged())}
}
