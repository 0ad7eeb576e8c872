package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// centroids is what the models of KMeans and MiniBatchKMeans share.
type centroids struct {
	run
	cols      int
	placement accel.Placement
}

func (m *centroids) denseCenters() *mat.Dense {
	if m.cols == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(len(m.centers)/m.cols, m.cols, slices.Clone(m.centers))
}

func (m *centroids) predict(ctx context.Context, method string, x mat.Matrix) ([]int, error) {
	return query.Matrix(method, m.cols, x, func(input *data.Matrix, n int) ([]int, error) {
		outcome, err := m.assign(ctx, method, input, n, nil, ops.Wanted{Labels: true})
		return outcome.IntLabels(), err
	})
}

func (m *centroids) score(ctx context.Context, method string, x mat.Matrix, opts data.FitOptions) (float64, error) {
	return query.Matrix(method, m.cols, x, func(input *data.Matrix, n int) (float64, error) {
		if opts.Progress != nil {
			return 0, fmt.Errorf("%w: it does not report progress; leave out WithProgress", data.ErrInvalidInput)
		}
		if opts.Communicator != nil {
			return 0, ranks.ErrRefused
		}
		weights, err := ops.NewWeights(opts.Weights, n)
		if err != nil {
			return 0, err
		}
		outcome, err := m.assign(ctx, method, input, n, weights, ops.Wanted{Inertia: true})
		return 0 - outcome.Inertia, err // not its negation, which would make zero negative
	})
}

func (m *centroids) assign(ctx context.Context, method string, input *data.Matrix, n int, weights *ops.Weights, wanted ops.Wanted) (outcome ops.Assignment, err error) {
	_, err = backend.RunAcross(ctx, method, ranks.Alone(input), assignWork(n, m.cols, m.clusters()), func(rows ops.KMeans) (err error) {
		outcome, err = assign(rows, m.centers, weights, wanted)
		return err
	})
	if err == nil {
		outcome.Inertia, err = unscaleInertia(outcome.Inertia, weights)
	}
	return outcome, err
}

func (m *centroids) transform(ctx context.Context, method string, x mat.Matrix) (*data.Matrix, error) {
	return query.Matrix(method, m.cols, x, func(input *data.Matrix, _ int) (*data.Matrix, error) {
		var distances *matrix.Storage
		_, err := backend.RunAcross(ctx, method, ranks.Alone(input), transformWork(input, m.clusters()), func(rows ops.KMeans) (err error) {
			distances, err = rows.Distances(m.centers)
			return err
		})
		if err != nil {
			return nil, errors.Join(err, matrix.Wrap[data.Matrix](distances).Close())
		}
		return matrix.Wrap[data.Matrix](distances), nil
	})
}

func predictRow[T matrix.Float](m *centroids, method string, x []T) (int, error) {
	if err := query.Row(method, m.cols, x); err != nil {
		return 0, err
	}
	return simd.Nearest(x, m.centers), nil
}

func (m *centroids) clusters() int { return len(m.centers) / m.cols }
