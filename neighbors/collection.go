package neighbors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/estimator"
	"github.com/gpuaccel/gpuaccel/internal/estimator/query"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/neighbors/internal/collection"
)

// ID is the types that name a collection's vectors.
type ID interface {
	~string | ~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// Collection is float32 vectors under a program's own ids, which can change while they are searched. It is safe for
// concurrent use, and a search never waits for a change. A change takes effect all at once, or if it returns an
// error, not at all. Indexes are rebuilt in the background.
//
// After Close it is empty, and the methods that can fail return [data.ErrClosed].
type Collection[K ID] struct {
	inner *collection.Collection[K]
}

// NewCollection returns an empty collection of vectors that have so many dimensions. Its searches are exact unless
// settings.Recall is set. The metric cannot be [data.Manhattan]. The caller closes it.
func NewCollection[K ID](settings NearestNeighbors, dimensions int) (*Collection[K], error) {
	checked, err := settings.forCollection(dimensions)
	if err != nil {
		return nil, fmt.Errorf("NewCollection: %w", err)
	}
	return &Collection[K]{collection.New[K](checked)}, nil
}

func (n NearestNeighbors) forCollection(dimensions int) (collection.Settings, error) {
	m := &NearestNeighborsModel{settings: n}
	err := cmp.Or(
		valid.OneOf("Metric", n.Metric, data.Euclidean, data.Cosine, data.InnerProduct),
		estimator.Describe(m).ResolveSettings(context.Background(), 0),
		valid.Within("dimensions", dimensions, 1, 1<<24),
	)
	return collection.Settings{Settings: m.settings.approximation(), Cols: dimensions}, err
}

// state returns nil for a collection that is nil or zero.
func (c *Collection[K]) state() *collection.Collection[K] {
	if c == nil {
		return nil
	}
	return c.inner
}

// call runs a method on an open collection, and names it in any error.
func (c *Collection[K]) call(ctx context.Context, method string, run func(method string) error) error {
	method = "Collection." + method
	err := c.state().Check(ctx)
	if err == nil {
		err = hostmemory.Catch(func() error { return run(method) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// one checks a vector, so that an error speaks of no rows, and returns it as a matrix.
func (c *Collection[K]) one(vector []float32) (*matrix.Storage, error) {
	if len(vector) != c.inner.Cols {
		return nil, &data.ShapeError{What: "length of the vector", Got: len(vector), Want: c.inner.Cols}
	}
	for i, v := range vector {
		if !valid.Finite(float64(v)) {
			return nil, fmt.Errorf("%w: the vector has %v at index %d: every value must be finite", data.ErrInvalidInput, v, i)
		}
	}
	return matrix.OnHost(matrix.HostOf(1, len(vector), len(vector), vector)), nil
}

// withRows calls use with the rows of x, taken by position.
func (c *Collection[K]) withRows(ctx context.Context, x mat.Matrix, use func(*matrix.Storage) error) error {
	input, err := data.FromMatrix(x)
	if err != nil {
		return err
	}
	rows := matrix.Of(input)
	if err := cmp.Or(query.Forms(0).Admit(matrix.SchemaOf(input)), query.Accepts(c.inner.Cols, rows.Shape().Cols)); err != nil {
		return err
	}
	if rows, err = rows.Dense(ctx); err != nil {
		return err
	}
	return query.Explain(use(rows), input)
}

// Put copies a vector into the collection, in place of any that the id has.
func (c *Collection[K]) Put(ctx context.Context, id K, vector []float32) error {
	return c.call(ctx, "Put", func(method string) error {
		rows, err := c.one(vector)
		if err != nil {
			return err
		}
		return c.inner.Put(ctx, method, []K{id}, rows)
	})
}

// PutBatch is Put of each id and its row of x, in order, as one change. It rounds float64 values to float32. With no
// ids, x may be nil.
func (c *Collection[K]) PutBatch(ctx context.Context, ids []K, x mat.Matrix) error {
	return c.call(ctx, "PutBatch", func(method string) error {
		err := c.withRows(ctx, x, func(rows *matrix.Storage) error {
			if count := rows.Shape().Rows; count != len(ids) {
				return &data.ShapeError{What: "number of ids", Got: len(ids), Want: count}
			}
			return c.inner.Put(ctx, method, ids, rows)
		})
		if len(ids) == 0 && errors.Is(err, data.ErrEmpty) {
			return nil
		}
		return err
	})
}

// Delete removes vectors, as one change, and returns how many there were. It ignores ids that have none.
func (c *Collection[K]) Delete(ctx context.Context, ids ...K) (deleted int, err error) {
	err = c.call(ctx, "Delete", func(string) (err error) {
		deleted, err = c.inner.Delete(ctx, ids)
		return err
	})
	return deleted, err
}

// Get returns a copy of an id's vector, and whether it has one.
func (c *Collection[K]) Get(id K) ([]float32, bool) { return c.state().Get(id) }

// Len returns the number of vectors.
func (c *Collection[K]) Len() int { return c.state().Len() }

// IDs visits the ids that there are when the loop begins, in no particular order. The loop may change the collection.
func (c *Collection[K]) IDs() iter.Seq[K] { return c.state().IDs() }

// Settings returns what the collection was made with, with the defaults filled in.
func (c *Collection[K]) Settings() (settings NearestNeighbors, dimensions int) {
	s := c.state()
	if s == nil {
		return settings, 0
	}
	return NearestNeighbors{NNeighbors: s.K, Metric: s.Metric.Name(), Recall: s.Recall, Compress: s.Compress}, s.Cols
}

// MeasuredRecall returns the least recall at NNeighbors that any of its indexes measured when it was built. It is 1 if
// every search is exact, as it is in a small collection, and 0 after Close.
func (c *Collection[K]) MeasuredRecall() float64 { return c.state().MeasuredRecall() }

// Placement returns where its largest index is kept, and why.
func (c *Collection[K]) Placement() accel.Placement { return c.state().Placement() }

// Wait waits for the background work that the changes so far have caused, and returns the error of any that fails.
// Nothing requires it, but after it the same changes give the same approximate answers, on any back end.
func (c *Collection[K]) Wait(ctx context.Context) error {
	return c.call(ctx, "Wait", func(string) error { return c.inner.Settle(ctx, false) })
}

// Compact rebuilds the collection as one index with no deleted vectors, which is the quickest to search. Searches and
// changes go on meanwhile. If ctx ends first, the rebuild goes on in the background.
func (c *Collection[K]) Compact(ctx context.Context) error {
	return c.call(ctx, "Compact", func(string) error { return c.inner.Settle(ctx, true) })
}

// Close stops the background work, waits for the searches that are running, and frees the indexes. It saves nothing.
func (c *Collection[K]) Close() error {
	if err := c.state().Close(); err != nil {
		return fmt.Errorf("Collection.Close: %w", err)
	}
	return nil
}
