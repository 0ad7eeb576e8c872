package simd

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/floats"
)

//go:generate go run -C ../../../tools ./asmgen -group tiles -out ../internal/num/simd/tiles_amd64.s -stubs ../internal/num/simd/tiles_stubs_amd64.go -pkg simd

const (
	// PanelRows is the number of rows in a Panel.
	PanelRows = 64
	stripRows = 8
)

// Term is what two rows add to a sum for each column.
type Term int

// The terms of SquaredDistance, AbsoluteDistance and Dot.
const (
	SquaredTerm Term = iota
	AbsoluteTerm
	ProductTerm
)

// Panel is PanelRows rows packed as a GEMM operand is: strips of eight rows, each of them steps x 8. A step is a column.
// They are grouped by the lane that sums them, so that a kernel can finish one of the sixteen lanes before the next.
type Panel []float64

// Put sets one of the rows.
func (p Panel) Put(row int, values []float64) {
	next := row/stripRows*stripRows*len(values) + row%stripRows
	for lane := range 16 {
		for col := lane; col < len(values); col += 16 {
			p[next] = values[col]
			next += stripRows
		}
	}
}

// PairTile has a value for each row of one panel, by each row of another.
type PairTile [PanelRows * PanelRows]float64

// Sqrt takes the square root of each value.
func (t *PairTile) Sqrt() { Sqrt(t[:]) }

// Sqrt replaces each value by its square root.
func Sqrt(values []float64) {
	done := vectorLen(len(values))
	if done > 0 {
		sqrtAVX2(&values[0], done/4)
	}
	for i := done; i < len(values); i++ {
		values[i] = math.Sqrt(values[i])
	}
}

// A laneKernel is the micro-kernel for a block of a PairTile. It sums the terms of each of some lanes, whose number is
// a power of two, and adds those sums pairwise. depths has the steps of each lane.
type laneKernel struct {
	name       string
	rows, cols int
	terms      [3]laneSums
}

type laneSums func(out, a, b *float64, stripBytes int, depths *int, lanes int, stack *float64)

var plainLaneKernel = &laneKernel{name: "go"}

// PanelSummer sums a term over every pair of rows of two panels, to the same bits as the routines for one pair.
// It has scratch memory, and so serves one goroutine.
type PanelSummer struct {
	kernel  *laneKernel
	term    Term
	cols    int
	depths  [16]int
	stack   [4 * 8 * 16]float64 // a kernel's partial sums
	pending [4]*PairTile        // the same, for lanes that are too long to be taken together
}

// NewPanelSummer returns a summer for panels with this many columns.
func NewPanelSummer(term Term, cols int) *PanelSummer {
	s := &PanelSummer{kernel: append(vectorLanes(), plainLaneKernel)[0], term: term, cols: cols}
	for col := range cols {
		s.depths[col%16]++
	}
	return s
}

// Sum writes the sums for each row of a, by each row of b.
func (s *PanelSummer) Sum(out *PairTile, a, b Panel) {
	_, _ = a[PanelRows*s.cols-1], b[PanelRows*s.cols-1]
	s.sumLanes(out, a, b, 0, bits.Len(uint(min(s.cols, 16)-1)))
}

// sumLanes sums 2^level lanes from the first.
func (s *PanelSummer) sumLanes(out *PairTile, a, b Panel, first, level int) {
	const cachedSteps = 160 // a kernel's three strips of this length fit in the first-level cache
	k := s.kernel
	if level > 0 && (k == plainLaneKernel || s.depths[first]<<level > cachedSteps) {
		if level--; s.pending[level] == nil {
			s.pending[level] = new(PairTile)
		}
		s.sumLanes(out, a, b, first, level)
		s.sumLanes(s.pending[level], a, b, first+1<<level, level)
		floats.Add(out[:], s.pending[level][:])
		return
	}
	step, strip := first*(s.cols/16)+min(first, s.cols%16), stripRows*s.cols
	if step == s.cols { // the lanes past the last column
		clear(out[:])
		return
	}
	if k == plainLaneKernel {
		s.sumLaneGo(out, a, b, step, s.depths[first])
		return
	}
	for j := 0; j < PanelRows; j += k.cols {
		right := &b[j/stripRows*strip+step*stripRows]
		for i := 0; i < PanelRows; i += k.rows {
			left := &a[i/stripRows*strip+step*stripRows+i%stripRows]
			k.terms[s.term](&out[i*PanelRows+j], left, right, 8*strip, &s.depths[first], 1<<level, &s.stack[0])
		}
	}
}

func (s *PanelSummer) sumLaneGo(out *PairTile, a, b Panel, first, depth int) {
	from := func(p Panel, row int) []float64 {
		return p[(row/stripRows*s.cols+first)*stripRows:][:depth*stripRows]
	}
	for at := 0; at < len(out); at += 4 {
		i, j := at/PanelRows, at%PanelRows
		left, right := from(a, i), from(b, j)
		var s0, s1, s2, s3 float64
		for step := 0; step < len(left); step += stripRows {
			x, y := left[step+i%stripRows], (*[4]float64)(right[step+j%stripRows:])
			d0, d1, d2, d3 := x-y[0], x-y[1], x-y[2], x-y[3]
			switch s.term {
			case SquaredTerm:
				s0, s1, s2, s3 = math.FMA(d0, d0, s0), math.FMA(d1, d1, s1), math.FMA(d2, d2, s2), math.FMA(d3, d3, s3)
			case AbsoluteTerm:
				s0, s1, s2, s3 = s0+math.Abs(d0), s1+math.Abs(d1), s2+math.Abs(d2), s3+math.Abs(d3)
			default:
				s0, s1, s2, s3 = math.FMA(x, y[0], s0), math.FMA(x, y[1], s1), math.FMA(x, y[2], s2), math.FMA(x, y[3], s3)
			}
		}
		*(*[4]float64)(out[at:]) = [4]float64{s0, s1, s2, s3}
	}
}
