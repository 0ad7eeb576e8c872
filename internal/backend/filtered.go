package backend

import (
	"context"
	"errors"

	"github.com/gpuaccel/gpuaccel/data"
	cpuknn "github.com/gpuaccel/gpuaccel/fallback/knn"
	"github.com/gpuaccel/gpuaccel/internal/backend/dispatch"
	"github.com/gpuaccel/gpuaccel/internal/device/gpu"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
	"github.com/gpuaccel/gpuaccel/kernels"
	gpuknn "github.com/gpuaccel/gpuaccel/kernels/knn"
)

// maxUnindexedQueries is the most queries for which the CPU measures every listed row. More repay building an index of them.
const maxUnindexedQueries = 16

// NearestInScope is Nearest among the allowed rows of a scope of the corpus's file, of which there are at least k. queries is not nil.
func (c *Corpus) NearestInScope(ctx context.Context, method string, queries *data.Matrix, k int, scope *ops.Scope) (ops.Neighbors, error) {
	if probe, ok := c.file.Probe(k, scope); ok {
		return c.probeFully(ctx, method, queries, probe)
	}
	return c.NearestAmong(ctx, method, queries, k, scope.Allowed)
}

// NearestAmong is NearestExactly among the allowed rows, of which there are at least k. queries is not nil.
func (c *Corpus) NearestAmong(ctx context.Context, method string, queries *data.Matrix, k int, allowed ops.RowSet) (found ops.Neighbors, err error) {
	count := allowed.Len()
	if !c.suitsMask(count, matrix.Of(queries).Shape().Rows) {
		return c.NearestListed(ctx, method, queries, k, allowed.First(count))
	}
	err = c.search(ctx, method, queries, k, c.index().Unsplit(), func(index ops.Index) (err error) {
		found, err = index.(ops.FilteredIndex).NearestAmong(matrix.Of(queries), k, allowed)
		return err
	})
	return found, err
}

// suitsMask reports whether to search all the rows and skip those that are not allowed, rather than gather the others.
func (c *Corpus) suitsMask(allowed, queries int) bool {
	const manyQueries = 1024 // beside which gathering costs little
	rows, isIndexed := c.Rows.Shape().Rows, c.kept != nil || c.onHost.Built() != nil
	switch {
	case c.Metric == ops.Manhattan:
		return false
	case isIndexed && queries < manyQueries:
		return allowed > rows/8
	case !isIndexed && c.keptOn() == nil && queries <= maxUnindexedQueries:
		return false // the CPU would build an index, and keep it, for no gain
	default:
		return allowed > rows/2
	}
}

// NearestListed is NearestAmong for a list of rows, whose order breaks ties. Its cost is in proportion to the list.
func (c *Corpus) NearestListed(ctx context.Context, method string, queries *data.Matrix, k int, listed []int32) (found ops.Neighbors, err error) {
	input := matrix.Of(queries)
	var gathered *data.Matrix // which outlives the session, since a failed search may leave kernels queued that read it
	op := Op[ops.Neighbors]{
		GPU: func(s *gpu.Session, _ *matrix.Storage, use func(ops.Neighbors) error) error {
			rows, err := c.gather(s, parallel.Widen(listed))
			if err != nil {
				return err
			}
			gathered = matrix.Wrap[data.Matrix](rows)
			return c.gatheredOnGPU(s, rows, input, k, use)
		},
		CPU: func(ctx context.Context, _ *matrix.Storage) (ops.Neighbors, error) {
			return c.listedOnCPU(ctx, input, k, listed)
		},
	}
	err = serve(ctx, c, Local(method, queries, c.listedWork(input.Shape().Rows, k, len(listed))), op, func(positions ops.Neighbors) error {
		found = atPositions(positions, listed)
		return nil
	})
	return found, errors.Join(err, gathered.Close())
}

// NearestOfFew is NearestListed for rows on the host that are too few to keep an index of. The CPU answers a few queries
// whatever the mode, since choosing a back end would take about as long.
func (c *Corpus) NearestOfFew(ctx context.Context, method string, queries *data.Matrix, k int, listed []int32) (ops.Neighbors, error) {
	input := matrix.Of(queries)
	if input.Shape().Rows > maxUnindexedQueries || input.Device() != nil {
		return c.NearestListed(ctx, method, queries, k, listed)
	}
	positions, err := c.listedOnCPU(ctx, input, k, listed)
	return atPositions(positions, listed), err
}

// atPositions turns a result's positions in a list into the rows that are there.
func atPositions(found ops.Neighbors, listed []int32) ops.Neighbors {
	for i, position := range found.Rows {
		found.Rows[i] = listed[position]
	}
	return found
}

func (c *Corpus) listedWork(queries, k, listed int) dispatch.Work {
	shape := c.Rows.Shape()
	shape.Rows = listed
	// The GPU gathers, surveys and quantises the rows, and waits for each.
	work := dispatch.Work{Scan: dispatch.Scan(listed, shape.Cols) * float64(1+min(queries, maxUnindexedQueries)) / 4, Syncs: 12, GPUFilterSetups: 1}
	if queries > maxUnindexedQueries {
		work = work.Plus(SearchWork(shape, c.Metric, queries, k))
	}
	if !c.keepsRows() && c.Rows.Device() == nil {
		work.TransferBytes += 2 * float64(shape.Bytes()) // the host copies them first
	}
	return work
}

func (c *Corpus) listedOnCPU(ctx context.Context, queries *matrix.Storage, k int, listed []int32) (ops.Neighbors, error) {
	host, err := c.Rows.HostInUse(ctx)
	if err != nil {
		return ops.Neighbors{}, err
	}
	if queries.Shape().Rows <= maxUnindexedQueries {
		return cpuknn.NearestListed(ctx, host, c.Metric, listed, queries, k)
	}
	if host, err = host.Take(ctx, parallel.Widen(listed)); err != nil {
		return ops.Neighbors{}, err
	}
	index, err := cpuknn.Open(ctx, matrix.OnHost(host), c.Metric)
	if err != nil {
		return ops.Neighbors{}, err
	}
	return index.Nearest(queries, k)
}

func (c *Corpus) gatheredOnGPU(s *gpu.Session, rows, queries *matrix.Storage, k int, use func(ops.Neighbors) error) error {
	return gpuknn.Run(s, rows, c.Metric, func(index ops.Index) error {
		found, err := index.Nearest(queries, k)
		if err != nil {
			return err
		}
		return use(found)
	})
}

// gather copies the listed rows: on the session's device if they are there and it has room, and otherwise on the host.
func (c *Corpus) gather(s *gpu.Session, listed []int) (taken *matrix.Storage, err error) {
	rows := c.Rows
	if c.kept != nil {
		rows = c.kept.Rows()
	} else if c.codes.kept != nil {
		rows = c.codes.kept.rows
	}
	if rows.Device() == s.Device() {
		err = rows.Use(func() (err error) {
			taken, err = kernels.Take(s, rows, listed)
			return err
		})
		if err == nil || !s.StartOver() {
			return taken, err
		}
	}
	host, err := c.Rows.HostInUse(s.Context())
	if err == nil {
		host, err = host.Take(s.Context(), listed)
	}
	return matrix.OnHost(host), err
}
