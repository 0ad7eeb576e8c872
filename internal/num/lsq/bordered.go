package lsq

import (
	"context"
	"math"
	"slices"

	"github.com/gpuaccel/gpuaccel/internal/num/simd"
)

// borderedCondition is the most at which an inverse keeps its digits through many updates.
const borderedCondition = 1e7

// bordered is the inverse of some rows and columns of a Gram matrix, scaled to a unit diagonal. It follows
// a support that changes little, as on a path, at a quadratic cost for each column that comes or goes.
type bordered struct {
	cols    []int
	scale   []float64
	inverse simd.Block[float64] // with room to grow
	failed  bool                // it met a support that is too ill-conditioned

	vector, image []float64
}

// follow brings the inverse to a support, and returns it unless it has failed.
func (b *bordered) follow(ctx context.Context, gram [][]float64, support []int) (found inverse, ok bool) {
	for i := len(b.cols) - 1; i >= 0 && ctx.Err() == nil; i-- {
		if _, kept := slices.BinarySearch(support, b.cols[i]); !kept {
			b.remove(i)
		}
	}
	b.reserve(len(support), len(gram))
	held := make([]bool, len(gram))
	for _, col := range b.cols {
		held[col] = true
	}
	for _, col := range support {
		if !held[col] && !b.failed && ctx.Err() == nil {
			b.add(gram[col], col)
		}
	}
	// The traces of the matrix and its inverse bound their norms.
	places := make([]int, len(b.cols))
	for i, col := range b.cols {
		places[i], _ = slices.BinarySearch(support, col)
		found.condition += float64(len(b.cols)) * b.row(i)[i]
	}
	if b.failed || ctx.Err() != nil || !(found.condition <= borderedCondition*float64(len(b.cols))) {
		*b = bordered{failed: true}
		return found, false
	}
	found.condition = min(found.condition, borderedCondition)
	found.solve = func(v []float64) {
		for i, place := range places {
			b.vector[i] = v[place] * b.scale[i]
		}
		for i, value := range b.times(b.vector) {
			v[places[i]] = value * b.scale[i]
		}
	}
	return found, true
}

func (b *bordered) square() simd.Block[float64] {
	return b.inverse.Slice(0, len(b.cols)).Columns(0, len(b.cols))
}

func (b *bordered) row(i int) []float64 { return b.inverse.Values[i*b.inverse.Stride:][:len(b.cols)] }

func (b *bordered) times(v []float64) []float64 {
	simd.Dots(b.image, b.square(), nil, v)
	return b.image[:len(b.cols)]
}

func (b *bordered) reserve(size, most int) {
	if size <= b.inverse.Rows {
		return
	}
	size = min(max(4*size, 64), most)
	grown := new(simd.Buffer).Block(size, size)
	for i := range b.cols {
		copy(grown.Row(i), b.row(i))
	}
	b.inverse, b.vector, b.image = grown, make([]float64, size), make([]float64, size)
}

// addOuter adds factor v v' to the inverse.
func (b *bordered) addOuter(factor float64, v []float64) {
	for i, value := range v {
		simd.AddScaled(b.row(i), factor*value, v)
	}
}

func (b *bordered) add(products []float64, col int) {
	k, scale := len(b.cols), 1/math.Sqrt(products[col])
	border := b.vector[:k]
	for i, other := range b.cols {
		border[i] = products[other] * b.scale[i] * scale
	}
	mix := b.times(border)
	pivot := 1 - simd.Dot(border, nil, mix)
	if b.failed = !(pivot > 1/borderedCondition); b.failed {
		return
	}
	b.addOuter(1/pivot, mix)
	last := b.inverse.Row(k)
	for i, share := range mix {
		last[i], b.inverse.Row(i)[k] = -share/pivot, -share/pivot
	}
	last[k], b.cols, b.scale = 1/pivot, append(b.cols, col), append(b.scale, scale)
}

// remove gives the place to the last column.
func (b *bordered) remove(place int) {
	last, leaving := len(b.cols)-1, b.vector[:len(b.cols)]
	copy(leaving, b.row(place))
	b.addOuter(-1/leaving[place], leaving)
	copy(b.row(place), b.row(last))
	for i := range last {
		b.row(i)[place] = b.row(i)[last]
	}
	b.cols[place], b.scale[place] = b.cols[last], b.scale[last]
	b.cols, b.scale = b.cols[:last], b.scale[:last]
}
