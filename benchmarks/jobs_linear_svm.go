package main

import (
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/svm"
)

// linearSVMJobs have the rows of the jobs of logistic regression and Ridge.
func linearSVMJobs() []job {
	return []job{
		linearSVMJob(svm.SquaredHingeLoss, 2).on("linear-svc", "table").withTarget("_classes"),
		linearSVMJob(svm.SquaredHingeLoss, 10).on("linear-svc-10", "table").withTarget("_classes10"),
		linearSVMJob(svm.HingeLoss, 2).on("linear-svc-hinge", "table").withTarget("_classes"),
		linearSVMJob(svm.EpsilonInsensitiveLoss, 0).on("linear-svr", "table").withTarget("_y"),
		linearSVMJob(svm.SquaredHingeLoss, 10).on("linear-svc-text", "text").withTarget("_y").first(500_000),
		linearSVMJob(svm.SquaredHingeLoss, 20).on("linear-svc-documents", documents).withTarget("_y"),
		linearSVMJob(svm.HingeLoss, 2).on("linear-svc-hinge-documents", documents).withTarget("_y"),
	}
}

// linearSVMJob is a regression if it has no classes.
func linearSVMJob(loss svm.Loss, count int) job {
	type fitted interface {
		linearModel
		NIter() int
	}
	return job{
		peers: []string{"sklearn"}, lossName: "objective", relativeSlack: 1e-8,
		prepare: func(_ context.Context, in inputs) (task, error) {
			fit := func(ctx context.Context, in inputs) (fitted, error) {
				return svm.LinearSVR{Loss: loss}.Fit(ctx, in.x, in.y)
			}
			if count > 0 {
				classes, settings := in.classes(count), svm.LinearSVC{Loss: loss}
				if loss == svm.HingeLoss && in.x.IsSparse() {
					settings.Tol = new(1e-6) // since such a fit ends at a gap of Tol/100, and is judged to 1e-8
				}
				fit = func(ctx context.Context, in inputs) (fitted, error) {
					return settings.Fit(ctx, in.x, classes)
				}
			}
			return task{words: []any{"linear-svm", loss, count}, run: func(ctx context.Context, in inputs) (func() outcome, error) {
				model, err := fit(ctx, in)
				return func() outcome {
					return outcome{result: withIntercepts(model), remark: fmt.Sprintf("%d iterations", model.NIter())}
				}, err
			}}, nil
		},
	}
}
