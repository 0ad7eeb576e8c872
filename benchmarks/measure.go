package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/gpu"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
)

// result is one runner on one job. A time of zero was not measured.
type result struct {
	runner     string
	ResidentMS float64 `json:"resident_ms"`
	HostMS     float64 `json:"host_ms"`
	centers    mat.Matrix
	quality    float64

	// Ours alone:
	model     *cluster.KMeansModel
	seedingMS float64
	spans     []gpu.Span
	hostShare float64 // Go memory allocated by a fit beyond its results, over the size of the input
}

// measure runs every runner that it can, and reports those that failed.
func (c config) measure(ctx context.Context, j job) (results []result, failures error) {
	path, x, err := c.workload(ctx, j.workload)
	if err != nil {
		return nil, err
	}
	for _, runner := range c.runners {
		var r result
		switch {
		case runner == "gpu":
			r, err = c.onGPU(accel.WithMode(ctx, accel.RequireGPU), j, x)
		case runner == "cpu":
			r, err = timeFits(accel.WithMode(ctx, accel.CPUOnly), j.settings(x), x, 1)
		case j.iterations == 0 && runner != "sklearn":
			continue // FlashLib has no k-means++
		default:
			r, err = c.peer(ctx, runner, j, path)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", runner, j.name, err))
			continue
		}
		r.runner, r.quality = runner, meanSquaredDistance(x, r.centers)
		results = append(results, r)
	}
	return results, failures
}

func (j job) settings(x mat.Matrix) cluster.KMeans {
	if j.iterations == 0 {
		return cluster.KMeans{NClusters: j.clusters}
	}
	n, cols := x.Dims()
	first := mat.NewDense(min(j.clusters, n), cols, nil)
	first.Copy(x)
	return cluster.KMeans{NClusters: j.clusters, InitCenters: first, MaxIter: j.iterations, Tol: new(0.0)}
}

func (c config) onGPU(ctx context.Context, j job, x *data.Matrix) (r result, err error) {
	settings := j.settings(x)
	resident, err := data.ToDevice(ctx, x)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, resident.Close()) }()
	if _, err := settings.Fit(ctx, resident); err != nil {
		return r, err
	}
	onDevice, err := timeFits(ctx, settings, resident, c.repeats)
	if err != nil {
		return r, err
	}
	var usage gpu.Usage
	if usage.Tracing = c.kernels; c.kernels {
		if _, err := settings.Fit(gpu.WithUsage(ctx, &usage), resident); err != nil {
			return r, err
		}
	}
	r, err = timeFits(ctx, settings, x, c.repeats)
	r.spans = usage.Spans
	r.ResidentMS, r.seedingMS = onDevice.HostMS, onDevice.seedingMS
	return r, err
}

// timeFits returns the fit with the median time. A fit ends with its labels and centres in host memory.
func timeFits(ctx context.Context, settings cluster.KMeans, x *data.Matrix, repeats int) (result, error) {
	n, cols := x.Dims()
	fits := make([]result, repeats)
	for i := range fits {
		r := &fits[i]
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		start := time.Now()
		model, err := settings.Fit(ctx, x, data.WithProgress(func(p data.Progress) {
			if p.Stage == "seeding" {
				r.seedingMS = time.Since(start).Seconds() * 1e3
			}
		}))
		r.HostMS = time.Since(start).Seconds() * 1e3
		if err != nil {
			return result{}, err
		}
		runtime.ReadMemStats(&after)
		results := 4*n + 8*settings.NClusters*cols
		r.hostShare = (float64(after.TotalAlloc-before.TotalAlloc) - float64(results)) / float64(4*n*cols)
		if i == 0 {
			r.model = model
		}
	}
	model := fits[0].model
	slices.SortFunc(fits, func(a, b result) int { return cmp.Compare(a.HostMS, b.HostMS) })
	median := fits[repeats/2]
	median.model, median.centers = model, model.ClusterCenters()
	return median, nil
}

// meanSquaredDistance judges centres on the last 20,000 rows, with none of the library's arithmetic.
func meanSquaredDistance(x, centers mat.Matrix) float64 {
	n, cols := x.Dims()
	c, least := mat.DenseCopyOf(centers), make([]float64, min(n, 20000))
	norms := make([]float64, c.RawMatrix().Rows)
	for j := range norms {
		norms[j] = floats.Dot(c.RawRowView(j), c.RawRowView(j))
	}
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(least), 64, func(_, start, end int) {
		row := make([]float64, cols)
		for i := start; i < end; i++ {
			mat.Row(row, n-1-i, x)
			least[i] = math.Inf(1)
			for j, norm := range norms {
				least[i] = min(least[i], norm-2*floats.Dot(row, c.RawRowView(j)))
			}
			least[i] += floats.Dot(row, row)
		}
	})
	return floats.Sum(least) / float64(len(least))
}
