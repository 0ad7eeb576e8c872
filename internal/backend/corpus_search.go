package backend

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/backend/shards"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/kdtree"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Nearest is that of ops.Index.
func (c *Corpus) Nearest(ctx context.Context, method string, queries *data.Matrix, k int) (found ops.Neighbors, err error) {
	asked := matrix.Of(queries)
	err = c.search(ctx, method, asked, k, func(index ops.Index) (err error) {
		found, err = index.Nearest(asked, k)
		return err
	}, func(s *gpu.Session) (served bool, err error) {
		found, err = c.walk(s, asked, k)
		return found.Rows != nil && err == nil, err
	})
	return found, err
}

// Within is that of ops.Index.
func (c *Corpus) Within(ctx context.Context, method string, queries *data.Matrix, limit float64) (found ops.Neighborhoods, err error) {
	err = c.search(ctx, method, matrix.Of(queries), 0, func(index ops.Index) (err error) {
		found, err = index.Within(matrix.Of(queries), limit)
		return err
	}, nil)
	return found, err
}

// search serves queries for k rows each, or for a radius if k is zero. The GPU first tries the shortcut, if any.
func (c *Corpus) search(ctx context.Context, method string, queries *matrix.Storage, k int, algorithm func(ops.Index) error,
	shortcut func(*gpu.Session) (served bool, err error),
) error {
	call := dispatch.Call{Method: method, Input: c.Rows}
	if queries != nil {
		call.Input = queries
	}
	if call.Work = c.work(call.Input.Shape().Rows, k); queries != nil && c.kept == nil {
		call.Work.TransferBytes += float64(c.Rows.Shape().Bytes())
	}
	if c.kept != nil && ctx != nil {
		ctx = gpu.WithOrdinal(ctx, c.kept.Device().Ordinal)
	}
	call.GPU = func(s *gpu.Session) error {
		if shortcut != nil {
			if served, err := shortcut(s); served || err != nil && !s.StartOver() {
				return err
			}
		}
		switch {
		case c.kept == nil && c.Rows.Device() == nil:
			return kernels.RunIndex(s, c.Rows, c.Metric, algorithm)
		case c.kept == nil || c.kept.Device() != s.Device():
			return &accel.UnavailableError{Reason: accel.UnsupportedInput, Err: fmt.Errorf("the index is not on GPU %d", s.Device().Ordinal)}
		default:
			return c.kept.Run(s, algorithm)
		}
	}
	if c.kept == nil && c.Rows.Device() == nil && (shortcut == nil || !c.worthWalking(queries, k)) {
		call.SplitRows = c.Rows.Shape().Rows
		call.Split = func(shares []dispatch.Share) error { return algorithm(c.split(ctx, shares)) }
	}
	call.CPU = func() error {
		p, err := c.Prepared(ctx)
		if err != nil {
			return err
		}
		return algorithm(p.Index(ctx))
	}
	return c.Rows.Use(func() error {
		_, err := accel.Run(ctx, call)
		return err
	})
}

func (c *Corpus) split(ctx context.Context, shares []dispatch.Share) ops.Index {
	return shards.Index(ctx, c.Rows, shares, func(s *gpu.Session, part *matrix.Storage, use func(ops.Index) error) error {
		return kernels.RunIndex(s, part, c.Metric, use)
	})
}

func (c *Corpus) work(queries, k int) dispatch.Work {
	shape := c.Rows.Shape()
	work := SearchWork(shape, c.Metric, queries, k)
	if c.kept != nil && c.onHost.prepared.Load() == nil {
		work.Scan += 4 * dispatch.Scan(shape.Rows, shape.Cols) // which the CPU would spend on catching up
	}
	return work
}

// MinWalkedPairs is the size of search from which the GPU walks a tree, which the host must first build.
// Tests lower it.
var MinWalkedPairs = 1e10

func (c *Corpus) worthWalking(queries *matrix.Storage, k int) bool {
	const maxNeighbors = 256 // each thread keeps its own
	shape, count := c.Rows.Shape(), cmp.Or(queries, c.Rows).Shape().Rows
	return kdtree.Suits(shape, c.Metric) && k <= maxNeighbors && float64(count)*float64(shape.Rows) >= MinWalkedPairs
}

// walk finds nothing, unless a tree on the GPU is the better way.
func (c *Corpus) walk(s *gpu.Session, queries *matrix.Storage, k int) (none ops.Neighbors, err error) {
	if !c.worthWalking(queries, k) {
		return none, nil
	}
	p, err := c.Prepared(s.Context())
	if err != nil || p.Tree() == nil {
		return none, err
	}
	var grouped *kdtree.Tree
	if queries != nil {
		host, err := queries.HostInUse(s.Context())
		if err == nil {
			grouped, err = checkedTree(s.Context(), host, c.Metric, kdtree.Group)
		}
		if grouped == nil {
			return none, err
		}
	}
	return kernels.NearestInTree(s, p.Tree(), grouped, k)
}
