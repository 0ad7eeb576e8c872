package launch_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/decomposition"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/kerneltest"
	"github.com/gpuaccel/gpuaccel/kernels/internal/launch"
	"github.com/gpuaccel/gpuaccel/manifold"
	"github.com/gpuaccel/gpuaccel/neighbors"
)

// grouped draws rows around eight points that are this far apart.
func grouped(rows, cols int, apart float64) *mat.Dense {
	x := mat.NewDense(rows, cols, kerneltest.Normals(rand.New(rand.NewPCG(uint64(rows), 1)), rows*cols))
	for row := range rows {
		x.Set(row, 0, x.At(row, 0)+apart*float64(row%8))
	}
	return x
}

func asFloats(labels []int, err error) ([]float64, error) {
	values := make([]float64, len(labels))
	for i, label := range labels {
		values[i] = float64(label)
	}
	return values, err
}

func kmeansLabels(ctx context.Context, x *data.Matrix) ([]float64, error) {
	m, err := cluster.KMeans{NClusters: 130, MaxIter: 2}.Fit(ctx, x)
	return asFloats(m.Labels(), err)
}

func hdbscanLabels(ctx context.Context, x *data.Matrix) ([]float64, error) {
	m, err := cluster.HDBSCAN{}.Fit(ctx, x)
	labels, err := asFloats(m.Labels(), err)
	return slices.Concat(labels, m.Probabilities()), err
}

func mergeDistances(linkage cluster.Linkage) func(context.Context, *data.Matrix) ([]float64, error) {
	return func(ctx context.Context, x *data.Matrix) ([]float64, error) {
		m, err := cluster.AgglomerativeClustering{Linkage: linkage}.Fit(ctx, x)
		return m.Distances(), err
	}
}

func dbscanLabels(eps float64) func(context.Context, *data.Matrix) ([]float64, error) {
	return func(ctx context.Context, x *data.Matrix) ([]float64, error) {
		m, err := cluster.DBSCAN{Eps: eps}.Fit(ctx, x)
		return asFloats(m.Labels(), err)
	}
}

func nearestRows(ctx context.Context, x *data.Matrix) ([]float64, error) {
	m, err := neighbors.NearestNeighbors{}.Fit(ctx, x)
	if err != nil {
		return nil, err
	}
	found, err := m.KNeighbors(ctx, grouped(10, 20, 0), 5)
	return asFloats(found.Indices, err)
}

func components(ctx context.Context, x *data.Matrix) ([]float64, error) {
	_, projected, err := decomposition.PCA{NComponents: 9}.FitTransform(ctx, x)
	if err != nil {
		return nil, err
	}
	defer func() { _ = projected.Close() }()
	return data.ToSlice[float64](ctx, projected)
}

func centerDistances(ctx context.Context, x *data.Matrix) ([]float64, error) {
	m, err := cluster.KMeans{NClusters: 3}.Fit(accel.WithMode(ctx, accel.CPUOnly), grouped(30, 4, 9))
	if err != nil {
		return nil, err
	}
	distances, err := m.Transform(ctx, x)
	if err != nil {
		return nil, err
	}
	defer func() { _ = distances.Close() }()
	return data.ToSlice[float64](ctx, distances)
}

// With no time allowed, every kernel that can divides its work into the least launches that it may.
func TestShortLaunchesGiveTheSameAnswers(t *testing.T) {
	ctx, usual := gputest.GPU(t), launch.Longest
	defer func() { launch.Longest = usual }()
	device, err := gpu.Chosen(ctx)
	require.NoError(t, err)
	scale := device.Multiprocessors // a launch has at least a wave of blocks
	for name, c := range map[string]struct {
		kernel    string
		x         *mat.Dense
		run       func(context.Context, *data.Matrix) ([]float64, error)
		tolerance float64
	}{
		"KMeans":           {"argmin", grouped(500*scale, 20, 0), kmeansLabels, 0},
		"KMeans in cells":  {"argmin", grouped(500*scale, 20, 1e5), kmeansLabels, 0},
		"KMeans.Transform": {"all_distances", grouped(100*scale, 4, 9), centerDistances, 1e-9},
		"HDBSCAN":          {"scan_density", grouped(300, 40, 9), hdbscanLabels, 0},
		"HDBSCAN in cells": {"scan_density", grouped(1100, 40, 1e5), hdbscanLabels, 0},
		"DBSCAN":           {"scan_density", grouped(300, 40, 9), dbscanLabels(7.3), 0},
		"a tree walk":      {"_density_", grouped(4500*scale, 2, 9), dbscanLabels(0.1 / float64(scale)), 0},
		"Ward":             {"search_clusters", grouped(100, 3, 9), mergeDistances(cluster.WardLinkage), 0},
		"average linkage":  {"follow_chain", grouped(60, 3, 9), mergeDistances(cluster.AverageLinkage), 0},
		"neighbours":       {"collect", grouped(9000, 20, 0), nearestRows, 0},
		"Gram":             {"gram_", grouped(4200, 70, 3), components, 1e-9},
		"projection":       {"project", grouped(4200, 10, 3), components, 1e-9},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasSuffix(name, "in cells") {
				gputest.RequireThorough(t)
			}
			host, err := data.FromMatrix(c.x)
			require.NoError(t, err)
			want, err := c.run(accel.WithMode(ctx, accel.CPUOnly), host)
			require.NoError(t, err)
			x, err := data.ToDevice(ctx, host)
			require.NoError(t, err)
			defer func() { require.NoError(t, x.Close()) }()
			launches := func() int {
				usage := gpu.Usage{Tracing: true}
				got, err := c.run(gpu.WithUsage(ctx, &usage), x)
				require.NoError(t, err)
				approx.Slices(t, want, got, approx.Tolerance{Abs: c.tolerance})
				return len(slices.DeleteFunc(usage.Spans, func(s gpu.Span) bool { return !strings.Contains(s.Name, c.kernel) }))
			}
			launch.Longest = usual
			few := launches()
			launch.Longest = 0
			require.Greater(t, launches(), few)
		})
	}
}

func TestUMAPPlacesNewRowsAlikeInShortLaunches(t *testing.T) {
	ctx, usual := gputest.GPU(t), launch.Longest
	defer func() { launch.Longest = usual }()
	m, err := manifold.UMAP{}.Fit(accel.WithMode(ctx, accel.CPUOnly), grouped(60, 4, 9))
	require.NoError(t, err)
	place := func() (positions []float64, launches int) {
		usage := gpu.Usage{Tracing: true}
		placed, err := m.Transform(gpu.WithUsage(ctx, &usage), grouped(20, 4, 9))
		require.NoError(t, err)
		positions, err = data.ToSlice[float64](ctx, placed)
		require.NoError(t, err)
		return positions, len(slices.DeleteFunc(usage.Spans, func(s gpu.Span) bool { return !strings.Contains(s.Name, "umap_layout") }))
	}
	want, few := place()
	launch.Longest = 0
	got, many := place()
	approx.Slices(t, want, got, approx.Tolerance{})
	require.Greater(t, many, few)
}
