package mixture

import (
	"math"
	"slices"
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

	list           [mostBatchRows]int32   // the rows, of which the last is repeated as padding
	floors         [mostBatchRows]float64 // the scores under which a component is negligible
	tiles, scratch simd.Buffer            // for their alignment
	memory         []float64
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

// score finds the scores of the listed rows, and each row's greatest. It reports whether every value is usable.
//
// If there are guesses for the rows of x, the list is sorted by them, and they are updated. A negligible score may then
// be too great, though still negligible.
func score[T matrix.Float](b *scoredBatch, g *ops.Gaussians, x simd.Block[T], list []int32, likely guesses) bool {
	tileRows := b.reset(len(list), len(g.Bias))
	for row := range b.shares.Cols {
		b.list[row], b.floors[row] = list[min(row, len(list)-1)], math.Inf(-1)
	}
	// What is larger stays in the cache: a factor while all the tiles pass, or else a tile while all the components do.
	together := tileRows
	if g.Factors != nil {
		together = b.shares.Cols
	}
	tiles, scratch := b.tiles.Block(g.Width, together).Values, b.scratch.Block(g.Width+simd.TriangleStrip, tileRows).Values
	for start := 0; start < b.rows; start += together {
		tileAt := func(first int) []float64 { return tiles[(first-start)*g.Width:][:tileRows*g.Width] }
		scoreTile := func(first, k int) []float64 {
			scores, mean := b.shares.Values[k*b.shares.Stride+first:][:tileRows], g.Means[k*g.Width:][:g.Width]
			if g.Factors == nil {
				simd.LogNormal(scores, b.floors[first:], tileAt(first), mean, g.Scales[k*g.Width:], g.Bias[k])
			} else {
				simd.LogCorrelated(scores, b.floors[first:], scratch, tileAt(first), mean, g.Factor(k), g.Bias[k])
			}
			return scores
		}
		var guessed [mostBatchRows / simd.NormalRows]struct{ from, to int } // each tile's range of components
		for i, first := 0, start; first < start+together; i, first = i+1, first+tileRows {
			if !toTile(tileAt(first), g, x, b.list[first:][:tileRows]) {
				return false
			}
			if likely != nil {
				guessed[i].from, guessed[i].to = int(likely[b.list[first]]), int(likely[b.list[first+tileRows-1]])+1
			}
			for k := guessed[i].from; k < guessed[i].to; k++ {
				for row, score := range scoreTile(first, k) {
					b.floors[first+row] = max(b.floors[first+row], score-negligibleGap)
				}
			}
		}
		for k := range g.Bias {
			for i, first := 0, start; first < start+together; i, first = i+1, first+tileRows {
				if k < guessed[i].from || k >= guessed[i].to {
					scoreTile(first, k)
				}
			}
		}
	}
	simd.ColumnMaxima(b.greatest[:], b.shares)
	likely.update(b)
	return true
}

// negligibleGap is how far a score must be under another for its share to be well under ops.NegligibleResponsibility.
var negligibleGap = 1 - math.Log(ops.NegligibleResponsibility)

// toTile copies rows to a tile, as the components take them, and reports whether their values are usable.
func toTile[T matrix.Float](tile []float64, g *ops.Gaussians, x simd.Block[T], list []int32) bool {
	if squares := simd.ToTile(tile, x, list); !(squares < valid.MaxMagnitude*valid.MaxMagnitude/2) {
		if slices.ContainsFunc(tile, func(v float64) bool { return !valid.Usable(v) }) {
			return false
		}
	}
	if g.Whitening != nil {
		simd.Whiten(tile, tile, g.Origin, g.Whitening)
	}
	return true
}

// likeliest returns the first component with a row's greatest score.
func (b *scoredBatch) likeliest(row int) int32 {
	k := 0
	for k+1 < b.shares.Rows && b.shares.Values[k*b.shares.Stride+row] != b.greatest[row] {
		k++
	}
	return int32(k)
}

// finish finds the labels if asked, and replaces each score by the exponential of its difference from the row's greatest.
// It reports whether every row has a finite score.
func (b *scoredBatch) finish(label bool) (finite bool) {
	greatest, totals := b.greatest[:b.shares.Cols], b.totals[:b.rows]
	for row := 0; label && row < b.rows; row++ {
		b.labels[row] = b.likeliest(row)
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

// copyTo fills those parts of a result that it has. The batch's list counts from the result's row first.
func (b *scoredBatch) copyTo(found ops.Memberships, first int) {
	for row, listed := range b.list[:b.rows] {
		at := first + int(listed)
		if found.Labels != nil {
			found.Labels[at] = b.labels[row]
		}
		if found.LogDensities != nil {
			found.LogDensities[at] = b.logDensity(row)
		}
		if found.Probabilities != nil {
			to, inverse := found.Probabilities[at*b.shares.Rows:][:b.shares.Rows], 1/b.totals[row]
			for k := range to {
				to[k] = b.shares.Values[k*b.shares.Stride+row] * inverse
			}
		}
	}
}
