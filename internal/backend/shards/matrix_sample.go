package shards

import (
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Sample leaves each row on its own part, so none crosses between devices or ranks.
func (m matrixOps) Sample(own []int) (ops.Matrix, func(), error) {
	parts, releases := make([]matrixPart, len(m.parts)), make([]func(), len(m.parts))
	err := m.each(func(i int, p matrixPart) (err error) {
		start, _ := slices.BinarySearch(own, p.First)
		end, _ := slices.BinarySearch(own, p.First+p.Rows)
		if start == end {
			return nil
		}
		rows := slices.Clone(own[start:end])
		for j := range rows {
			rows[j] -= p.First
		}
		parts[i].First, parts[i].Rows = start, len(rows)
		parts[i].Backend, releases[i], err = p.Backend.(ops.Sampler).Sample(rows)
		return err
	})
	_, err = ranks.Gather[int64](m.Group, "sample", nil, err) // all must agree on whether it failed
	parts = slices.DeleteFunc(parts, func(p matrixPart) bool { return p.Rows == 0 })
	return Matrix(m.ctx, m.Input, parts), func() {
		for _, release := range releases {
			if release != nil {
				release()
			}
		}
	}, err
}
