package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// residentMS times a job on a copy of x on the GPU, after one call to warm up.
func (c config) residentMS(ctx context.Context, j job, x *data.Matrix) (_ float64, err error) {
	ctx = accel.WithMode(ctx, accel.RequireGPU)
	resident, err := data.ToDevice(ctx, x)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, resident.Close()) }()
	run := j.prepare(inputs{x: x})
	if _, err := run(ctx, resident); err != nil {
		return 0, err
	}
	r, err := timeCalls(ctx, run, resident, c.repeats)
	return r.HostMS, err
}

// precisions times jobs on float32 and on float64 input, scaled so that float32 cannot hold its values.
func precisions(ctx context.Context, c config) error {
	fmt.Println("\nwith data on the GPU: float32 ms, float64 ms")
	for _, j := range jobs {
		if !slices.Contains([]string{"kmeans-tall", "kmeans-mid", "kmeans-embed", "knn"}, j.name) {
			continue
		}
		x, err := c.workload(ctx, j.workload)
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
		ms32, err32 := c.residentMS(ctx, j, x)
		ms64, err64 := c.residentMS(ctx, j, wide)
		if err := errors.Join(err, err32, err64); err != nil {
			return err
		}
		fmt.Printf("  %-13s %7.1f %7.1f  %.2fx\n", j.name, ms32, ms64, ms64/ms32)
	}
	return nil
}

// awkwardShapes times KMeans and neighbour search on shapes that no kernel was made for.
func awkwardShapes(ctx context.Context, c config) error {
	const iterations = 10
	clusters := []int{2, 10, 100, 1000, 20_000}
	fmt.Printf("\nwith data on the GPU: ms for %d KMeans iterations with %v clusters, and for knn\n", iterations, clusters)
	for _, shape := range []struct {
		cols  int
		apart float32
	}{{2, 100}, {3, 0}, {100, 0}, {1537, 0}} {
		n, cols := int(c.scale*1e6), shape.cols
		x, err := latentRows(ctx, n, cols, shape.apart)
		if err != nil {
			return err
		}
		var row []job
		for _, k := range clusters {
			row = append(row, kMeansJob("", "", min(k, n), iterations))
		}
		fmt.Printf("  %d x %-5d", n, cols)
		for _, j := range append(row, knnJob()) {
			ms, err := c.residentMS(ctx, j, x)
			if err != nil {
				return err
			}
			fmt.Printf(" %8.1f", ms)
		}
		fmt.Println()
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
