package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/linear"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

var (
	gridRows   = []int{100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 3e6, 1e7}
	gridShapes = []struct {
		workload       string
		cols, clusters int
	}{{"tall", 4, 8}, {"tall", 32, 64}, {"mid", 128, 1024}, {"embed", 768, 16}}
)

// method is an estimator call, and whether it is to be timed on the input at hand.
type method struct {
	name  string
	timed bool
	call  func(context.Context) error
}

// methods fits the models that its calls on x need, and lists those calls.
type methods func(ctx context.Context, x *data.Matrix, clusters int) ([]method, error)

// compareModes times each method over a grid of shapes, on both back ends and in Auto, and reports how much slower
// Auto's choice was than the faster back end.
func (list methods) compareModes(ctx context.Context, b *bench) error {
	fmt.Fprintf(b.out, "\n%-16s %9s %5s %5s %11s %11s %11s  %s\n", "method", "rows", "cols", "k", "CPU ms", "GPU ms", "Auto ms", "choice, and its time over the better")
	worst := 0.0
	for _, shape := range gridShapes {
		all, err := b.workload(ctx, shape.workload)
		if err != nil {
			return err
		}
		for _, n := range gridRows {
			x, clusters := firstRows(all, n, shape.cols), min(shape.clusters, n/4)
			if x == nil {
				break
			}
			calls, err := list(accel.WithMode(ctx, accel.RequireGPU), x, clusters)
			if err != nil {
				return err
			}
			for _, m := range slices.DeleteFunc(calls, func(m method) bool { return !m.timed }) {
				times, onGPU, err := timeModes(ctx, m.call)
				if err != nil {
					return err
				}
				chosen, name := times[0], "CPU"
				if onGPU {
					chosen, name = times[1], "GPU"
				}
				regret := chosen / min(times[0], times[1])
				worst = max(worst, regret)
				fmt.Fprintf(b.out, "%-16s %9d %5d %5d %11.3f %11.3f %11.3f  %s %.2f\n", m.name, n, shape.cols, clusters, times[0], times[1], times[2], name, regret)
			}
		}
	}
	fmt.Fprintf(b.out, "At worst, Auto's choice took %.2fx the time of the better back end.\n", worst)
	return nil
}

func kMeansMethods(ctx context.Context, x *data.Matrix, clusters int) ([]method, error) {
	const mostDistances, mostBatchedRows = 1e8, 1e5 // more rows only mean more of the same steps
	n, _ := x.Dims()
	settings, batched := cluster.KMeans{NClusters: clusters, MaxIter: 30}, cluster.MiniBatchKMeans{NClusters: clusters}
	model, err := settings.Fit(ctx, x)
	return []method{
		{"Fit", true, func(ctx context.Context) error { return second(settings.Fit(ctx, x)) }},
		{"Predict", true, func(ctx context.Context) error { return second(model.Predict(ctx, x)) }},
		{"Transform", float64(n)*float64(clusters) <= mostDistances, func(ctx context.Context) error { return second(model.Transform(ctx, x)) }},
		{"MiniBatch.Fit", n <= mostBatchedRows, func(ctx context.Context) error { return second(batched.Fit(ctx, x)) }},
	}, err
}

// otherMethods takes every second size, and leaves out those at which the CPU would take seconds.
func otherMethods(ctx context.Context, x *data.Matrix, _ int) ([]method, error) {
	n, cols := x.Dims()
	if n%3 == 0 || n*cols > 2e8 {
		return nil, nil
	}
	y, classes := make([]float64, n), make([]int, n)
	for i := range y {
		if y[i] = x.At(i, 0) + math.Sin(float64(i)); y[i] > 0 {
			classes[i] = 1
		}
	}
	ridge, ridgeErr := linear.Ridge{}.Fit(ctx, x, y)
	pca, pcaErr := decomposition.PCA{NComponents: min(cols, 32)}.Fit(ctx, x)
	nearest, nearestErr := neighbors.NearestNeighbors{}.Fit(ctx, x)
	return []method{
		{"Ridge.Fit", true, func(ctx context.Context) error { return second(linear.Ridge{}.Fit(ctx, x, y)) }},
		{"Ridge.Predict", true, func(ctx context.Context) error { return second(ridge.Predict(ctx, x)) }},
		{"Logistic.Fit", n <= 1e6, func(ctx context.Context) error { return second(linear.LogisticRegression{}.Fit(ctx, x, classes)) }},
		{"PCA.Transform", true, func(ctx context.Context) error { return second(pca.Transform(ctx, x)) }},
		{"KNeighbors", n <= 1e4, func(ctx context.Context) error { return second(nearest.KNeighbors(ctx, x, 15)) }},
		{"UMAP.Fit", n <= 1e4, func(ctx context.Context) error { return second(manifold.UMAP{}.Fit(ctx, x)) }},
		{"HDBSCAN.Fit", n <= 1e4, func(ctx context.Context) error { return second(cluster.HDBSCAN{}.Fit(ctx, x)) }},
	}, errors.Join(ridgeErr, pcaErr, nearestErr)
}

// timeModes returns milliseconds on the CPU, on the GPU and in Auto, and where Auto ran.
func timeModes(ctx context.Context, call func(context.Context) error) (times [3]float64, onGPU bool, err error) {
	const repeats, longEnough = 9, 150 * time.Millisecond
	profile := new(accel.Profile)
	for i, mode := range []accel.Mode{accel.CPUOnly, accel.RequireGPU, accel.Auto} {
		ctx := accel.WithMode(ctx, mode)
		first := ctx
		if mode == accel.Auto {
			first = accel.WithProfile(ctx, profile)
		}
		took, err := medianTime(1, func() error { return call(first) })
		if err == nil && took < longEnough {
			took, err = medianTime(min(repeats, 2+int(longEnough/took)), func() error { return call(ctx) })
		}
		if err != nil {
			return times, false, err
		}
		times[i] = took.Seconds() * 1e3
	}
	return times, profile.Methods()[0].GPUCalls > 0, nil
}
