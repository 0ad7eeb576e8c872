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
	"github.com/gpuaccel/gpuaccel/internal/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/options"
	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// KMeansModel is the result of [KMeans.Fit]. It never changes, holds no device memory, and is safe
// for concurrent use. Its methods return copies.
type KMeansModel struct {
	run
	cols      int
	settings  KMeans
	placement accel.Placement
}

// ClusterCenters returns the centres, one a row. They are float64 whatever the input was.
func (m *KMeansModel) ClusterCenters() *mat.Dense {
	if m.cols == 0 {
		return new(mat.Dense)
	}
	return mat.NewDense(len(m.centers)/m.cols, m.cols, slices.Clone(m.centers))
}

// Labels returns the cluster of each training row: what Predict gives for it.
func (m *KMeansModel) Labels() []int { return widen(m.labels) }

// Inertia returns the weighted sum of squared distances from the training rows to their centres.
func (m *KMeansModel) Inertia() float64 { return m.inertia }

// NIter returns the number of iterations in the winning run.
func (m *KMeansModel) NIter() int { return m.iterations }

// Converged reports whether the winning run met its tolerance, rather than stopping at MaxIter.
func (m *KMeansModel) Converged() bool { return m.converged }

// NFeaturesIn returns the number of columns that the model takes.
func (m *KMeansModel) NFeaturesIn() int { return m.cols }

// Placement returns where the model was fitted, and why.
func (m *KMeansModel) Placement() accel.Placement { return m.placement }

// Settings returns the settings of the fit, with their defaults filled in.
func (m *KMeansModel) Settings() KMeans {
	settings := m.settings
	if settings.Tol != nil {
		settings.Tol = new(*settings.Tol)
	}
	if settings.InitCenters != nil {
		settings.InitCenters = mat.DenseCopyOf(settings.InitCenters)
	}
	return settings
}

// Predict returns the nearest centre to each row of x, the lowest index among those that tie.
func (m *KMeansModel) Predict(ctx context.Context, x mat.Matrix) ([]int, error) {
	return apply(m, "KMeans.Predict", x, func(method string, input *data.Matrix, n int) ([]int, error) {
		var labels []int32
		_, err := backend.Run(ctx, method, input, assignWork(n, m.cols, m.clusters(), 1), func(rows seam.Rows) (err error) {
			labels, err = assign(rows, m.centers, nil, seam.Partition.Labels)
			return err
		})
		return widen(labels), err
	})
}

// Transform returns the Euclidean distance from each row of x to each centre, in the precision of x.
// If x is a device matrix and the call runs on the GPU, so is the result, and the caller closes it.
func (m *KMeansModel) Transform(ctx context.Context, x mat.Matrix) (*data.Matrix, error) {
	return apply(m, "KMeans.Transform", x, func(method string, input *data.Matrix, n int) (*data.Matrix, error) {
		pairs := float64(n) * float64(m.clusters())
		work := dispatch.Work{Passes: 2, ExactFlops: 3 * pairs * float64(m.cols+16), Waits: 4}
		if !input.OnDevice() {
			work.OutputBytes = 4 * pairs
		}
		var distances *table.Table
		_, err := backend.Run(ctx, method, input, work, func(rows seam.Rows) (err error) {
			distances, err = rows.Distances(m.centers)
			return err
		})
		if err != nil {
			return nil, errors.Join(err, (*data.Matrix)(distances).Close())
		}
		return (*data.Matrix)(distances), nil
	})
}

// Score returns the inertia of x, negated so that greater is better. It takes [data.WithWeights].
func (m *KMeansModel) Score(ctx context.Context, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return apply(m, "KMeans.Score", x, func(method string, input *data.Matrix, n int) (float64, error) {
		chosen := options.Collect(opts)
		if chosen.Progress != nil {
			return 0, fmt.Errorf("%w: it does not report progress; leave out WithProgress", data.ErrInvalidInput)
		}
		weights, err := seam.NewWeights(chosen.Weights, n)
		if err != nil {
			return 0, err
		}
		var inertia float64
		_, err = backend.Run(ctx, method, input, assignWork(n, m.cols, m.clusters(), 1), func(rows seam.Rows) (err error) {
			inertia, err = assign(rows, m.centers, weights, seam.Partition.Inertia)
			return err
		})
		if err != nil {
			return 0, err
		}
		inertia, err = unscaleInertia(inertia, weights)
		return 0 - inertia, err // not -inertia, which would make zero negative
	})
}

// PredictRow is Predict for one row, on the calling goroutine, with no log and no allocation.
func (m *KMeansModel) PredictRow(x []float64) (int, error) { return predictRow(m, x) }

// PredictRow32 is [KMeansModel.PredictRow] for float32.
func (m *KMeansModel) PredictRow32(x []float32) (int, error) { return predictRow(m, x) }

func predictRow[T table.Float](m *KMeansModel, x []T) (int, error) {
	err := m.accepts(len(x))
	for col := 0; err == nil && col < len(x); col++ {
		if v := float64(x[col]); !seam.Usable(v) {
			err = &data.ValueError{Input: "X", Col: col, Value: v}
		}
	}
	if err != nil {
		return 0, fmt.Errorf("KMeans.PredictRow: %w", err)
	}
	return simd.Nearest(x, m.centers), nil
}

func (m *KMeansModel) clusters() int { return len(m.centers) / m.cols }

func (m *KMeansModel) accepts(cols int) error {
	switch {
	case m == nil || m.cols == 0:
		return data.ErrNotFitted
	case cols != m.cols:
		return &data.ShapeError{What: "number of columns in X", Got: cols, Want: m.cols}
	default:
		return nil
	}
}

// apply checks x against the model, calls compute, and names the method in any error.
func apply[T any](m *KMeansModel, method string, x mat.Matrix, compute func(method string, input *data.Matrix, n int) (T, error)) (result T, err error) {
	input, err := data.FromMatrix(x)
	n, cols := input.Dims()
	if err == nil {
		err = m.accepts(cols)
	}
	if err == nil {
		result, err = compute(method, input, n)
	}
	if err != nil {
		var zero T
		return zero, fmt.Errorf("%s: %w", method, err)
	}
	return result, nil
}

func widen(labels []int32) []int {
	wide := make([]int, len(labels))
	// Most of the cost is first touching the memory, which cores can share.
	_ = parallel.Blocks(context.Background(), parallel.Workers(), len(labels), 1<<18, func(_, start, end int) {
		for i := start; i < end; i++ {
			wide[i] = int(labels[i])
		}
	})
	return wide
}
