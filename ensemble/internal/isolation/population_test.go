package isolation

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuaccel/gpuaccel/internal/backend/ranks"
	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/testing/approx"
)

func populationOf(t *testing.T, rows int, values []float64) *Population {
	weights, err := ops.NewWeights(values, rows)
	require.NoError(t, err)
	p, err := NewPopulation(ranks.Input{Shape: matrix.Shape{Rows: rows}}, weights)
	require.NoError(t, err)
	return p
}

func TestASampleOfEveryRowHasEachOnce(t *testing.T) {
	for _, rows := range []int{1, 2, 3, 64, 65, 1000} {
		assert.Equal(t, hostmemory.Indices(rows), slices.Sorted(slices.Values(populationOf(t, rows, nil).sample(&random{key: 7}, rows, false))))
	}
}

func TestRowsAreDrawnInProportionToTheirWeights(t *testing.T) {
	const trees = 20_000
	for _, weights := range [][]float64{{1, 1, 1, 1, 1}, {1, 0, 1.5, 2.25, 0, 1.9}, {1e-300, 1e300, 3e300}} {
		p, drawn, total := populationOf(t, len(weights), weights), make([]float64, len(weights)), 0.0
		for tree := range uint64(trees) {
			for _, row := range p.sample(&random{key: tree}, 2, false) {
				drawn[row] += 0.5 / trees
			}
		}
		for _, w := range weights {
			total += w
		}
		for row, w := range weights {
			share := w / total
			approx.Equal(t, share, drawn[row], approx.Tolerance{Abs: 4 * math.Sqrt(share*(1-share)/trees)}, "row %d of %v", row, weights)
		}
	}
}

func TestNeighboursAreDrawnTogetherByChanceAlone(t *testing.T) {
	const trees, rows, size = 4000, 1000, 100
	p, pairs := populationOf(t, rows, nil), 0.0
	for tree := range uint64(trees) {
		sample := slices.Sorted(slices.Values(p.sample(&random{key: tree}, size, false)))
		for i, row := range sample[1:] {
			if row == sample[i]+1 {
				pairs++
			}
		}
	}
	approx.Equal(t, size*(size-1.0)/rows, pairs/trees, approx.Tolerance{Rel: 0.02})
}

func TestQuantilesAreThoseOfTheRepeatedRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int{1, 2, 50, 140_000} {
		var values, weights, repeated []float64
		for row := range rows {
			values, weights = append(values, -float64(r.IntN(4*rows))/float64(4*rows)), append(weights, float64((row+1)%4))
			repeated = append(repeated, slices.Repeat(values[row:], (row+1)%4)...)
		}
		slices.Sort(repeated)
		for _, fraction := range []float64{1e-9, 0.137, 0.5} {
			got, err := populationOf(t, rows, weights).Quantile(t.Context(), values, fraction)
			require.NoError(t, err)
			position, share := math.Modf(fraction * float64(len(repeated)-1))
			below, above := repeated[int(position)], repeated[min(int(position)+1, len(repeated)-1)]
			approx.Equal(t, below+share*(above-below), got, approx.Tolerance{Abs: 1e-15}, "%v of %d rows", fraction, rows)
		}
	}
}
