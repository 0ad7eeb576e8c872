package metrics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/data"
	"github.com/gpuaccel/gpuaccel/internal/backend"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/ops"
)

// Trustworthiness returns how well an embedding preserves local structure, from 0 to 1 (Venna and Kaski, 2001).
// Each of a row's nNeighbors nearest in the embedding is penalised by how far its rank in x exceeds nNeighbors.
//
// Zero neighbours means 5, and they must be fewer than half the rows. The metric is that of x; the
// embedding's is Euclidean. It runs on the CPU, in time quadratic in the rows, and so fails under
// [accel.RequireGPU]. It takes [data.WithProgress].
func Trustworthiness(ctx context.Context, x, embedded mat.Matrix, nNeighbors int, metric data.Metric, opts ...data.FitOption) (score float64, err error) {
	defer name("Trustworthiness", &err)
	measure, metricErr := ops.MetricOf(metric)
	input, inputErr := matrixOf("X", x)
	output, err := matrixOf("embedded", embedded)
	n, _ := input.Dims()
	embeddedRows, _ := output.Dims()
	k := cmp.Or(nNeighbors, 5)
	switch err = cmp.Or(metricErr, inputErr, err); {
	case err != nil:
		return 0, err
	case embeddedRows != n:
		return 0, &data.ShapeError{What: "number of rows in embedded", Got: embeddedRows, Want: n}
	case k < 1 || k > (n-1)/2:
		return 0, &data.SettingError{Field: "nNeighbors", Value: k, Want: fmt.Sprintf("positive, and less than half of the %d rows", n)}
	}
	return overPairs(ctx, "Trustworthiness", input, opts, func(original matrix.Host, given data.FitOptions) (float64, error) {
		layout, err := matrix.Of(output).Host(ctx)
		if err == nil {
			err = valid.Check("embedded", layout)
		}
		if err != nil {
			return 0, err
		}
		return measureTrust(ctx, original, layout, k, measure, given)
	})
}

func measureTrust(ctx context.Context, original, layout matrix.Host, k int, measure ops.Metric, given data.FitOptions) (float64, error) {
	n := original.Rows
	order := rowNumbers(n)
	index, err := backend.IndexOnHost(ctx, newPairwise(layout, order, ops.Euclidean).Host, ops.Euclidean)
	if err != nil {
		return 0, err
	}
	near, err := index.Nearest(nil, k)
	if err != nil {
		return 0, err
	}
	s := newPairwise(original, order, measure)
	var cost atomic.Int64
	err = eachTile(ctx, n, given, func(start, end int) {
		cost.Add(s.rankPenalty(ctx, start, end, near))
	})
	if err != nil {
		return 0, err
	}
	return 1 - 2*float64(cost.Load())/(float64(n)*float64(k)*float64(2*n-3*k-1)), nil
}

// rankPenalty sums, over the neighbours of a tile of rows, how far their ranks exceed k.
// Rows at equal distances share the best of their ranks.
func (s *pairwise) rankPenalty(ctx context.Context, start, end int, near ops.Neighbors) (sum int64) {
	k := near.K
	bounds := make([]float64, (end-start)*k)
	for i := range bounds {
		bounds[i] = s.key(start+i/k, int(near.Rows[start*k+i]))
	}
	for own := range slices.Chunk(bounds, k) {
		slices.Sort(own)
	}
	between := make([]int64, len(bounds)) // a histogram: the rows nearer than each bound, but not than the one before
	s.scan(ctx, start, end, func(row int, keys []float64) {
		for i, key := range keys {
			if own := bounds[i*k:][:k]; key < own[k-1] && row != start+i {
				between[i*k+sort.Search(k, func(j int) bool { return key < own[j] })]++
			}
		}
	})
	for counts := range slices.Chunk(between, k) {
		rank := int64(1)
		for _, count := range counts {
			rank += count
			sum += max(rank-int64(k), 0)
		}
	}
	return sum
}
