package linalg

import (
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// Cache blocking: a square block of the result, and the terms that are added to it at once, fit the L2 cache.
const (
	blockSide  = 288
	blockTerms = 128
)

// partProducts is the fewest multiplications that are worth a part of their own.
const partProducts = 1 << 22

// A vectorSource writes some entries of the vectors of some terms, one term in each row.
type vectorSource func(w *workspace, to block64, terms, entries interval)

// outerProducts is a GEMM, or a SYRK, as a weighted sum of terms: each a left vector times a transposed right one.
type outerProducts struct {
	height, width int
	left, right   vectorSource // with no left, both are right, and only the lower triangle is summed
	weights       *ops.Weights
	side          int                         // of the largest block
	depth         int                         // the multiplications that each entry of a vector costs
	ahead         func(terms interval) []byte // optional: what the next terms will read, to prefetch
	nonFinite     *atomic.Bool                // set by a result that is not finite
}

// reductions cuts the sum into blocks. store is given each run of results in a row.
func (p outerProducts) reductions(terms interval, store func(row, col int, values []float64)) (sums []reduction) {
	evenly := func(n int) int { return parallel.RoundUp(parallel.CeilDiv(n, parallel.CeilDiv(n, p.side)), simd.Pad) }
	for rows := range (interval{0, p.height}).chunks(evenly(p.height)) {
		for cols := range (interval{0, p.width}).chunks(evenly(p.width)) {
			if p.left == nil && cols.start > rows.start {
				break
			}
			diagonal := p.left == nil && rows == cols
			sums = append(sums, reduction{
				over: terms, rows: rows.len(), cols: cols.len(), step: blockTerms,
				minPart: max(partProducts/((rows.len()+16+p.depth)*(cols.len()+16)), 4*blockTerms*rows.len()/(rows.len()+p.depth)),
				add:     func(w *workspace, partial block64, terms interval) { p.add(w, partial, terms, rows, cols, diagonal) },
				finish: func(total block64) {
					for i := range total.Rows {
						values := total.Row(i)
						if diagonal {
							values = values[:i+1]
						}
						if !valid.Finite(values...) {
							p.nonFinite.Store(true)
						}
						store(rows.start+i, cols.start, values)
					}
				},
			})
		}
	}
	return sums
}

func (p outerProducts) add(w *workspace, partial block64, terms, rows, cols interval, diagonal bool) {
	const leastForStrips = 64 // a narrower product would not repay the copy
	var product simd.Product
	if min(rows.len(), cols.len()) >= leastForStrips {
		product = p.inStrips(w, terms, rows, cols, diagonal)
	} else {
		left, right := p.vectors(w, terms, rows, cols, diagonal)
		w.steps = simd.Steps(w.steps, terms.len(), left.Stride)
		product = simd.Product{Left: left.Values, Stride: 1, Steps: w.steps, Right: right}
	}
	if product.Lower = diagonal; p.ahead != nil {
		product.Ahead = p.ahead(terms)
	}
	product.AddTo(partial)
}

func (p outerProducts) inStrips(w *workspace, terms, rows, cols interval, diagonal bool) simd.Product {
	step := 8 // terms, which stay in the L1 cache while they are packed
	if p.depth > 0 {
		step = terms.len()
	}
	lefts, rights := &w.leftStrips, &w.rightStrips
	if diagonal && p.weights == nil {
		lefts = rights
	}
	lefts.Reset(terms.len(), rows.len())
	rights.Reset(terms.len(), cols.len())
	for chunk := range terms.chunks(step) {
		left, right := p.vectors(w, chunk, rows, cols, diagonal)
		if rights.Put(chunk.start-terms.start, right); lefts != rights {
			lefts.Put(chunk.start-terms.start, left)
		}
	}
	return lefts.Times(rights)
}

// vectors returns some entries of the vectors of some terms, with the weights on the left.
func (p outerProducts) vectors(w *workspace, terms, rows, cols interval, diagonal bool) (left, right block64) {
	right, left = w.right.Block(terms.len(), cols.len()), w.left.Block(terms.len(), rows.len())
	p.right(w, right, terms, cols)
	unweighted := left
	switch {
	case diagonal:
		unweighted = right
	case p.left == nil:
		p.right(w, left, terms, rows)
	default:
		p.left(w, left, terms, rows)
	}
	if p.weights == nil {
		return unweighted, right
	}
	for i, weight := range w.weightsOf(p.weights, terms) {
		floats.ScaleTo(left.Row(i), weight, unweighted.Row(i))
	}
	return left, right
}

// storeMirrored writes a run from the lower triangle of a symmetric matrix to both.
func storeMirrored(square []float64, size, row, col int, values []float64) {
	copy(square[row*size+col:], values)
	for j, v := range values {
		square[(col+j)*size+row] = v
	}
}
