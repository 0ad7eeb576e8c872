package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gpuaccel/gpuaccel/cluster"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/testing/faults"
	"github.com/gpuaccel/gpuaccel/internal/testing/gputest"
	"github.com/gpuaccel/gpuaccel/internal/testing/reference"
	"github.com/gpuaccel/gpuaccel/memres"
)

func kMeansAnswer(ctx context.Context, settings cluster.KMeans, x *data.Matrix, opts ...data.FitOption) (any, error) {
	model, err := settings.Fit(ctx, x, opts...)
	if err != nil {
		return nil, err
	}
	return summary(model), nil
}

func TestFaults(t *testing.T) {
	few, many := matrixOf(t, 1, 0.0, 1, 2, 10, 11, 30), reference.InPrecision(t, blobs(5, 130, 32, 2), false)
	t.Run("KMeans.Fit", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			return kMeansAnswer(ctx, cluster.KMeans{NClusters: 2, MaxIter: 1}, few, data.WithWeights([]float64{1, 2, 0, 1, 1, 1}))
		})
	})
	t.Run("relocation", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			return kMeansAnswer(ctx, cluster.KMeans{InitCenters: matrixOf(t, 1, 0.0, 99), MaxIter: 1, Tol: new(0.0)}, few)
		})
	})
	t.Run("streamed", func(t *testing.T) {
		faults.Run(t, 80<<10, func(ctx context.Context) (any, error) {
			return kMeansAnswer(ctx, cluster.KMeans{NClusters: 1, MaxIter: 1, Tol: new(0.0)}, many)
		})
	})
	t.Run("MiniBatchKMeans.Fit", func(t *testing.T) {
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			model, err := cluster.MiniBatchKMeans{NClusters: 2, Init: cluster.Random, NInit: 1, MaxIter: 1}.Fit(ctx, few)
			if err != nil {
				return nil, err
			}
			return summary(model), nil
		})
	})
	t.Run("queries", func(t *testing.T) {
		model := fit(gputest.CPU(t), t, cluster.KMeans{NClusters: 2}, few)
		faults.Run(t, 0, func(ctx context.Context) (any, error) {
			labels, predictErr := model.Predict(ctx, few)
			distances, err := model.Transform(ctx, few)
			if err = errors.Join(predictErr, err); err != nil {
				return nil, err
			}
			return []any{labels, reference.Elements(distances)}, nil
		})
	})
}

func TestManyGoroutinesGetTheAnswersOfASerialRun(t *testing.T) {
	n := 100
	if gputest.Large(t) {
		n = 30000
	}
	ctx := memres.WithResource(gputest.GPU(t), memres.Async())
	host := reference.InPrecision(t, blobs(6, n, 40, 9), true)
	resident, shared := onDevice(ctx, t, host), fit(ctx, t, cluster.KMeans{NClusters: 7}, host)
	job := func(i int) (any, error) {
		x := []*data.Matrix{host, resident}[i/4%2]
		switch i % 4 {
		case 0:
			return shared.Predict(ctx, x)
		case 1:
			return shared.Score(ctx, x)
		default:
			return kMeansAnswer(ctx, cluster.KMeans{NClusters: 2 + i%7, MaxIter: 3, RandomState: uint64(i)}, x)
		}
	}
	answers := func(goroutines int) []string {
		var group errgroup.Group
		group.SetLimit(goroutines)
		all := make([]string, 64)
		for i := range all {
			group.Go(func() error {
				answer, err := job(i)
				all[i] = fmt.Sprint(answer)
				return err
			})
		}
		require.NoError(t, group.Wait())
		return all
	}
	concurrent := answers(64)
	assert.Equal(t, answers(1), concurrent)
}
