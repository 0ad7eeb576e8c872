package ivf

import (
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/fallback/distance"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/num/sq"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/hugepage"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// scratchBytes is about the most memory that a call takes beside its results.
var scratchBytes = 64 << 20

// Nearest is that of ops.ApproximateIndex.
func (p *Prepared) Nearest(ctx context.Context, queries *matrix.Storage, probe ops.Probe) (_ ops.Neighbors, err error) {
	r := request{Probe: probe, queries: p.rows, areOwn: queries == nil}
	if !r.areOwn {
		if r.queries, err = distance.Checked(ctx, queries); err != nil {
			return ops.Neighbors{}, err
		}
	}
	results := r.queries.Rows * probe.K
	r.found = ops.Neighbors{K: probe.K, Rows: hugepage.Unzeroed[int32](results), Keys: hugepage.Unzeroed[float64](results)}
	if r.areOwn {
		err = p.searchOwn(ctx, r)
	} else {
		err = p.searchQueries(ctx, r)
	}
	if err != nil {
		return ops.Neighbors{}, err
	}
	return r.found, nil
}

// batchSize returns how many queries fit in so much memory.
func (p *Prepared) batchSize(probe ops.Probe, bytes int) int {
	const keyBytes, probeBytes = 8, 32 // a probe is held twice, with room to grow
	lists := len(p.fine.sizes)
	if !probe.Scope.IsUneven { // or else the lists near a query may weigh next to nothing, however many they are
		lists = int(float64(lists) * probe.ScannedRows(p.rows.Rows) / float64(p.rows.Rows))
	}
	return max(sq.PanelRows, bytes/(4*p.dim+keyBytes*roomFor(probe.Candidates)+probeBytes*lists))
}

// searchQueries has all the cores share each batch, since only a large one has many queries for each list.
func (p *Prepared) searchQueries(ctx context.Context, r request) error {
	b, n := p.newBatch(r), r.queries.Rows
	defer b.release()
	for left := parallel.CeilDiv(n, p.batchSize(r.Probe, scratchBytes)); left > 0; left-- {
		b.rows = hostmemory.Resize(b.rows, n/left)
		n -= len(b.rows)
		for i := range b.rows {
			b.rows[i] = int32(n + i)
		}
		if err := b.search(ctx, parallel.Workers()); err != nil {
			return err
		}
	}
	return nil
}

// searchOwn takes the rows list by list. Those probe much the same lists, so each core has a small batch of its own, which stays in its cache.
func (p *Prepared) searchOwn(ctx context.Context, r request) error {
	const maxSize = 512
	cores, slots := parallel.Workers(), p.fine.members
	size := min(maxSize, p.batchSize(r.Probe, scratchBytes/cores), parallel.CeilDiv(len(slots), cores))
	return parallel.Blocks(ctx, cores, len(slots), size, func(_, start, end int) {
		b := p.newBatch(r)
		defer b.release()
		b.rows = slices.DeleteFunc(append(b.rows[:0], slots[start:end]...), func(row int32) bool { return row < 0 })
		_ = b.search(ctx, 1) // it fails only if the context ends, which Blocks reports
	})
}

func (p *Prepared) newBatch(r request) *batch {
	b, _ := p.batches.Get().(*batch)
	if b == nil {
		b = &batch{}
	}
	b.Prepared, b.request = p, r
	return b
}

// release keeps the batch's memory for another, but nothing of the caller's, nor the codes.
func (b *batch) release() {
	p := b.Prepared
	b.Prepared, b.request, b.listQuota = nil, request{}, quota{}
	p.batches.Put(b)
}
