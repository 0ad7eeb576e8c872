package neighbors

import (
	"context"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
)

// Index is training rows that stay ready for queries: in GPU memory, or prepared on the CPU if that is
// where dispatch put them. It is safe for concurrent use. After Close, queries return [data.ErrClosed].
type Index struct {
	mutex sync.RWMutex
	state training // whose corpus is nil after Close
}

// index prepares the training rows for many queries. The caller closes it.
//
//gen:export Index
func (t *training) index(ctx context.Context, method string) (*Index, error) {
	return ifFitted(t, method, func() (_ *Index, err error) {
		index := &Index{state: training{fitted: t.fitted, k: t.k, weights: t.weights}}
		if index.state.corpus, index.state.placement, err = t.corpus.Keep(ctx, method); err == nil {
			index.state.corpus.MergeQueries()
		}
		return index, err
	})
}

// whileOpen runs a query under the read lock, so that the index cannot be closed meanwhile.
func whileOpen[T any](x *Index, method string, run func(t *training, method string) (T, error)) (zero T, err error) {
	if x == nil || x.state.k == 0 {
		return zero, fmt.Errorf("%s: %w", method, data.ErrNotFitted)
	}
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	if x.state.corpus == nil {
		return zero, fmt.Errorf("%s: %w", method, errClosed)
	}
	return run(&x.state, method)
}

type closedError struct{}

func (closedError) Error() string { return "the index is closed" }
func (closedError) Unwrap() error { return data.ErrClosed }

var errClosed error = closedError{}

// KNeighbors is as [NearestNeighborsModel.KNeighbors].
func (x *Index) KNeighbors(ctx context.Context, queries mat.Matrix, k int) (Neighbors, error) {
	return whileOpen(x, "Index.KNeighbors", func(t *training, method string) (Neighbors, error) { return t.kNeighbors(ctx, method, queries, k) })
}

// TrainingKNeighbors is as [NearestNeighborsModel.TrainingKNeighbors].
func (x *Index) TrainingKNeighbors(ctx context.Context, k int) (Neighbors, error) {
	return whileOpen(x, "Index.TrainingKNeighbors", func(t *training, method string) (Neighbors, error) { return t.trainingKNeighbors(ctx, method, k) })
}

// RadiusNeighbors is as [NearestNeighborsModel.RadiusNeighbors].
func (x *Index) RadiusNeighbors(ctx context.Context, queries mat.Matrix, radius float64) (Neighbors, error) {
	return whileOpen(x, "Index.RadiusNeighbors", func(t *training, method string) (Neighbors, error) {
		return t.radiusNeighbors(ctx, method, queries, radius)
	})
}

// TrainingRadiusNeighbors is as [NearestNeighborsModel.TrainingRadiusNeighbors].
func (x *Index) TrainingRadiusNeighbors(ctx context.Context, radius float64) (Neighbors, error) {
	return whileOpen(x, "Index.TrainingRadiusNeighbors", func(t *training, method string) (Neighbors, error) {
		return t.trainingRadiusNeighbors(ctx, method, radius)
	})
}

// Placement returns where the index is kept, and why.
func (x *Index) Placement() accel.Placement {
	if x == nil {
		return accel.Placement{}
	}
	return x.state.placement
}

// Close waits for the queries that are running, and frees the index. Closing it again does nothing.
func (x *Index) Close() error {
	if x == nil {
		return nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if corpus := x.state.corpus; corpus != nil {
		x.state.corpus = nil
		if err := corpus.Close(); err != nil {
			return fmt.Errorf("Index.Close: %w", err)
		}
	}
	return nil
}
