package cluster_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func limited(t *testing.T, bytes int) context.Context {
	return memres.WithResource(gputest.GPU(t), memres.Limit(memres.Async(), bytes))
}

func TestStreamingChangesNoAnswer(t *testing.T) {
	const cols = 70
	n := 4507 // with the bytes to go through the background pipeline
	if gputest.IsReal(t) {
		n = 200003
	}
	rows, weights := blobs(7, n, cols, 8), make([]float64, n)
	for i := range weights {
		weights[i] = float64(i%4) / 3
	}
	x, cpu := reference.InPrecision(t, rows, false), gputest.CPU(t)
	far := reference.InPrecision(t, append(rows[:3:3], slices.Repeat([]float64{1e3}, cols), slices.Repeat([]float64{2e3}, cols)), false)
	for name, c := range map[string]struct {
		settings cluster.KMeans
		weights  []float64
		resident bool
	}{
		"seeded":         {cluster.KMeans{NClusters: 6, MaxIter: 3}, nil, false},
		"empty clusters": {cluster.KMeans{InitCenters: far, MaxIter: 2, Tol: new(0.0)}, weights, false},
		"on the device":  {cluster.KMeans{NClusters: 6, MaxIter: 2}, weights, true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, input := limited(t, 8*n*cols/4), x
			if c.resident {
				input = onDevice(gputest.GPU(t), t, x)
			}
			weighted := data.WithWeights(c.weights)
			model := fit(ctx, t, c.settings, input, weighted)
			sameModel(t, model, fit(cpu, t, c.settings, x, weighted))
			sameSlice(t, "predictions", predict(ctx, t, model, input), model.Labels())
			got, err := model.Transform(ctx, input)
			want, cpuErr := model.Transform(cpu, x)
			if err != nil || cpuErr != nil || got.OnDevice() != c.resident {
				t.Fatal(err, cpuErr, got.OnDevice())
			}
			defer got.Close()
			sameSlice(t, "distances", elements(got), elements(want))
		})
	}
}

func TestStreamingKeepsWhatFits(t *testing.T) {
	const n, cols, iterations = 3000, 32, 8
	x, bytes := reference.InPrecision(t, blobs(8, n, cols, 2), false), 8*n*cols
	uploaded := func(limit int) float64 {
		profile := new(accel.Profile)
		model := fit(accel.WithProfile(limited(t, limit), profile), t, cluster.KMeans{NClusters: 9, Init: cluster.Random, NInit: 1, MaxIter: iterations, Tol: new(0.0)}, x)
		if model.NIter() != iterations {
			t.Fatalf("stopped after %d iterations", model.NIter())
		}
		return float64(profile.Methods()[0].UploadBytes) / float64(bytes)
	}
	// Streaming reads the rows once to check them, once an iteration, and once for the labels.
	if all, most, little := uploaded(9*bytes), uploaded(bytes*9/8), uploaded(bytes/4); all > 1.1 || most > little-3 || little < iterations {
		t.Errorf("uploaded the input %.1f times with room for it, %.1f with room for most, and %.1f with little", all, most, little)
	}
}

func TestStreamingFindsABadValue(t *testing.T) {
	x := mat.DenseCopyOf(reference.InPrecision(t, blobs(9, 3000, 32, 2), false))
	ctx, model := limited(t, 150<<10), fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 3}, x)
	x.Set(2999, 5, math.NaN())
	_, fitErr := cluster.KMeans{NClusters: 3}.Fit(ctx, x)
	_, scoreErr := model.Score(ctx, x)
	_, transformErr := model.Transform(ctx, x)
	for _, err := range []error{fitErr, scoreErr, transformErr} {
		if bad, ok := errors.AsType[*data.ValueError](err); !ok || bad.Row != 2999 || bad.Col != 5 {
			t.Errorf("got %v, want the NaN's place", err)
		}
	}
}

func TestTooLittleMemoryIsATypedError(t *testing.T) {
	_, err := cluster.KMeans{NClusters: 2}.Fit(limited(t, 1024), reference.InPrecision(t, blobs(9, 3000, 32, 2), false))
	if obstacle, ok := errors.AsType[*accel.UnavailableError](err); !ok || obstacle.Reason != accel.OutOfMemory || !errors.Is(err, memres.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}

func TestStreamingLeavesRoomForOthers(t *testing.T) {
	const n, cols = 6000, 64
	ctx, x, other := limited(t, 8*n*cols), reference.InPrecision(t, blobs(9, n, cols, 2), false), mat.NewDense(n/20, cols, nil)
	fit(ctx, t, cluster.KMeans{NClusters: 2, MaxIter: 2, Tol: new(0.0)}, x, data.WithProgress(func(data.Progress) {
		if resident, err := data.ToDevice(ctx, other); err != nil || resident.Close() != nil {
			t.Errorf("another call got %v", err)
		}
	}))
}

func TestWhatCanNeverFitIsNotTriedAtEverySize(t *testing.T) {
	const clusters = 600
	seedings, x := 0, reference.InPrecision(t, blobs(9, 8192, 32, 2), false)
	_, err := cluster.KMeans{NClusters: clusters, Tol: new(0.0)}.Fit(limited(t, 600_000), x, data.WithProgress(func(p data.Progress) {
		if p.Done == clusters {
			seedings++
		}
	}))
	if !errors.Is(err, memres.ErrOutOfMemory) || seedings > 2 {
		t.Errorf("got %v after seeding %d times", err, seedings)
	}
}

func TestClosingTheInputLetsARunningCallFinish(t *testing.T) {
	x, settings := reference.InPrecision(t, blobs(9, 3000, 8, 3), true), cluster.KMeans{NClusters: 3, MaxIter: 2}
	resident := onDevice(gputest.GPU(t), t, x)
	closing := memres.OnOutOfMemory(memres.Limit(memres.Default(), 150_000), 1, func(*memres.OutOfMemoryError) bool {
		return resident.Close() != nil
	})
	sameModel(t, fit(memres.WithResource(gputest.GPU(t), closing), t, settings, resident), fit(gputest.CPU(t), t, settings, x))
}
