package mixture

import (
	"math"
	"sync"

	"github.com/gpuaccel/gpuaccel/internal/matrix"
	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// mostBatchRows is enough tiles to repay reading a large factor from memory.
const mostBatchRows = 8 * simd.NormalRows

// batchRows returns how many rows to score together. With many components they are fewer, so that the scores stay in the cache.
func batchRows(components int) int {
	return simd.NormalRows * max(1, min(mostBatchRows/simd.NormalRows, 1024/components))
}

// scoredBatch is the softmax of some rows' scores, not yet divided by its total, and the memory to compute that in.
type scoredBatch struct {
	rows     int
	shares   simd.Block[float64] // a row for each component, and a column for each row and its padding
	greatest [mostBatchRows]float64
	totals   [mostBatchRows]float64
	labels   [mostBatchRows]int32

	tiles, whitened, memory []float64
}

var batches = sync.Pool{New: func() any { return new(scoredBatch) }}

// resized returns n values, which are whatever the memory held.
func resized(memory *[]float64, n int) []float64 {
	if len(*memory) < n {
		*memory = hostmemory.Make[float64](n)
	}
	return (*memory)[:n]
}

// reset makes room for the shares, and returns the rows in each tile. A very few rows are not worth a whole one.
func (b *scoredBatch) reset(rows, components int) (tileRows int) {
	if tileRows = simd.NormalRows; rows <= 2 {
		tileRows = rows
	}
	padded := parallel.RoundUp(rows, tileRows)
	b.rows, b.shares = rows, simd.Packed(resized(&b.memory, components*padded), padded)
	return tileRows
}

// score fills in the batch. It reports whether every value is usable, and every row has a finite score.
func score[T matrix.Float](b *scoredBatch, g *ops.Gaussians, x simd.Block[T], label bool) bool {
	tileRows := b.reset(x.Rows, len(g.Bias))
	tileSize := tileRows * g.Width
	tiles, whitened := resized(&b.tiles, b.shares.Cols*g.Width), resized(&b.whitened, tileSize)
	if !transpose(tiles, tileRows, g.Width, x) {
		return false
	}
	for at := 0; g.Whitening != nil && at < len(tiles); at += tileSize {
		simd.Whiten(tiles[at:], tiles[at:][:tileSize], g.Origin, g.Whitening)
	}
	for k, bias := range g.Bias {
		mean := g.Means[k*g.Width:][:g.Width]
		for first := 0; first < x.Rows; first += tileRows {
			scores, tile := b.shares.Row(k)[first:][:tileRows], tiles[first*g.Width:][:tileSize]
			if g.Factors == nil {
				simd.LogNormal(scores, tile, mean, g.Scales[k*g.Width:], bias)
			} else {
				simd.Whiten(whitened, tile, mean, g.Factor(k))
				simd.LogNormal(scores, whitened, nil, nil, bias)
			}
		}
	}
	return b.exponentiate(label)
}

// transpose copies rows to tiles, and reports whether their values are usable.
func transpose[T matrix.Float](tiles []float64, tileRows, width int, x simd.Block[T]) bool {
	if x.Rows%tileRows != 0 || x.Cols != width {
		clear(tiles)
	}
	for first := 0; first < x.Rows; first += tileRows {
		for i := range min(tileRows, x.Rows-first) {
			at := first*width + i
			for _, v := range x.Row(first + i) {
				if !valid.Usable(float64(v)) {
					return false
				}
				tiles[at], at = float64(v), at+tileRows
			}
		}
	}
	return true
}

// exponentiate replaces each score by the exponential of its difference from the row's greatest.
func (b *scoredBatch) exponentiate(label bool) (finite bool) {
	greatest, totals := b.greatest[:b.shares.Cols], b.totals[:b.rows]
	simd.ColumnMaxima(greatest, b.shares)
	for row := 0; label && row < b.rows; row++ {
		k := 0
		for k+1 < b.shares.Rows && b.shares.Values[k*b.shares.Stride+row] != greatest[row] {
			k++
		}
		b.labels[row] = int32(k)
	}
	for k := range b.shares.Rows {
		simd.AddScaled(b.shares.Row(k), -1, greatest)
	}
	simd.Exp(b.shares.Values)
	b.addUp()
	for _, total := range totals {
		if math.IsNaN(total) {
			return false
		}
	}
	return true
}

func (b *scoredBatch) addUp() {
	totals := b.totals[:b.rows]
	clear(totals)
	for k := range b.shares.Rows {
		simd.AddScaled(totals, 1, b.shares.Row(k))
	}
}

func (b *scoredBatch) logDensity(row int) float64 {
	return ops.LogSumExp(b.greatest[row], b.totals[row])
}

// copyTo fills those parts of a result that it has, from its row first on.
func (b *scoredBatch) copyTo(found ops.Memberships, first int) {
	if found.Labels != nil {
		copy(found.Labels[first:], b.labels[:b.rows])
	}
	for row := 0; found.LogDensities != nil && row < b.rows; row++ {
		found.LogDensities[first+row] = b.logDensity(row)
	}
	for row := 0; found.Probabilities != nil && row < b.rows; row++ {
		to, inverse := found.Probabilities[(first+row)*b.shares.Rows:][:b.shares.Rows], 1/b.totals[row]
		for k := range to {
			to[k] = b.shares.Values[k*b.shares.Stride+row] * inverse
		}
	}
}
