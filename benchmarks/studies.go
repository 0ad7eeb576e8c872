package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/memres"
)

// studies measure the library against itself. All but the sweeps need a GPU.
var studies = map[string]step{
	"sweep":         sweeps(operations...),
	"sweep-knn":     sweeps(operations[0]),
	"sweep-kmeans":  sweeps(operations[1]),
	"sweep-dbscan":  sweeps(operations[2]),
	"sweep-hdbscan": sweeps(operations[3]),
	"sweep-ward":    sweeps(linkageJob(cluster.WardLinkage).on("ward", "").first(200_000)),
	"streaming":     streaming,
	"small-fits":    smallFits,
	"auto":          methods(kMeansMethods).compareModes,
	"auto-others":   methods(otherMethods).compareModes,
	"precisions":    precisions,
	"shapes":        awkwardShapes,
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
func streaming(ctx context.Context, b *bench) error {
	j := jobNamed("kmeans-embed")
	x, err := b.workload(ctx, j.workload)
	if err != nil {
		return err
	}
	n, cols := x.Dims()
	values := valuesOf(x)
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
	fmt.Fprintf(b.out, "\n%s in %d MB of device memory\n", j.name, bytes/4/1e6)
	for i, input := range []*data.Matrix{x, pinned} {
		upload, err := medianTime(b.repeats, func() error {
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
		fmt.Fprintf(b.out, "  %s memory: the same labels in %v; %.1f GB moved at %.1f GB/s, %.0f%% of one upload's %.1f\n",
			[]string{"ordinary", "pinned"}[i], took.Round(time.Millisecond), float64(moved)/1e9, rate, 100*rate/best, best)
	}
	return nil
}

// smallFits compares memory resources where allocation is much of the work.
func smallFits(ctx context.Context, b *bench) error {
	const rows, fits = 20000, 300
	x, err := b.workload(ctx, "tall")
	if err != nil {
		return err
	}
	settings, small := cluster.KMeans{NClusters: 8, MaxIter: 5}, firstRows(x, rows, 32)
	fmt.Fprintf(b.out, "\n%d fits of %d x 32, with 8 clusters and 5 iterations\n", fits, rows)
	for _, r := range []struct {
		name     string
		resource memres.Resource
	}{{"Default", memres.Default()}, {"Async", memres.Async()}, {"Pool(Default)", memres.Pool(memres.Default(), 0, 0)}} {
		ctx := memres.WithResource(accel.WithMode(ctx, accel.RequireGPU), r.resource)
		took, err := medianTime(fits, func() error { return second(settings.Fit(ctx, small)) })
		if err != nil {
			return err
		}
		fmt.Fprintf(b.out, "  %-14s %v a fit\n", r.name, took.Round(time.Microsecond))
	}
	return nil
}

func second[T any](_ T, err error) error { return err }

// firstRows cuts a workload's numbers into rows of cols, and returns the first n, or nil if there are fewer.
func firstRows(workload *data.Matrix, n, cols int) *data.Matrix {
	values := valuesOf(workload)
	m, _ := data.FromSlice(n, cols, values[:min(n*cols, len(values))])
	return m
}

// residentMS times a job on a copy of x on the GPU.
func (b *bench) residentMS(ctx context.Context, j job, x *data.Matrix) (float64, error) {
	t, err := j.prepare(ctx, inputs{x: x})
	if err != nil {
		return 0, err
	}
	residentOnly := *b
	residentOnly.fromHost, residentOnly.kernels = false, false
	r, err := residentOnly.timeOurs(ctx, "gpu", t.run, inputs{x: x})
	return r.ResidentMS, err
}

// precisions times jobs on float32 and on float64 input, scaled so that float32 cannot hold its values.
func precisions(ctx context.Context, b *bench) error {
	fmt.Fprintln(b.out, "\nwith data on the GPU: float32 ms, float64 ms")
	for _, name := range []string{"kmeans-tall", "kmeans-mid", "knn", "kmeans-embed"} {
		j := jobNamed(name)
		x, err := b.workload(ctx, j.workload)
		if err != nil {
			return err
		}
		n, cols := x.Dims()
		values := make([]float64, n*cols)
		_ = parallel.Blocks(ctx, parallel.Workers(), len(values), 1<<18, func(_, start, end int) {
			for i := start; i < end; i++ {
				values[i] = 1.1 * x.At(i/cols, i%cols)
			}
		})
		wide, err := data.FromSlice(n, cols, values)
		ms32, err32 := b.residentMS(ctx, j, x)
		ms64, err64 := b.residentMS(ctx, j, wide)
		if err := errors.Join(err, err32, err64); err != nil {
			return err
		}
		fmt.Fprintf(b.out, "  %-13s %7.1f %7.1f  %.2fx\n", j.name, ms32, ms64, ms64/ms32)
	}
	return nil
}

// awkwardShapes times KMeans and neighbour search on shapes that no kernel was made for.
func awkwardShapes(ctx context.Context, b *bench) error {
	const iterations = 10
	clusters := []int{2, 10, 100, 1000, 20_000}
	fmt.Fprintf(b.out, "\nwith data on the GPU: ms for %d KMeans iterations with %v clusters, and for knn\n", iterations, clusters)
	for _, shape := range []struct {
		cols  int
		apart float32
	}{{2, 100}, {3, 0}, {100, 0}, {1537, 0}} {
		n, cols := int(b.scale*1e6), shape.cols
		x, err := latentRows(ctx, n, cols, shape.apart)
		if err != nil {
			return err
		}
		var row []job
		for _, k := range clusters {
			row = append(row, kMeansJob(min(k, n), iterations))
		}
		fmt.Fprintf(b.out, "  %d x %-5d", n, cols)
		for _, j := range append(row, jobNamed("knn")) {
			ms, err := b.residentMS(ctx, j, x)
			if err != nil {
				return err
			}
			fmt.Fprintf(b.out, " %8.1f", ms)
		}
		fmt.Fprintln(b.out)
	}
	return nil
}

// latentRows draws rows that vary in up to 24 directions, with noise in every column. They fall in four groups, this
// far apart, like towns on a map.
func latentRows(ctx context.Context, n, cols int, apart float32) (*data.Matrix, error) {
	values := make([]float32, n*cols)
	err := parallel.Blocks(ctx, parallel.Workers(), n, 1<<10, func(_, start, end int) {
		random := rand.New(rand.NewPCG(1, uint64(start)))
		var latent [24]float32
		for row := range slices.Chunk(values[start*cols:end*cols], cols) {
			for i := range latent {
				latent[i] = float32(random.NormFloat64())
			}
			latent[0], latent[1] = latent[0]+apart*float32(random.IntN(2)), latent[1]+apart*float32(random.IntN(2))
			for col := range row {
				row[col] = latent[col%len(latent)] + random.Float32()
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return data.FromSlice(n, cols, values)
}
