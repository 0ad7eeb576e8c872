package simd

// Strips is a GEMM operand packed as in BLIS: strips of columns, each one vector wide and contiguous. A tile
// then reads a few pages in order, where in wide rows it would take a cache line from each of a hundred.
type Strips struct {
	memory Buffer
	strips Block[float64] // one in each row
	width  int
	steps  []int
}

// Reset makes room for a matrix, whose values are whatever was there.
func (s *Strips) Reset(rows, cols int) {
	s.reset(rows, cols, fastestProduct().lanes)
}

func (s *Strips) reset(rows, cols, width int) {
	s.strips = s.memory.Block(padded(cols, width)/width, rows*width)
	s.width, s.steps = width, Steps(s.steps, rows, width)
}

// Put sets the rows from first on to those of a block from a Buffer.
func (s *Strips) Put(first int, from Block[float64]) {
	to := s.strips.Columns(first*s.width, (first+from.Rows)*s.width)
	from.Cols = to.Rows * s.width
	if _, _ = to.Bytes(), from.Bytes(); useAVX2 {
		toStripsAVX2(&to.Values[0], to.strideBytes(), &from.Values[0], from.strideBytes(), from.Rows, to.Rows, s.width/4)
		return
	}
	for strip := range to.Rows {
		for i := range from.Rows {
			copy(to.Row(strip)[i*s.width:], from.Row(i)[strip*s.width:][:s.width])
		}
	}
}

// Times returns the product of the transpose of s and another matrix with as many rows.
func (s *Strips) Times(right *Strips) Product {
	return Product{
		Left: s.strips.Values, Stride: 1, Steps: s.steps, Right: Block[float64]{Values: right.strips.Values, Stride: right.width},
		leftStrip: s.strips.Stride, rightStrip: right.strips.Stride,
	}
}
