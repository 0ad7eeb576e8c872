package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/accel"
	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/fallback/distance"
	cpuknn "github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/backend/batch"
	"github.com/gpuaccel/gpuaccel/internal/device/cuda"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/lazy"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	gpuknn "github.com/gpuaccel/gpuaccel/kernels/knn"
)

// Corpus is the rows of a k-NN index. Many calls search it, each on the back end that suits that call.
type Corpus struct {
	Rows   *matrix.Storage
	Metric ops.Metric

	onHost *lazy.Value[cpuknn.Prepared]
	kept   *gpuknn.KeptIndex // the exact index that Keep left on a device, if any

	file  *ops.CalibratedFile // nil if every search is exact
	codes codes               // of the file

	merger *batch.Merger[mergeKey, ops.Neighbors] // nil unless MergeQueries was called
}

// NewCorpus returns a corpus that refers to the rows, without copying or checking them.
func NewCorpus(t *matrix.Storage, metric ops.Metric) *Corpus {
	return &Corpus{Rows: t, Metric: metric, onHost: lazy.New[cpuknn.Prepared]()}
}

// CopyCorpus returns a corpus with its own host copy of rows that are in use, and checks their values.
func CopyCorpus(ctx context.Context, t *matrix.Storage, metric ops.Metric) (*Corpus, error) {
	if t.Shape().Sparse {
		return copySparse(ctx, t, metric)
	}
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

func copySparse(ctx context.Context, t *matrix.Storage, metric ops.Metric) (*Corpus, error) {
	rows, err := distance.CheckedCSR(ctx, t)
	if err == nil {
		err = metric.CheckScale(storedValues(rows))
	}
	if err == nil {
		rows, err = rows.Clone(ctx)
	}
	return NewCorpus(matrix.OnHostCSR(rows), metric), err
}

// prepared returns the CPU's index. The rows must be in use.
func (c *Corpus) prepared(ctx context.Context) (*cpuknn.Prepared, error) {
	return c.onHost.Get(ctx, func() (*cpuknn.Prepared, error) { return cpuknn.Prepare(ctx, c.Rows, c.Metric) })
}

// The run of queries that Keep prepares for.
const expectedQueries, expectedNeighbors = 1 << 14, 10

// Keep returns a corpus of the same rows whose index is already built, on the back end that suits a long
// run of queries. The caller closes it, once no call is using it.
func (c *Corpus) Keep(ctx context.Context, method string) (*Corpus, accel.Placement, error) {
	if c.file != nil {
		return c.keepCodes(ctx, method)
	}
	kept := &Corpus{Rows: c.Rows, Metric: c.Metric, onHost: c.onHost}
	call := preparing(method, matrix.Wrap[data.Matrix](c.Rows), c.work(expectedQueries, expectedNeighbors))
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
		AnyLayout: true,
	}
}

// keptOn returns the device on which Keep left an index, or nil.
func (c *Corpus) keptOn() *cuda.Device {
	switch {
	case c.kept != nil:
		return c.kept.Device()
	case c.codes.kept != nil:
		return c.codes.kept.Device()
	default:
		return nil
	}
}

// Close frees what Keep left on a device.
func (c *Corpus) Close() error {
	if c.kept == nil {
		return c.codes.kept.close()
	}
	return c.kept.Close()
}
