package neighbors

import (
	"context"
	"slices"
	"sync"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Weights is how much each neighbour counts in a prediction. Its values are scikit-learn's.
type Weights string

const (
	// Uniform counts the neighbours alike.
	Uniform Weights = "uniform"
	// Distance weighs each by one over its distance. Any at distance zero share all the weight.
	Distance Weights = "distance"
)

// neighborhood is one query's nearest training rows, nearest first, with their weights in a prediction.
type neighborhood struct {
	rows    []int32
	weights []float64
	total   float64
}

// weigh overwrites the keys with weights of at most 1, so that no sum overflows.
func (t *training) weigh(rows []int32, keys []float64) neighborhood {
	near, metric := neighborhood{rows: rows, weights: keys}, t.corpus.Metric
	least := metric.Distance(keys[0])
	for i, key := range keys {
		keys[i] = 1
		if distance := metric.Distance(key); t.weights == Distance && distance > least {
			keys[i] = least / distance
		}
		near.total += keys[i]
	}
	return near
}

// eachNeighborhood is eachNearest with the neighbours weighed.
func (t *training) eachNeighborhood(ctx context.Context, method string, input *data.Matrix, scratch int, visit func(query int, near neighborhood, scratch []float64)) error {
	return t.eachNearest(ctx, method, input, scratch, func(query int, rows []int32, keys, scratch []float64) { visit(query, t.weigh(rows, keys), scratch) })
}

// rowNeighborhood is eachNeighborhood for one row, on this goroutine.
func rowNeighborhood[T matrix.Float](t *training, method string, x []T, scratch int, visit func(near neighborhood, scratch []float64)) error {
	return rowNearest(t, method, x, scratch, func(rows []int32, keys, scratch []float64) { visit(t.weigh(rows, keys), scratch) })
}

// taskNeighbors is about how many neighbours are worth a task of a parallel loop.
const taskNeighbors = 1 << 14

// eachNearest searches for the rows of input, and calls visit with each one's neighbours and their keys, in parallel.
// visit gets zeroed scratch of the given length, and must leave it zeroed.
func (t *training) eachNearest(ctx context.Context, method string, input *data.Matrix, scratch int, visit func(query int, rows []int32, keys, scratch []float64)) error {
	k, scratches := t.k, make([][]float64, parallel.Workers())
	return t.corpus.EachNearest(ctx, method, input, k, func(first int, found ops.Neighbors) error {
		return parallel.Blocks(ctx, len(scratches), len(found.Rows)/k, 1+taskNeighbors/k, func(worker, start, end int) {
			if scratches[worker] == nil {
				scratches[worker] = make([]float64, scratch)
			}
			for i := start; i < end; i++ {
				visit(first+i, found.Rows[i*k:][:k], found.Keys[i*k:][:k], scratches[worker])
			}
		})
	})
}

type rowScratch struct {
	found   ops.Neighbors
	scratch []float64
}

var rowScratches = sync.Pool{New: func() any { return new(rowScratch) }}

// rowNearest is eachNearest for one row, on this goroutine.
func rowNearest[T matrix.Float](t *training, method string, x []T, scratch int, visit func(rows []int32, keys, scratch []float64)) error {
	if err := query.Row(method, t.shape().Cols, x); err != nil {
		return err
	}
	own, k := rowScratches.Get().(*rowScratch), t.k
	defer rowScratches.Put(own)
	own.found = ops.Neighbors{K: k, Rows: resize(own.found.Rows, k), Keys: resize(own.found.Keys, k)}
	own.scratch = resize(own.scratch, scratch)
	if err := backend.NearestRow(t.corpus, x, own.found); err != nil {
		return err
	}
	visit(own.found.Rows, own.found.Keys, own.scratch)
	return nil
}

func resize[T any](values []T, length int) []T { return slices.Grow(values[:0], length)[:length] }
