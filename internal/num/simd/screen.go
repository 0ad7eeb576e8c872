package simd

import "encoding/binary"

//go:generate go run -C ../../../tools ./asmgen -group screen -out ../internal/num/simd/screen_amd64.s -stubs ../internal/num/simd/screen_stubs_amd64.go -pkg simd

// The shape of a Screen's tile.
const (
	ScreenRows  = 12
	ScreenCols  = 256
	ScreenStrip = 16
)

// Screen is a float32 GEMM tile whose epilogue flags the products that are not above a limit. The limit of a row and a
// column is the row's slope times the column's weight, plus the row's intercept. NaN is flagged too.
//
// The left operand is ScreenRows rows, each of depth values, its slope and its intercept. The right one is ScreenCols
// columns in strips of ScreenStrip. A strip is depth steps and then the weights, each with a value for each of its columns.
type Screen struct {
	Products [ScreenRows][ScreenCols]float32
	flags    [ScreenRows][ScreenCols / 8]byte
}

// A screenKernel is the micro-kernel for some rows by some strips.
type screenKernel struct {
	rows, strips int
	run          func(scores *float32, flags *byte, left *float32, leftBytes int, right *float32, stripBytes, depth int)
}

var screenKernels = vectorScreens()

// Flags returns a row's flags for the 64 columns from first, a multiple of 64.
func (s *Screen) Flags(row, first int) uint64 {
	return binary.LittleEndian.Uint64(s.flags[row][first/8:])
}

// Run fills at least the first rows and cols of the tile.
func (s *Screen) Run(left, right []float32, rows, cols, depth int) {
	if len(screenKernels) == 0 {
		s.runGo(left, right, rows, cols, depth)
	} else {
		s.runWith(screenKernels[0], left, right, rows, cols, depth)
	}
}

func (s *Screen) runWith(k screenKernel, left, right []float32, rows, cols, depth int) {
	stride, strip := depth+2, (depth+1)*ScreenStrip
	_, _ = left[ScreenRows*stride-1], right[ScreenCols*(depth+1)-1]
	for col := 0; col < cols; col += k.strips * ScreenStrip {
		for row := 0; row < rows; row += k.rows {
			k.run(&s.Products[row][col], &s.flags[row][col/8], &left[row*stride], 4*stride, &right[col*(depth+1)], 4*strip, depth)
		}
	}
}

func (s *Screen) runGo(left, right []float32, rows, cols, depth int) {
	for row := range rows {
		x := left[row*(depth+2):][:depth+2]
		for col := 0; col < cols; col += 8 {
			strip := right[col/ScreenStrip*(depth+1)*ScreenStrip+col%ScreenStrip:]
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for step, v := range x[:depth] {
				y := (*[8]float32)(strip[step*ScreenStrip:])
				s0, s1, s2, s3, s4, s5, s6, s7 = s0+v*y[0], s1+v*y[1], s2+v*y[2], s3+v*y[3], s4+v*y[4], s5+v*y[5], s6+v*y[6], s7+v*y[7]
			}
			var flags byte
			for i, sum := range [...]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				if s.Products[row][col+i] = sum; !(sum > x[depth]*strip[depth*ScreenStrip+i]+x[depth+1]) {
					flags |= 1 << i
				}
			}
			s.flags[row][col/8] = flags
		}
	}
}
