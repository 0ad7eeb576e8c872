package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/covariance"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/estimators"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/neighbors"
	"github.com/gpuaccel/gpuaccel/preprocessing"
)

// covarianceJobs also has those of learning in batches, and of the local outlier factor.
func covarianceJobs() []job {
	return []job{
		precisionJob(covariance.EmpiricalCovariance{}, "EmpiricalCovariance").on("covariance", "table"),
		precisionJob(covariance.LedoitWolf{}, "LedoitWolf").on("ledoit-wolf", "table"),
		mahalanobisJob().on("mahalanobis", "table"),
		incrementalPCAJob(32, 10_000).on("incremental-pca", "table"),
		incrementalPCAJob(32, 50).on("incremental-pca-50", "table").first(200_000),
		scalerBatchesJob(10_000).on("scaler-batches", "table"),
		precisionJob(covariance.LedoitWolf{}, "LedoitWolf").on("ledoit-wolf-text", "text"),
		incrementalPCAJob(50, 1000).on("incremental-pca-text4096", "text4096").first(20_000),
		localOutliersJob().on("lof-low", "low"),
		localOutliersJob().on("lof-text", "text128").first(200_000),
		localOutliersJob().on("lof-duplicates", "duplicates").first(200_000).against(), // where scikit-learn's factors are 1e10
	}
}

type gaussianModel interface {
	Location() []float64
	Precision() *mat.Dense
}

func precisionJob[M gaussianModel](settings estimators.Unsupervised[M], name string) job {
	return job{
		peers: []string{"sklearn"}, lossName: "-log-likelihood", slack: 1e-4,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := settings.Fit(ctx, in.x)
			precision := model.Precision()
			return func() outcome {
				var joined mat.Dense
				joined.Stack(mat.NewDense(1, len(model.Location()), model.Location()), precision)
				return outcome{result: &joined}
			}, err
		}, "precision", name),
	}
}

// mahalanobisJob fits the rows, and then measures them all.
func mahalanobisJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "mean distance", relativeSlack: 1e-4, twoSided: true,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := covariance.EmpiricalCovariance{}.Fit(ctx, in.x)
			if err != nil {
				return nil, err
			}
			distances, err := model.Mahalanobis(ctx, in.x)
			return func() outcome { return outcome{result: mat.NewVecDense(len(distances), distances)} }, err
		}, "mahalanobis"),
	}
}

// inBatches is the prepare of a job that gives a PartialFit this many rows at a time, always from host memory. finish is timed too.
func inBatches[M any](size int, partialFit func(context.Context, *M, mat.Matrix, ...data.FitOption) (*M, error), finish func(*M) mat.Matrix, words ...any) func(context.Context, inputs) (task, error) {
	return func(_ context.Context, host inputs) (task, error) {
		rows := matrix.Of(host.x)
		return task{words: append(words, size), run: func(ctx context.Context, _ inputs) (_ func() outcome, err error) {
			var model *M
			for first, n := 0, rows.Shape().Rows; first < n; first += size {
				if model, err = partialFit(ctx, model, matrix.Wrap[data.Matrix](rows.Slice(first, min(size, n-first)))); err != nil {
					return nil, err
				}
			}
			result := finish(model)
			return func() outcome { return outcome{result: result} }, nil
		}}, nil
	}
}

func incrementalPCAJob(components, batchRows int) job {
	finish := func(m *decomposition.IncrementalPCAModel) mat.Matrix { return m.Components() }
	return job{
		peers: []string{"sklearn"}, lossName: "variance left", relativeSlack: 1e-5,
		prepare: inBatches(batchRows, decomposition.IncrementalPCA{NComponents: components}.PartialFit, finish, "incremental-pca", components),
	}
}

func scalerBatchesJob(batchRows int) job {
	j := scalerJob()
	finish := func(m *preprocessing.StandardScalerModel) mat.Matrix {
		return mat.NewDense(1, m.NFeaturesIn(), m.Mean())
	}
	j.prepare = inBatches(batchRows, preprocessing.StandardScaler{}.PartialFit, finish, "scaler-batches")
	return j
}

func localOutliersJob() job {
	return job{
		peers: []string{"sklearn"}, lossName: "mean factor", relativeSlack: 1e-5, twoSided: true, sameBits: true,
		prepare: always(func(ctx context.Context, in inputs) (func() outcome, error) {
			model, err := neighbors.LocalOutlierFactor{}.Fit(ctx, in.x)
			return func() outcome {
				scores := mat.NewVecDense(model.NSamplesFit(), model.NegativeOutlierFactor())
				return outcome{result: scores, remark: fmt.Sprintf("the worst score is %.3g", mat.Min(scores))}
			}, err
		}, "lof"),
	}
}
