package backend

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/fallback"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels"
)

// Corpus is rows that many calls search, each on the back end that accel chooses for it.
type Corpus struct {
	Rows   *matrix.Storage
	Metric ops.Metric

	onHost *hostIndex
	kept   *kernels.KeptIndex // see Keep
}

// hostIndex is built by the first call that needs it.
type hostIndex struct {
	building chan struct{}
	prepared atomic.Pointer[fallback.Prepared]
}

// NewCorpus goes on reading the table.
func NewCorpus(t *matrix.Storage, metric ops.Metric) *Corpus {
	return &Corpus{Rows: t, Metric: metric, onHost: &hostIndex{building: make(chan struct{}, 1)}}
}

// CopyCorpus returns a corpus with its own copy of a table that is in use, whose values it checks.
func CopyCorpus(ctx context.Context, t *matrix.Storage, metric ops.Metric) (*Corpus, error) {
	from, err := t.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	to, err := from.Clone(ctx, parallel.Workers())
	if err == nil {
		err = fallback.Check(ctx, to)
	}
	if err == nil {
		err = metric.CheckScale(to)
	}
	return NewCorpus(matrix.OnHost(to), metric), err
}

// Prepared returns the CPU's index. The table is in use.
func (c *Corpus) Prepared(ctx context.Context) (*fallback.Prepared, error) {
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
	host, err := c.Rows.HostInUse(ctx)
	if err != nil {
		return nil, err
	}
	p, err := fallback.Prepare(ctx, host, c.Metric)
	c.onHost.prepared.Store(p)
	return p, err
}

// Keep returns the same rows, prepared on the back end that suits a long run of queries. The caller
// closes them, once no call is using them.
func (c *Corpus) Keep(ctx context.Context, method string) (*Corpus, accel.Placement, error) {
	const expectedQueries, expectedNeighbors = 1 << 14, 10
	kept := &Corpus{Rows: c.Rows, Metric: c.Metric, onHost: c.onHost}
	placement, err := accel.Run(ctx, dispatch.Call{
		Method: method, Input: c.Rows, Work: c.work(expectedQueries, expectedNeighbors),
		GPU: func(s *gpu.Session) (err error) {
			kept.kept, err = kernels.KeepIndex(s, c.Rows, c.Metric)
			return err
		},
		CPU: func() error {
			err := kept.Close() // if the session failed after making it
			if kept.kept = nil; err == nil {
				_, err = c.Prepared(ctx)
			}
			return err
		},
	})
	if err != nil {
		return nil, placement, errors.Join(err, kept.Close())
	}
	return kept, placement, nil
}

// Close frees what Keep left on a device.
func (c *Corpus) Close() error {
	if c.kept == nil {
		return nil
	}
	return c.kept.Close()
}
