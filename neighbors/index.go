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

func (t *training) index(ctx context.Context) (*Index, error) {
	return ifFitted(t, "Index", func(method string) (_ *Index, err error) {
		index := &Index{state: training{name: "Index", k: t.k, weights: t.weights}}
		index.state.corpus, index.state.placement, err = t.corpus.Keep(ctx, method)
		return index, err
	})
}

// using runs a query while the index cannot be closed.
func using[T any](x *Index, name string, ask func(*training) (T, error)) (zero T, err error) {
	if x == nil || x.state.name == "" {
		return zero, fmt.Errorf("%s: %w", "Index."+name, data.ErrNotFitted)
	}
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	if x.state.corpus == nil {
		return zero, fmt.Errorf("%s: %w", "Index."+name, errClosed)
	}
	return ask(&x.state)
}

type closedError struct{}

func (closedError) Error() string { return "the index is closed" }
func (closedError) Unwrap() error { return data.ErrClosed }

var errClosed error = closedError{}

// KNeighbors is as [NearestNeighborsModel.KNeighbors].
func (x *Index) KNeighbors(ctx context.Context, queries mat.Matrix, k int) (Neighbors, error) {
	return using(x, "KNeighbors", func(t *training) (Neighbors, error) { return t.kNeighbors(ctx, queries, k) })
}

// TrainingKNeighbors is as [NearestNeighborsModel.TrainingKNeighbors].
func (x *Index) TrainingKNeighbors(ctx context.Context, k int) (Neighbors, error) {
	return using(x, "TrainingKNeighbors", func(t *training) (Neighbors, error) { return t.trainingKNeighbors(ctx, k) })
}

// RadiusNeighbors is as [NearestNeighborsModel.RadiusNeighbors].
func (x *Index) RadiusNeighbors(ctx context.Context, queries mat.Matrix, radius float64) (Neighbors, error) {
	return using(x, "RadiusNeighbors", func(t *training) (Neighbors, error) { return t.radiusNeighbors(ctx, queries, radius) })
}

// TrainingRadiusNeighbors is as [NearestNeighborsModel.TrainingRadiusNeighbors].
func (x *Index) TrainingRadiusNeighbors(ctx context.Context, radius float64) (Neighbors, error) {
	return using(x, "TrainingRadiusNeighbors", func(t *training) (Neighbors, error) { return t.trainingRadiusNeighbors(ctx, radius) })
}

// Placement returns where the index is kept, and why.
func (x *Index) Placement() accel.Placement {
	if x == nil {
		return accel.Placement{}
	}
	return x.state.placement
}

// Close waits for the queries that are running, and frees the index. Closing it again does nothing.
func (x *Index) Close() (err error) {
	if x == nil {
		return nil
	}
	defer prefix("Index.Close", &err)
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if corpus := x.state.corpus; corpus != nil {
		x.state.corpus = nil
		return corpus.Close()
	}
	return nil
}
