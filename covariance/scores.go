package covariance

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Mahalanobis returns the squared Mahalanobis distance of each row of x from the location, as scikit-learn's mahalanobis does.
// A deviation in a direction that has no variance does not count.
func (g *gaussian) Mahalanobis(ctx context.Context, method string, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, g.takes(), x, func(input *data.Matrix, _ int) ([]float64, error) {
		distances, _, err := g.distances(ctx, method, input)
		return distances, err
	})
}

// ScoreSamples returns the log of the Gaussian density at each row of x. If the covariance is singular, that is the density within
// the directions that have variance.
func (g *gaussian) ScoreSamples(ctx context.Context, method string, x mat.Matrix) ([]float64, error) {
	return query.Matrix(ctx, method, g.takes(), x, func(input *data.Matrix, _ int) ([]float64, error) { return g.logDensities(ctx, method, input) })
}

// Score returns the mean of ScoreSamples. It takes [data.WithWeights].
func (g *gaussian) Score(ctx context.Context, method string, x mat.Matrix, opts ...data.FitOption) (float64, error) {
	return query.Matrix(ctx, method, g.takes(), x, func(input *data.Matrix, rows int) (float64, error) {
		weights, err := estimator.ScoreWeights(rows, opts...)
		if err != nil {
			return 0, err
		}
		values, err := g.logDensities(ctx, method, input)
		mean, _ := estimator.MeanLogLikelihood(values, weights)
		return mean, err
	})
}

func (g *gaussian) logDensities(ctx context.Context, method string, input *data.Matrix) ([]float64, error) {
	values, w, err := g.distances(ctx, method, input)
	if err != nil {
		return nil, err
	}
	peak := w.logPeak()
	return values, parallel.Each(ctx, len(values), func(i int) { values[i] = peak - values[i]/2 })
}

// logPeak returns the log density at the location.
func (w *whitening) logPeak() float64 {
	return -(float64(w.rank())*math.Log(2*math.Pi) + w.logDeterminant) / 2
}

func (g *gaussian) distances(ctx context.Context, method string, input *data.Matrix) (distances []float64, w *whitening, err error) {
	if w, err = g.whitening(ctx); err != nil {
		return nil, nil, err
	}
	call := backend.Local(method, input, normsWork(matrix.Of(input).Shape(), w.outputs))
	_, err = backend.Run(ctx, call, backend.Matrix(), func(x ops.Matrix) (err error) {
		distances, err = x.SquaredNorms(ops.Affine{Origin: g.location, Coef: w.coef, Bias: make([]float64, w.outputs)})
		return err
	})
	return distances, w, err
}

// normsWork is the work of ops.Maps.SquaredNorms with this many outputs.
func normsWork(shape matrix.Shape, outputs int) dispatch.Work {
	rows, coef := float64(shape.Rows), float64(outputs)*float64(shape.Cols)
	return dispatch.Work{Scan: dispatch.Scan(shape.Rows, shape.Cols+outputs) / 6, ProductFlops: 2 * rows * coef, Syncs: 4, TransferBytes: 8 * (rows + coef)}
}

var rowScratches = sync.Pool{New: func() any { return new([]float64) }}

// mahalanobisOfRow is Mahalanobis for one row, on the calling goroutine, with no log. After the first call it does not allocate.
//
//gen:export MahalanobisRow
func mahalanobisOfRow[T matrix.Float](g *gaussian, method string, x []T) (float64, error) {
	distance, _, err := distanceOfRow(g, method, x)
	return distance, err
}

// scoreOfRow is ScoreSamples for one row, and runs as MahalanobisRow does.
//
//gen:export ScoreSamplesRow
func scoreOfRow[T matrix.Float](g *gaussian, method string, x []T) (float64, error) {
	distance, w, err := distanceOfRow(g, method, x)
	if err != nil {
		return 0, err
	}
	return w.logPeak() - distance/2, nil
}

func distanceOfRow[T matrix.Float](g *gaussian, method string, x []T) (float64, *whitening, error) {
	if err := query.Row(method, g.cols, x); err != nil {
		return 0, nil, err
	}
	w, err := g.whitening(context.Background())
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", method, err)
	}
	scratch := rowScratches.Get().(*[]float64)
	defer rowScratches.Put(scratch)
	*scratch = slices.Grow((*scratch)[:0], 2*w.outputs)[:2*w.outputs]
	whitened, zeros := (*scratch)[:w.outputs], (*scratch)[w.outputs:]
	clear(zeros)
	simd.Affine(whitened, x, g.location, w.coef, zeros)
	distance := simd.SquaredDistance(whitened, zeros)
	if !valid.Finite(distance) {
		return 0, nil, fmt.Errorf("%s: %w", method, valid.ErrOverflow)
	}
	return distance, w, nil
}
