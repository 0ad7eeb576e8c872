package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/memres"
)

// studies measure the library against itself, on a GPU.
var studies = map[string]func(context.Context, config) error{
	"streaming":   streaming,
	"small-fits":  smallFits,
	"auto":        methods(kMeansMethods).compareModes,
	"auto-others": methods(otherMethods).compareModes,
	"precisions":  precisions,
	"shapes":      awkwardShapes,
}

// medianTime calls run until it has been timed this many times, or for a second.
func medianTime(repeats int, run func() error) (time.Duration, error) {
	var times []time.Duration
	for began := time.Now(); len(times) == 0 || len(times) < repeats && time.Since(began) < time.Second; {
		start := time.Now()
		if err := run(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	return times[(len(times)-1)/2], nil
}

func gigabytesPerSecond(bytes int64, took time.Duration) float64 {
	return float64(bytes) / took.Seconds() / 1e9
}

// streaming fits kmeans-embed with device memory limited to a quarter of the input's size, from pageable and from
// pinned host memory.
func streaming(ctx context.Context, c config) error {
	j := jobs[2]
	x, err := c.workload(ctx, j.workload)
	if err != nil {
		return err
	}
	n, cols := x.Dims()
	values, err := data.ToSlice[float32](ctx, x)
	if err != nil {
		return err
	}
	buffer, err := memres.NewPinned[float32](len(values), 0)
	if err != nil {
		return err
	}
	defer buffer.Close()
	copy(buffer.Slice(), values)
	pinned, err := data.FromSlice(n, cols, buffer.Slice())
	if err != nil {
		return err
	}
	ctx, settings, bytes := accel.WithMode(ctx, accel.RequireGPU), kMeansSettings(x, 1024, 20), int64(4*len(values))
	want, err := settings.Fit(ctx, x)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s in %d MB of device memory\n", j.name, bytes/4/1e6)
	for i, input := range []*data.Matrix{x, pinned} {
		upload, err := medianTime(c.repeats, func() error {
			resident, err := data.ToDevice(ctx, input)
			return errors.Join(err, resident.Close())
		})
		if err != nil {
			return err
		}
		profile, start := new(accel.Profile), time.Now()
		got, err := settings.Fit(accel.WithProfile(memres.WithResource(ctx, memres.Limit(memres.Current(), int(bytes/4))), profile), input)
		took := time.Since(start)
		if err != nil {
			return err
		}
		if !slices.Equal(got.Labels(), want.Labels()) {
			return errors.New("streaming changed the labels")
		}
		moved := profile.Methods()[0].UploadBytes
		rate, best := gigabytesPerSecond(moved, took), gigabytesPerSecond(bytes, upload)
		fmt.Printf("  %s memory: the same labels in %v; %.1f GB moved at %.1f GB/s, %.0f%% of one upload's %.1f\n",
			[]string{"ordinary", "pinned"}[i], took.Round(time.Millisecond), float64(moved)/1e9, rate, 100*rate/best, best)
	}
	return nil
}

// smallFits compares memory resources where allocation is much of the work.
func smallFits(ctx context.Context, c config) error {
	const rows, fits = 20000, 300
	x, err := c.leadingRows(ctx, "tall", 32)
	if err != nil {
		return err
	}
	settings, small := cluster.KMeans{NClusters: 8, MaxIter: 5}, x(rows)
	fmt.Printf("\n%d fits of %d x 32, with 8 clusters and 5 iterations\n", fits, rows)
	for _, r := range []struct {
		name     string
		resource memres.Resource
	}{{"Default", memres.Default()}, {"Async", memres.Async()}, {"Pool(Default)", memres.Pool(memres.Default(), 0, 0)}} {
		ctx := memres.WithResource(accel.WithMode(ctx, accel.RequireGPU), r.resource)
		took, err := medianTime(fits, func() error { return second(settings.Fit(ctx, small)) })
		if err != nil {
			return err
		}
		fmt.Printf("  %-14s %v a fit\n", r.name, took.Round(time.Microsecond))
	}
	return nil
}

func second[T any](_ T, err error) error { return err }

// leadingRows cuts a workload's numbers into rows of this length. The function that it returns gives
// the first n of them, or nil if there are fewer.
func (c config) leadingRows(ctx context.Context, workload string, cols int) (func(n int) *data.Matrix, error) {
	x, err := c.workload(ctx, workload)
	if err != nil {
		return nil, err
	}
	values, err := data.ToSlice[float32](ctx, x)
	return func(n int) *data.Matrix {
		m, _ := data.FromSlice(n, cols, values[:min(n*cols, len(values))])
		return m
	}, err
}
