package spectral

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gpuaccel/gpuaccel/internal/num/linalg"
	"github.com/gpuaccel/gpuaccel/internal/ops"
	"github.com/gpuaccel/gpuaccel/internal/sys/hostmemory"
)

// basis is the search space of the Davidson method: vectors V that are orthonormal under D, and their images P V, in blocks on a
// back end. Its first vectors are the known null space of the Laplacian. They are locked: others are kept orthogonal to them, but they take
// no part in the Rayleigh-Ritz step. A direction that would add nothing is left as zeros. The rest are live.
type basis struct {
	ctx           context.Context
	blocks        ops.Blocks
	step          func(to, from int) error // multiplies a block by P
	width, locked int

	vectors, images, spare []int      // the numbers of blocks
	live                   []int      // places among the vectors, side by side
	projected              *mat.Dense // V' D P V of the live vectors, or nil if there are none
}

func (b *basis) take() (block int) {
	block, b.spare = b.spare[0], b.spare[1:]
	return block
}

func (b *basis) release(blocks ...int) { b.spare = append(b.spare, blocks...) }

// combine returns a new block: some others times factors. It does not read those whose factors are all zero.
func (b *basis) combine(from []int, factors []float64) (block int, err error) {
	square, used := b.width*b.width, 0
	from, factors = slices.Clone(from), hostmemory.Clone(factors)
	for i, source := range from {
		if own := factors[i*square:][:square]; i == 0 || slices.ContainsFunc(own, func(v float64) bool { return v != 0 }) {
			from[used] = source
			copy(factors[used*square:], own)
			used++
		}
	}
	block = b.take()
	return block, b.blocks.Combine(block, from[:used], factors[:used*square])
}

// factors returns what combines the vectors into one block: zeros, and from column first on, these combinations of the live ones.
func (b *basis) factors(combinations [][]float64, first int) []float64 {
	factors := hostmemory.Make[float64](len(b.vectors) * b.width * b.width)
	for j, combination := range combinations {
		for i, place := range b.live {
			factors[place*b.width+first+j] = combination[i]
		}
	}
	return factors
}

// rotated returns the factors of one block of a new basis, which is the locked vectors and then these combinations of the live ones.
func (b *basis) rotated(combinations [][]float64, block int) []float64 {
	place := func(column int) int { return min(max(column-b.locked, 0), len(combinations)) }
	own := combinations[place(block*b.width):place((block+1)*b.width)]
	if block > 0 {
		return b.factors(own, 0)
	}
	factors := b.factors(own, b.locked)
	for j := range b.locked {
		factors[j*b.width+j] = 1
	}
	return factors
}

// restart replaces the live vectors by orthonormal combinations of them.
func (b *basis) restart(combinations []float64) error {
	count := len(combinations) / len(b.live)
	rows := slices.Collect(slices.Chunk(combinations, len(b.live)))
	var factors [][]float64
	for block := 0; block*b.width < b.locked+count; block++ {
		factors = append(factors, b.rotated(rows, block))
	}
	for _, blocks := range []*[]int{&b.vectors, &b.images} {
		var next []int
		for _, own := range factors {
			block, err := b.combine(*blocks, own)
			if err != nil {
				return err
			}
			next = append(next, block)
		}
		b.release(*blocks...)
		*blocks = next
	}
	old := len(b.live)
	half, err := linalg.Multiply(b.ctx, combinations, b.projected.RawMatrix().Data, old)
	if err != nil {
		return err
	}
	whole, err := linalg.Multiply(b.ctx, half, linalg.Transpose(combinations, old), old)
	if err != nil {
		return err
	}
	b.projected, b.live = mat.NewDense(count, count, whole), b.live[:count]
	for i := range b.live {
		b.live[i] = b.locked + i
		for j := range i {
			whole[j*count+i] = whole[i*count+j]
		}
	}
	return nil
}

// extend adds a block's directions to the basis, and takes the block over. It reports whether any was new.
func (b *basis) extend(block int) (grew bool, err error) {
	// Cholesky QR squares the condition number, so the first pass resolves directions of 1e-6 of a vector's length. The second
	// removes what rounding left, and drops any direction that was only rounding.
	var kept []int
	for _, leastPivot := range []float64{1e-12, 1e-2} {
		if block, kept, err = b.orthonormalize(block, leastPivot); err != nil {
			return false, err
		}
	}
	if len(kept) == 0 {
		b.release(block)
		return false, nil
	}
	first, image := len(b.vectors)*b.width, b.take()
	b.vectors, b.images = append(b.vectors, block), append(b.images, image)
	if err := b.step(image, block); err != nil {
		return false, err
	}
	products, err := b.blocks.Products(b.vectors, image)
	if err != nil {
		return false, err
	}
	old, before := len(b.live), b.projected
	for _, column := range kept {
		if first+column >= b.locked {
			b.live = append(b.live, first+column)
		}
	}
	if count := len(b.live); count > old {
		b.projected = mat.NewDense(count, count, hostmemory.Make[float64](count*count))
	}
	if old > 0 {
		b.projected.Copy(before)
	}
	for j := old; j < len(b.live); j++ {
		for i, place := range b.live[:j+1] {
			product := products[place*b.width+b.live[j]-first]
			b.projected.Set(i, j, product)
			b.projected.Set(j, i, product)
		}
	}
	return true, nil
}

// orthonormalize is one pass of block Gram-Schmidt and Cholesky QR together, which takes the Gram matrix of what is left of the
// block from Pythagoras' theorem. It replaces the block, and lists its columns that are not zero. A column is dropped unless this
// share of its squared length is new.
func (b *basis) orthonormalize(block int, leastPivot float64) (result int, kept []int, err error) {
	w, all := b.width, append(slices.Clone(b.vectors), block)
	products, err := b.blocks.Products(all, block)
	if err != nil {
		return 0, nil, err
	}
	// Each row of factors starts as a column less its parts along the basis, in terms of all the blocks.
	known := len(b.vectors) * w
	columns, factors, triangle := linalg.Transpose(products, w), hostmemory.Make[float64](len(products)), hostmemory.Make[float64](w*w)
	for j := range w {
		if err := b.ctx.Err(); err != nil {
			return 0, nil, err
		}
		column, factor, along := columns[j*(known+w):][:known+w], factors[j*(known+w):][:known+w], triangle[j*w:][:w]
		for _, i := range kept {
			along[i] = (column[known+i] - floats.Dot(columns[i*(known+w):][:known], column[:known]) - floats.Dot(triangle[i*w:][:i], along[:i])) / triangle[i*w+i]
		}
		pivot := column[known+j] - floats.Dot(column[:known], column[:known]) - floats.Dot(along, along)
		if !(pivot > leastPivot*column[known+j] && pivot > 0x1p-900) {
			continue
		}
		floats.ScaleTo(factor[:known], -1, column[:known])
		factor[known+j], along[j] = 1, math.Sqrt(pivot)
		for _, i := range kept {
			floats.AddScaled(factor, -along[i], factors[i*(known+w):][:known+w])
		}
		floats.Scale(1/along[j], factor)
		kept = append(kept, j)
	}
	result, err = b.combine(all, linalg.Transpose(factors, known+w))
	b.release(block)
	return result, kept, err
}
