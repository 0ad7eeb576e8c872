package fallback

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/parallel"
	"github.com/gpuaccel/gpuaccel/internal/seam"
	"github.com/gpuaccel/gpuaccel/internal/simd"
	"github.com/gpuaccel/gpuaccel/internal/table"
)

// OpenIndex checks the values of a table that is in use, and returns its index for the duration of ctx.
func OpenIndex(ctx context.Context, t *table.Table, metric seam.Metric) (seam.Index, error) {
	host, err := t.HostInUse(ctx)
	if err == nil {
		err = seam.CheckValues("X", host)
	}
	if err != nil {
		return nil, err
	}
	return &plainIndex{ctx, host, metric, plainRows(host, metric)}, nil
}

type plainIndex struct {
	ctx    context.Context
	host   table.Host
	metric seam.Metric
	rows   [][]float64
}

func plainRows(h table.Host, metric seam.Metric) (rows [][]float64) {
	for i := range h.Rows {
		row := h.Gather([]int{i})
		if metric == seam.Cosine {
			scale := simd.InverseNorm(row)
			for j := range row {
				row[j] *= scale
			}
			if scale == 0 {
				row = nil
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (p *plainIndex) key(x, q []float64) float64 {
	switch {
	case p.metric == seam.Euclidean:
		return simd.SquaredDistance(x, q)
	case p.metric == seam.InnerProduct:
		return 0 - simd.Dot(x, nil, q)
	case p.metric == seam.Manhattan:
		return simd.AbsoluteDistance(x, q)
	case x == nil || q == nil:
		return 1
	}
	return simd.SquaredDistance(x, q) / 2
}

func (p *plainIndex) search(queries *table.Table, k int, limit float64) (out seam.Neighborhoods, err error) {
	asked := p.rows
	if queries != nil {
		host, err := queries.HostInUse(p.ctx)
		if err == nil {
			err = seam.CheckValues("X", host)
		}
		if err != nil {
			return out, err
		}
		asked = plainRows(host, p.metric)
	}
	found := make([][]seam.Ranked, len(asked))
	err = parallel.Blocks(p.ctx, parallel.Workers(), len(asked), 1, func(_, i, _ int) {
		list, limit := []seam.Ranked(nil), limit
		trim := func() {
			slices.SortFunc(list, func(a, b seam.Ranked) int { return cmp.Or(cmp.Compare(a.Key, b.Key), a.Row-b.Row) })
			list = list[:min(k, len(list))]
		}
		for row, x := range p.rows {
			if key := p.key(x, asked[i]); key <= limit && (queries != nil || row != i) {
				if list = append(list, seam.Ranked{Row: row, Key: key}); len(list) > 2*k {
					trim()
					limit = list[k-1].Key
				}
			}
		}
		trim()
		found[i] = list
	})
	for _, list := range found {
		for _, r := range list {
			out.Rows, out.Keys = append(out.Rows, int32(r.Row)), append(out.Keys, r.Key)
		}
		out.Ends = append(out.Ends, len(out.Rows))
	}
	return out, err
}

func (p *plainIndex) Nearest(queries *table.Table, k int) (seam.Neighbors, error) {
	found, err := p.search(queries, k, 1.7e308)
	return seam.Neighbors{K: k, Rows: found.Rows, Keys: found.Keys}, err
}

func (p *plainIndex) Within(queries *table.Table, limit float64) (seam.Neighborhoods, error) {
	return p.search(queries, len(p.rows), limit)
}
