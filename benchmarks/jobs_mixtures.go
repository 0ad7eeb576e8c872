package main

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/mixture"
)

func mixtureJobs() []job {
	return []job{
		mixtureJob(mixture.Full, 32).on("mixture", "blobs64"),
		mixtureJob(mixture.Tied, 32).on("mixture-tied", "blobs64"),
		mixtureJob(mixture.Diag, 32).on("mixture-diag", "blobs64"),
		mixtureJob(mixture.Full, 32).on("mixture-text", "text128"),
		mixtureJob(mixture.Full, 16).on("mixture-narrow", "long"),
	}
}

// mixtureJob is ten iterations from the default start, which is k-means. scikit-learn's float32 needs more than the default RegCovar.
func mixtureJob(form mixture.CovarianceType, components int) job {
	settings := mixture.GaussianMixture{NComponents: components, CovarianceType: form, MaxIter: new(10), Tol: new(0.0), RegCovar: new(1e-4)}
	run := func(ctx context.Context, in inputs) (func() outcome, error) {
		start, started := time.Now(), time.Duration(0)
		model, err := settings.Fit(ctx, in.x, data.WithProgress(func(p data.Progress) {
			if p.Stage != "iterating" {
				started = time.Since(start)
			}
		}))
		return func() outcome {
			return outcome{result: componentRows(model), remark: fmt.Sprintf("k-means ended at %.1f ms", milliseconds(started))}
		}, err
	}
	return job{
		peers: []string{"sklearn"}, lossName: "-log-likelihood", slack: 0.2, // other seeds reach other optima
		prepare: always(run, "mixture", string(form), components, *settings.MaxIter, *settings.RegCovar),
	}
}

// componentRows returns a row for each component: its weight, its mean and its covariance.
func componentRows(m *mixture.GaussianMixtureModel) mat.Matrix {
	covariances, means := m.Covariances().RawMatrix().Data, m.Means()
	size := len(covariances) / m.NComponents()
	if m.Settings().CovarianceType == mixture.Tied {
		size = len(covariances)
	}
	var values []float64
	for k, weight := range m.Weights() {
		values = append(append(append(values, weight), means.RawRowView(k)...), covariances[k*size%len(covariances):][:size]...)
	}
	return mat.NewDense(m.NComponents(), len(values)/m.NComponents(), values)
}
