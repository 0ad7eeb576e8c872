package fallback

import (
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/gpuaccel/gpuaccel/internal/matrix/valid"
	"github.com/gpuaccel/gpuaccel/internal/num/simd"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/parallel"
)

// A block of the result and the terms that are added to it at once fit the second-level cache.
const (
	blockSide  = 288
	blockTerms = 128
)

// partProducts is the fewest multiplications that are worth a part of their own.
const partProducts = 1 << 22

// A vectorSource writes some entries of the vectors of some terms, one term in each row.
type vectorSource func(w *workspace, to doubles, terms, entries span)

// outerProducts is a weighted sum of terms, each a left vector times a transposed right one.
type outerProducts struct {
	height, width int
	left, right   vectorSource // with no left, both are right, and only the lower triangle is summed
	weights       *ops.Weights
	side          int                     // of the largest block
	depth         int                     // the multiplications that each entry of a vector costs
	ahead         func(terms span) []byte // optional: what the next terms will read
	faulty        *atomic.Bool            // set by a result that is not finite
}

// summations cuts the sum into blocks. store is given each run of results in a row.
func (p outerProducts) summations(terms span, store func(row, col int, values []float64)) (sums []summation) {
	evenly := func(n int) int { return parallel.RoundUp(parallel.CeilDiv(n, parallel.CeilDiv(n, p.side)), simd.Pad) }
	for rows := range (span{0, p.height}).runs(evenly(p.height)) {
		for cols := range (span{0, p.width}).runs(evenly(p.width)) {
			if p.left == nil && cols.start > rows.start {
				break
			}
			diagonal := p.left == nil && rows == cols
			sums = append(sums, summation{
				over: terms, rows: rows.len(), cols: cols.len(), step: blockTerms,
				leastPart: max(partProducts/((rows.len()+16+p.depth)*(cols.len()+16)), 4*blockTerms*rows.len()/(rows.len()+p.depth)),
				add:       func(w *workspace, partial doubles, terms span) { p.add(w, partial, terms, rows, cols, diagonal) },
				finish: func(total doubles) {
					for i := range total.Rows {
						values := total.Row(i)
						if diagonal {
							values = values[:i+1]
						}
						if !valid.Finite(values...) {
							p.faulty.Store(true)
						}
						store(rows.start+i, cols.start, values)
					}
				},
			})
		}
	}
	return sums
}

func (p outerProducts) add(w *workspace, partial doubles, terms, rows, cols span, diagonal bool) {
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

func (p outerProducts) inStrips(w *workspace, terms, rows, cols span, diagonal bool) simd.Product {
	step := 8 // terms, which stay in the first-level cache on their way
	if p.depth > 0 {
		step = terms.len()
	}
	lefts, rights := &w.leftStrips, &w.rightStrips
	if diagonal && p.weights == nil {
		lefts = rights
	}
	lefts.Reset(terms.len(), rows.len())
	rights.Reset(terms.len(), cols.len())
	for run := range terms.runs(step) {
		left, right := p.vectors(w, run, rows, cols, diagonal)
		if rights.Put(run.start-terms.start, right); lefts != rights {
			lefts.Put(run.start-terms.start, left)
		}
	}
	return lefts.Times(rights)
}

// vectors returns some entries of the vectors of some terms, with the weights on the left.
func (p outerProducts) vectors(w *workspace, terms, rows, cols span, diagonal bool) (left, right doubles) {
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
