package backend

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback/distance"
	cpuknn "github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	gpuknn "github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Corpus is the rows of a k-NN index. Many calls search it, each on the back end that suits that call.
type Corpus struct {
	Rows   *matrix.Storage
	Metric ops.Metric

	onHost *hostIndex
	kept   *gpuknn.KeptIndex // the index that Keep left on a device, if any
}

// hostIndex is the CPU's index, which the first call that needs it builds.
type hostIndex struct {
	building chan struct{} // a lock that a cancelled call can stop waiting for
	prepared atomic.Pointer[cpuknn.Prepared]
}

// NewCorpus returns a corpus that refers to the rows, without copying or checking them.
func NewCorpus(t *matrix.Storage, metric ops.Metric) *Corpus {
	return &Corpus{Rows: t, Metric: metric, onHost: &hostIndex{building: make(chan struct{}, 1)}}
}

// CopyCorpus returns a corpus with its own host copy of rows that are in use, and checks their values.
func CopyCorpus(ctx context.Context, t *matrix.Storage, metric ops.Metric) (*Corpus, error) {
	from, err := t.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	to, err := from.Clone(ctx, parallel.Workers())
	if err == nil {
		err = distance.Check(ctx, to)
	}
	if err == nil {
		err = metric.CheckScale(to)
	}
	return NewCorpus(matrix.OnHost(to), metric), err
}

// prepared returns the CPU's index. The rows must be in use.
func (c *Corpus) prepared(ctx context.Context) (*cpuknn.Prepared, error) {
	if p := c.onHost.prepared.Load(); p != nil {
		return p, nil
	}
	select {
	case c.onHost.building <- struct{}{}:
		defer func() { <-c.onHost.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if p := c.onHost.prepared.Load(); p != nil {
		return p, nil
	}
	p, err := cpuknn.Prepare(ctx, c.Rows, c.Metric)
	c.onHost.prepared.Store(p)
	return p, err
}

// Keep returns a corpus of the same rows whose index is already built, on the back end that suits a long
// run of queries. The caller closes it, once no call is using it.
func (c *Corpus) Keep(ctx context.Context, method string) (*Corpus, accel.Placement, error) {
	const expectedQueries, expectedNeighbors = 1 << 14, 10
	kept := &Corpus{Rows: c.Rows, Metric: c.Metric, onHost: c.onHost}
	call := Local(method, matrix.Wrap[data.Matrix](c.Rows), c.work(expectedQueries, expectedNeighbors))
	placement, err := Run(ctx, call, c.keeping(), func(index *gpuknn.KeptIndex) error {
		err := kept.Close() // the index of an earlier attempt, whose session failed after making it
		kept.kept = index
		return err
	})
	if err != nil {
		return nil, placement, errors.Join(err, kept.Close())
	}
	return kept, placement, nil
}

// keeping returns the operation that builds a lasting index. The CPU's is held by the corpus, so it gives nil.
func (c *Corpus) keeping() Op[*gpuknn.KeptIndex] {
	return Op[*gpuknn.KeptIndex]{
		GPU: once(func(s *gpu.Session, rows *matrix.Storage) (*gpuknn.KeptIndex, error) {
			return gpuknn.Keep(s, rows, c.Metric)
		}),
		CPU: func(ctx context.Context, _ *matrix.Storage) (*gpuknn.KeptIndex, error) {
			_, err := c.prepared(ctx)
			return nil, err
		},
	}
}

// Close frees what Keep left on a device.
func (c *Corpus) Close() error {
	if c.kept == nil {
		return nil
	}
	return c.kept.Close()
}
